"""The interface by which a feature defines an item reference such as `set:<path>`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Point

if TYPE_CHECKING:
    from nwd_gateway.model.index.model import Model


class ClashSides(NamedTuple):
    """The two sides of one clash or of a group of clashes, and the clash points in meters."""

    a: Sequence[Key]
    b: Sequence[Key]
    points: Sequence[Point]


class ReferenceResolver(NamedTuple):
    """Functions of a model and of the text after the reference's prefix."""

    resolve_keys: Callable[[Model, str], list[Key]]
    resolve_sides: Callable[[Model, str], ClashSides] | None = None
    """Set for a reference that views show as two sides."""
