"""What a move would do to the clashes, by the clash engine's own tests on moved copies."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results.records import Clash
from nwd_gateway.features.fixes.criteria import ClashCriteria, Criterion, get_criterion
from nwd_gateway.features.fixes.federation import Federation
from nwd_host.geometry.arrays import CONTACT_M, Floats
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import compute_axis_gaps
from nwd_host.geometry.clashes import check_pair

type Pair = tuple[int, int]
"""An element that moves, and one that stays."""


class Outcome(NamedTuple):
    cleared: list[Clash]
    cleared_pairs: set[Pair]
    created: list[Pair]
    """A pair is listed once for each test that would report it, and once if none would."""
    undecided: set[Pair]
    moved_bodies: dict[int, Body]


class MoveEvaluator:
    """Tests moves in `federation`. `default` is the criterion for the pairs that no test of `criteria` covers."""

    def __init__(self, federation: Federation, criteria: ClashCriteria, default: Criterion) -> None:
        self._federation, self._criteria, self._default = federation, criteria, default
        self._verdicts: dict[tuple[Body, Body, Criterion], bool | None] = {}
        self._moved_bodies: dict[tuple[int, bytes], Body] = {}
        tolerances = (test.tolerance for test in criteria.tests.values() if get_criterion(test).kind == "hard")
        self._strictest = Criterion("hard", min([default.tolerance, *tolerances]))

    def is_clashing_now(self, pair: Pair) -> bool:
        """Return whether the elements of `pair` overlap where they are."""
        if any(other == pair[1] and (clash.distance or 0) < 0 for other, clash in self._criteria.list_clashes(pair[0])):
            return True
        return self.check_in_place(pair, self._default) is not False

    def check_in_place(self, pair: Pair, criterion: Criterion) -> bool | None:
        """Return whether the unmoved elements of `pair` clash by `criterion`; None if that is undecided."""
        a, b = self._federation.read_bodies(pair).values()
        return self._check(a, b, criterion)

    def is_too_close(self, pair: Pair, translation: Floats) -> bool:
        """Return whether `pair` overlaps, or lacks a required gap, with its first element moved by `translation`."""
        gap = self._criteria.get_gap(*pair)
        criterion = Criterion("clearance", gap) if gap else Criterion("hard", 0.0)
        moved, other = self._move_body(pair[0], translation), self._federation.read_bodies(pair)[pair[1]]
        return bool(compute_axis_gaps(moved.box, other.box) < gap) and self._check(moved, other, criterion) is not False

    def evaluate_move(self, members: Iterable[int], connections: Collection[int], translation: Floats) -> Outcome:
        """Return the outcome of moving `members` by `translation` meters.

        An overlap with one of `connections` ends with the reconnection, so it counts only if a test would report it.
        """
        moved = {member: self._move_body(member, translation) for member in members}
        reach = self._criteria.max_gap or -CONTACT_M
        near = {
            member: set(self._federation.find_near(body.box, reach)) - moved.keys() for member, body in moved.items()
        }
        bodies = self._federation.read_bodies(set(moved).union(*near.values()))
        outcome = Outcome([], set(), [], set(), moved)
        for member, body in moved.items():
            clashes = [(other, clash) for other, clash in self._criteria.list_clashes(member) if other not in moved]
            for other, clash in clashes:
                verdict: bool | None = False
                if other in near[member]:
                    criterion = get_criterion(self._criteria.tests[clash.test])
                    verdict = self._check(body, bodies[other], criterion) if other in bodies else None
                if verdict is None:
                    outcome.undecided.add((member, other))
                elif not verdict:
                    outcome.cleared.append(clash)
                    outcome.cleared_pairs.add((member, other))
            for other in sorted(near[member] & bodies.keys()):
                reporting = {clash.test for partner, clash in clashes if partner == other}
                for criterion in self._list_criteria((member, other), body, reporting, other in connections):
                    verdict = self._check(body, bodies[other], criterion)
                    if verdict is None:
                        outcome.undecided.add((member, other))
                    elif verdict and not self.check_in_place((member, other), criterion):
                        outcome.created.append((member, other))
        return outcome

    def _list_criteria(self, pair: Pair, moved: Body, reporting: set[str], is_connection: bool) -> list[Criterion]:
        """Return the criteria by which `pair` may get a new clash. The tests `reporting` have one already."""
        other = self._federation.read_bodies(pair)[pair[1]]
        # The sides of the tests are resolved only once a pair is known to matter.
        if not (self._criteria.max_gap or reporting) and self._check(moved, other, self._strictest) is False:
            return []
        tests = self._criteria.find_tests(*pair)
        criteria = [get_criterion(test) for test in tests if test.id not in reporting]
        return criteria if tests or reporting or is_connection else [self._default]

    def _move_body(self, element: int, translation: Floats) -> Body:
        if (key := (element, translation.tobytes())) not in self._moved_bodies:
            motion = np.eye(4)
            motion[:3, 3] = translation
            self._moved_bodies[key] = self._federation.read_bodies([element])[element].transform(motion)
        return self._moved_bodies[key]

    def _check(self, a: Body, b: Body, criterion: Criterion) -> bool | None:
        if (a, b, criterion) not in self._verdicts:
            raise_if_cancelled()
            self._verdicts[a, b, criterion] = check_pair(a, b, *criterion)
        return self._verdicts[a, b, criterion]
