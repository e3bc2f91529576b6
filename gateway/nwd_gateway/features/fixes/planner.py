"""The choice of what to move for an issue, and the search for the move."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.results.records import Clash
from nwd_gateway.features.fixes.criteria import ClashCriteria
from nwd_gateway.features.fixes.evaluator import MoveEvaluator, Outcome, Pair
from nwd_gateway.features.fixes.federation import Federation
from nwd_gateway.features.fixes.move_order import MoveOrder
from nwd_gateway.features.fixes.obstacles import MoveProblem, ObstacleField
from nwd_gateway.features.fixes.runs import Run, find_runs
from nwd_host.geometry.arrays import Floats, compute_lengths, cross
from nwd_host.geometry.move_search import MovePlane, find_shortest_move
from nwd_host.geometry.runs import are_parallel
from nwd_host.geometry.sizes import build_plane

_UP = np.array((0.0, 0.0, 1.0))
_MAX_RUNS = 8
"""That move together."""
_MAX_PERPENDICULAR_COSINE = 0.005
_MIN_GAIN_M = 0.0005
_VERTICAL_COSINE = 0.999


class MoveLimits(NamedTuple):
    max_move: float
    """In meters."""
    allows_openings: bool
    """Whether a move may, as the last resort, create penetrations of the walls and slabs across the run."""


class Plan(NamedTuple):
    """A move that has been tested."""

    element: int
    """The clashing element, which is one of the problem's members."""
    problem: MoveProblem
    translation: Floats
    outcome: Outcome

    @property
    def length(self) -> float:
        return float(compute_lengths(self.translation))


class IssuePlanner:
    """Plans a move within `limits` for one issue."""

    def __init__(
        self,
        federation: Federation,
        criteria: ClashCriteria,
        order: MoveOrder,
        evaluator: MoveEvaluator,
        limits: MoveLimits,
    ) -> None:
        self._federation, self._criteria, self._order, self._evaluator = federation, criteria, order, evaluator
        self._limits = limits
        self.blockers: dict[int, None] = {}
        """The elements that were in the way of the moves that failed."""
        self.has_drains = False
        """Whether a search was limited to horizontal moves."""

    def find_plan(self, pairs: Sequence[Pair], worst: Clash) -> Plan | None:
        """Return a move that clears `worst`, the first of the clashing `pairs`, and if it can the others; or None.

        Either element of a pair may be the one to move. The cheaper is tried first.
        """
        best: Plan | None = None
        for element in self._order.sort_movable(pairs[0]):
            plan = self._plan_for_element(element, pairs, worst)
            if plan and (not best or _count_remaining(plan, pairs) < _count_remaining(best, pairs)):
                best = plan
            if best and not _count_remaining(best, pairs):
                break
        return best

    def _plan_for_element(self, element: int, pairs: Sequence[Pair], worst: Clash) -> Plan | None:
        """Plan for the first of `pairs` alone. If that leaves others, try all runs together, and then its own."""
        (partner,) = set(pairs[0]) - {element}
        oriented = self._orient_pairs(element, partner, pairs)
        targets = {target for _, target in oriented}
        own_runs = find_runs(self._federation, element, targets)

        def solve(alternatives: Sequence[Sequence[Run]], pairs_to_clear: Sequence[Pair]) -> Plan | None:
            problems = [problem for runs in alternatives for problem in self._build_problems(runs, pairs_to_clear)]
            plan = self._solve_best(element, problems)
            return plan if plan and any(clash.id == worst.id for clash in plan.outcome.cleared) else None

        single = solve([[run] for run in own_runs], oriented[:1])
        if single and not _count_remaining(single, oriented):
            return single
        # More members and targets only add constraints, unless the run was blocked by one that would move with it.
        if not single and not any(mover in self.blockers for mover, _ in oriented):
            return None
        runs = [
            next((run for run in own_runs if single and set(run.members) == single.problem.planes.keys()), own_runs[0])
        ]
        for mover, _ in oriented:
            is_new = runs[0].is_linear and len(runs) < _MAX_RUNS and not any(mover in run.members for run in runs)
            if is_new and self._federation.read_bodies([mover]):
                runs += [run for run in find_runs(self._federation, mover, targets)[:1] if run.is_linear]
        if len(runs) > 1 and (plan := solve([runs], oriented)):
            return plan
        has_other_targets = any(mover in runs[0].members and target != partner for mover, target in oriented)
        return (solve([runs[:1]], oriented) if single and has_other_targets else None) or single

    def _build_problems(self, runs: Sequence[Run], pairs: Sequence[Pair]) -> Iterator[MoveProblem]:
        """Yield the alternative ways to move `runs`, each with those of `pairs` that it can clear."""
        # The first member of a run is a segment, if it has any.
        keeps_level = any(self._order.get_trade(run.members[0]) == "drain" for run in runs)
        self.has_drains |= keeps_level
        for planes, is_across_run in _list_planes(runs, keeps_level=keeps_level):
            connections = {other for run in runs if run.members[0] in planes for other in run.connections}
            targets = {target for mover, target in pairs if mover in planes}
            yield MoveProblem(planes, connections - planes.keys(), targets, is_across_run)

    def _orient_pairs(self, element: int, partner: int, pairs: Sequence[Pair]) -> list[Pair]:
        """Return those of `pairs` that have an element of the trade of `element`, with that one first."""
        roles = self._federation.read_roles(member for pair in pairs for member in pair)
        movers, targets, oriented = {element}, {partner}, [(element, partner)]
        trade = roles[element].category, roles[element].trade
        for pair in pairs[1:]:
            for mover, target in (pair, pair[::-1]):
                is_free = mover not in targets and target not in movers
                if is_free and (roles[mover].category, roles[mover].trade) == trade:
                    movers.add(mover)
                    targets.add(target)
                    oriented.append((mover, target))
                    break
        return oriented

    def _solve_best(self, element: int, problems: Sequence[MoveProblem]) -> Plan | None:
        best: Plan | None = None
        for problem in problems:
            max_move = self._limits.max_move
            # A bend's other run gets the full range, since its move may be shortened after the search.
            if best and not best.outcome.created and not problem.is_across_run:
                max_move = best.length - _MIN_GAIN_M
            plan = self._solve(element, problem, max_move) if max_move > 0 else None
            if plan and (
                not best or (len(plan.outcome.created), plan.length) < (len(best.outcome.created), best.length)
            ):
                best = plan
        return best

    def _solve(self, element: int, problem: MoveProblem, max_move: float) -> Plan | None:
        """Return the shortest move that creates no collision. One that needs new openings is the last resort."""
        field = ObstacleField(self._federation, self._criteria, self._evaluator, problem, max_move)
        for allows_openings in (False, True):
            field.restart(allows_openings=allows_openings)
            translation, blockers = find_shortest_move(problem.planes[element], max_move, field.find_constraints)
            for candidate in () if translation is None else field.list_refinements(translation):
                outcome = self._evaluator.evaluate_move(problem.planes, problem.connections, candidate)
                created = [pair for pair in outcome.created if pair[1] not in problem.connections]
                if all(allows_openings and field.is_crossing(pair) for pair in created):
                    return Plan(element, problem, candidate, outcome)
                blockers += [other for _, other in created]
            if not (field.has_crossings and self._limits.allows_openings):
                break
        self.blockers |= dict.fromkeys(blockers)
        return None


def _count_remaining(plan: Plan, pairs: Sequence[Pair]) -> int:
    return sum(
        pair not in plan.outcome.cleared_pairs and pair[::-1] not in plan.outcome.cleared_pairs for pair in pairs
    )


def _list_planes(runs: Sequence[Run], *, keeps_level: bool) -> Iterator[tuple[dict[int, MovePlane], bool]]:
    """Yield the planes to search by member, and whether they lie across the runs.

    With `keeps_level`, only horizontal moves are searched: a drain then keeps its fall and its invert levels.
    """
    first = runs[0]
    if not first.is_linear:
        for normal in [_UP] if keeps_level else first.axes:
            yield dict.fromkeys(first.members, _build_move_plane(normal)), False
        return
    axis = first.axes[0]
    if keeps_level or all(are_parallel(axis, run.axes[0]) for run in runs):
        is_vertical = abs(axis[2]) > _VERTICAL_COSINE
        plane = _build_move_plane(_UP) if keeps_level and is_vertical else _build_move_plane(axis)
        plane = plane._replace(is_line=keeps_level and not is_vertical)
        yield {member: plane for run in runs if are_parallel(axis, run.axes[0]) for member in run.members}, True
        # Along its axis, a connected run would only hand the clash to the element that is extended to meet it.
        if len(runs) == 1 and not first.connections and not keeps_level:
            yield dict.fromkeys(first.members, MovePlane(np.roll(plane.axes, 1, 0), is_line=True)), False
        return
    direction = next(cross(axis, run.axes[0]) for run in runs if not are_parallel(axis, run.axes[0]))
    direction /= compute_lengths(direction)
    planes: dict[int, MovePlane] = {}
    for run in runs:
        if abs(direction @ run.axes[0]) < _MAX_PERPENDICULAR_COSINE:
            side = cross(run.axes[0], direction)
            side /= compute_lengths(side)
            plane = MovePlane(np.array((direction, side, cross(direction, side))), is_line=True)
            planes |= dict.fromkeys(run.members, plane)
    yield planes, True


def _build_move_plane(normal: Floats) -> MovePlane:
    """Return the plane across `normal`. Its first axis is horizontal."""
    return MovePlane(np.array((*build_plane(normal), normal)))
