"""Suggestions as plain records, and their wording."""

from collections.abc import Sequence
from typing import NamedTuple

from nwd_gateway.features.clash.results.records import Element
from nwd_host.contract.primitive import Point

_MAX_NAMED_ELEMENTS = 3
_MIN_STEP_M = 0.0005


class Move(NamedTuple):
    """A translation that has been tested against the whole federation."""

    elements: list[Element]
    """The clashing element, then the others that move with it."""
    translation: Point
    """In world meters."""
    clears: int
    """The unresolved clashes, of any issue and test, that the move ends."""
    creates: int
    remaining: int
    """The clashes of this issue that the move leaves."""
    not_tested: int
    """The pairs of elements whose meshes do not determine whether they clash after the move."""
    headroom: float | None
    """The clear height in meters below the moved elements. None for a riser, and where no floor is below."""
    openings: list[Element]
    """The walls and slabs in which the move creates a penetration."""
    connections: list[Element]
    """The elements that are joined to the moved ones, and must be reconnected."""


class Suggestion(NamedTuple):
    """The move for one issue, or else the reason why there is none."""

    move: Move | None
    reason: str = ""

    @property
    def description(self) -> str:
        """Return one line that states the move and its effects, or the reason."""
        return _describe_move(self.move) if self.move else self.reason


def format_length(meters: float) -> str:
    """Return the absolute value of `meters` in whole millimeters, with the unit."""
    return f"{abs(meters) * 1000:.0f} mm"


def join_labels(elements: Sequence[Element]) -> str:
    """Return the labels of the first few `elements`, and the count of the others."""
    labels = ", ".join(element.label for element in elements[:_MAX_NAMED_ELEMENTS])
    other_count = len(elements) - _MAX_NAMED_ELEMENTS
    return f"{labels} and {other_count} more" if other_count > 0 else labels


def _describe_move(move: Move) -> str:
    dx, dy, dz = move.translation
    suffix = f" and {len(move.elements) - 1} more" if len(move.elements) > 1 else ""
    components = ((dz, "down", "up"), (dx, "toward -x", "toward +x"), (dy, "toward -y", "toward +y"))
    steps = [f"{format_length(step)} {names[step > 0]}" for step, *names in components if abs(step) >= _MIN_STEP_M]
    effects = [f"clears {move.clears}", f"creates {move.creates}"]
    effects += [f"leaves {move.remaining} of this issue"] * bool(move.remaining)
    effects += [f"{move.not_tested} not tested"] * bool(move.not_tested)
    effects += [] if move.headroom is None else [f"headroom {move.headroom:.2f} m"]
    sentences = [f"Move {move.elements[0].label}{suffix} {' and '.join(steps)}: {', '.join(effects)}."]
    if move.openings:
        sentences.append(f"It needs a new opening in {join_labels(move.openings)}.")
    if move.connections:
        sentences.append(f"Reconnect {join_labels(move.connections)}.")
    return " ".join(sentences)
