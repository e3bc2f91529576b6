"""Hidden items and appearance overrides."""

from typing import Annotated

from pydantic import Field

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit, Message, Read, View
from nwd_host.contract.selection import KeySlice

Channel = Annotated[int, Field(ge=0, le=255)]
RgbColor = tuple[Channel, Channel, Channel]


class AppearanceOverride(Message):
    """Applies to all geometry below `keys`. A field that is None is unchanged; the last override wins."""

    keys: list[Key]
    colour: RgbColor | None = None
    transparency: Annotated[float, Field(ge=0, le=1)] | None = None


class ReadHidden(Read[KeySlice]):
    """Read the nodes that are marked hidden. Each hides its entire subtree, marked or not."""


class SetHidden(Edit[None]):
    """Mark or unmark these nodes. In Navisworks, a part of one instance of shared geometry marks that instance."""

    keys: list[Key]
    hidden: bool


class UnhideAll(Edit[None]):
    pass


class SetAppearance(Edit[int]):
    """Apply overrides. Returns the number of items with geometry whose appearance changed."""

    paints: list[AppearanceOverride]


class ResetAppearance(Edit[int]):
    """Remove the overrides of `SetAppearance` below `keys`, or everywhere. Returns the same count as it does."""

    keys: list[Key] | None = None
    users_too: bool = False
    """Also remove the overrides that the user made."""


class SetHighlights(View[None]):
    """Replace the temporary highlights. They are neither saved nor recorded for undo."""

    paints: list[AppearanceOverride]
