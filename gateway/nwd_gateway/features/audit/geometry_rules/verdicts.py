"""The outcome of one rule for one element."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from nwd_host.geometry.body import Body
from nwd_host.geometry.proximity import Span

LENGTH_TOLERANCE_M = 0.0005
"""A length that misses its limit by less than this meets it."""


class Verdict(NamedTuple):
    status: Literal["passed", "failed", "not_checkable"]
    reason: str = ""
    """Why the element cannot be checked, or how it failed if there is no obstacle."""
    measured: float | None = None
    """Of a failure: meters, or the rise per unit of run."""
    span: Span | None = None
    """The line that was measured."""
    obstacles: Sequence[int] = ()
    """Rows of the scene, of which the first is the nearest."""


PASSED = Verdict("passed")
UNMEASURABLE_OBSTACLE = Verdict("not_checkable", "is near an element that has no surfaces")


class _LineFinder(Protocol):
    def __call__(self, body: Body, limit: float, /, *, is_exact: bool) -> Span | None: ...


def find_obstructions(bodies: Mapping[int, Body], limit: float, find_line: _LineFinder) -> dict[int, Span]:
    """Return a line of at most `limit` meters to each of `bodies` that has one. Only the shortest of all is exact."""
    spans = {row: span for row, body in bodies.items() if (span := find_line(body, limit, is_exact=False))}
    for row in sorted(spans, key=lambda row: spans[row].length):
        spans[row] = find_line(bodies[row], min(limit, spans[row].length), is_exact=True) or spans[row]
        limit = min(limit, spans[row].length)
    return spans


def judge_obstructions(spans: Mapping[int, Span]) -> Verdict:
    """Return the verdict for `spans`, the line to each obstacle by its row. It is a pass if there are none."""
    if not (rows := sorted(spans, key=lambda row: round(spans[row].length, 6))):
        return PASSED
    return Verdict("failed", "", spans[rows[0]].length, spans[rows[0]], rows)
