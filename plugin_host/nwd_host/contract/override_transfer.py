"""Transferring a model's overrides to the file that replaces it."""

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit, Read
from nwd_host.contract.visibility import AppearanceOverride


class ReadAppearance(Read[list[AppearanceOverride]]):
    """Read the color overrides, on a host that replaces a model in one step."""


class TransferOverrides(Edit[list[Key]]):
    """Copy custom tabs, colors and transforms from one loaded model to another.

    Returns the items that have any of those and no successor.
    """

    source_model: int
    target_model: int
    successors: dict[Key, Key]
    allow_loss: bool = False
    """Continue even if a custom tab or the file's transform cannot be transferred."""
