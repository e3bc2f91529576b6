"""A tested move for each issue. Nothing in the document changes."""

from collections.abc import Iterable, Sequence

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.elements import ElementCache
from nwd_gateway.features.clash.results.kinds import classify_clashes
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.records import OPEN_STATUSES, Clash, ClashKind, Element
from nwd_gateway.features.fixes.criteria import ClashCriteria, Criterion, get_criterion
from nwd_gateway.features.fixes.evaluator import MoveEvaluator, Pair
from nwd_gateway.features.fixes.federation import Federation
from nwd_gateway.features.fixes.headroom import measure_headroom
from nwd_gateway.features.fixes.move_order import MoveOrder
from nwd_gateway.features.fixes.planner import IssuePlanner, MoveLimits, Plan
from nwd_gateway.features.fixes.records import Move, Suggestion, format_length, join_labels
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import NwdError

DEFAULT_MAX_MOVE_M = 0.5
_MAX_MOVE_RANGE_M = (0.001, 10.0)
_DEFAULT_TOLERANCE_M = 0.01
_RISER_COSINE = 0.9
_ADVICE: dict[ClashKind | None, str] = {
    "penetration": " It needs an opening.",
    "embedded": " Approve it if it is meant to be embedded.",
}


def suggest_moves(
    model: Model,
    issues: Sequence[Sequence[Clash]],
    max_move: float = DEFAULT_MAX_MOVE_M,
    trade_order: Sequence[str] = (),
) -> list[Suggestion]:
    """Return a suggestion for each of `issues`, each tested with everything else where it is.

    A move is at most `max_move` meters long. `trade_order` replaces each test's own, and the setting.
    """
    if not _MAX_MOVE_RANGE_M[0] <= max_move <= _MAX_MOVE_RANGE_M[1]:
        raise NwdError("INVALID_ARGUMENT", f"max_move must be from 1 mm to 10 m. Received {max_move:g} m.")
    if not model.document.models:
        return [Suggestion(None, "Its elements are in no open model.")] * len(issues)
    adviser = _Adviser(model, max_move, trade_order)
    suggestions = []
    for index, clashes in enumerate(issues):
        report_progress("Trying moves", index, len(issues))
        suggestions.append(adviser.suggest_move(clashes))
    return suggestions


class _Adviser:
    """Holds what the issues of one call share."""

    def __init__(self, model: Model, max_move: float, trade_order: Sequence[str]) -> None:
        self._model, self._max_move = model, max_move
        self._federation = Federation(model)
        self._requested_order = tuple(trade_order)
        self._orders = {self._requested_order: MoveOrder(self._federation, trade_order)}
        self._criteria = ClashCriteria(model, loader.load_named_results(model))
        self._elements = ElementCache()

    def suggest_move(self, issue: Sequence[Clash]) -> Suggestion:
        """Return the suggestion for the clashes `issue`. Approved ones count only if none is open."""
        unresolved = [clash for clash in issue if clash.status != "resolved"]
        clashes = [clash for clash in unresolved if clash.status in OPEN_STATUSES] or unresolved
        if not clashes:
            return Suggestion(None, "It is resolved.")
        located = [clash for clash in clashes if clash.a.key and clash.b.key and clash.test in self._criteria.tests]
        if not located:
            return Suggestion(None, "Its elements are in no open model.")
        kinds = {c.id: entry.kind for c, entry in zip(located, classify_clashes(self._model, located), strict=True)}
        located = [clash for clash in located if kinds[clash.id] != "duplicate" and clash.a.key != clash.b.key]
        if not located:
            return Suggestion(None, "It is a duplicate: delete one of the two elements.")
        located.sort(key=lambda clash: (kinds[clash.id] != "collision", clash.distance or 0, clash.a.key, clash.b.key))
        positions = self._federation.index.tree.get_positions([side.key for c in located for side in (c.a, c.b)])
        pairs: list[Pair] = [(a, b) for a, b in positions.reshape(-1, 2).tolist()]
        criterion = get_criterion(self._criteria.tests[located[0].test])
        default = criterion if criterion.kind == "hard" else Criterion("hard", _DEFAULT_TOLERANCE_M)
        evaluator = MoveEvaluator(self._federation, self._criteria, default)
        reasons = []
        for index, clash in enumerate(located):
            if not (reason := self._explain_unsearchable(evaluator, clash, pairs[index])):
                return self._search(evaluator, pairs[index:], clash, kinds[clash.id], {c.id for c in clashes})
            reasons.append(reason)
        return Suggestion(None, reasons[0])

    def _get_order(self, clash: Clash) -> MoveOrder:
        """Return the requested order, else that of the test of `clash`, else that of the setting."""
        stored = parse_note(TestNote, self._criteria.tests[clash.test].note).trade_order
        entries = self._requested_order or stored or self._model.settings.trade_order
        if entries not in self._orders:
            self._orders[entries] = MoveOrder(self._federation, entries)
        return self._orders[entries]

    def _explain_unsearchable(self, evaluator: MoveEvaluator, clash: Clash, pair: Pair) -> str:
        """Return why no move is searched for `clash`, whose elements are `pair`; empty if one is."""
        if all(self._get_order(clash).get_rank(element) is None for element in pair):
            return f"Neither {clash.a.label} nor {clash.b.label} is a service, or listed in trade_order."
        if len(self._federation.read_bodies(pair)) < 2:
            return "One of its elements has no triangles, so no move can be tested."
        if evaluator.check_in_place(pair, get_criterion(self._criteria.tests[clash.test])) is False:
            return "Its elements do not clash where they are now. Run the test again."
        return ""

    def _search(
        self, evaluator: MoveEvaluator, pairs: Sequence[Pair], worst: Clash, kind: ClashKind | None, clash_ids: set[str]
    ) -> Suggestion:
        """Search for a move that clears `worst`, the first of `pairs`, of `kind`. The issue has `clash_ids`."""
        # A new opening is worth its cost to end a collision, but not to end another clash with a wall or slab.
        categories = {role.category for role in self._federation.read_roles(pairs[0]).values()}
        limits = MoveLimits(self._max_move, allows_openings="fabric" not in categories)
        order = self._get_order(worst)
        planner = IssuePlanner(self._federation, self._criteria, order, evaluator, limits)
        plan = planner.find_plan(pairs, worst)
        if plan:
            return Suggestion(self._build_move(plan, clash_ids))
        movable = order.sort_movable(pairs[0])
        labels = " or ".join(element.label for element in self._get_elements(movable))
        reason = f"No move of {labels} within {format_length(self._max_move)} clears it"
        if planner.blockers:
            reason += f" without hitting {join_labels(self._get_elements(planner.blockers))}"
        reason += "."
        if planner.has_drains:
            reason += " A drain moves only sideways, to keep its fall."
        return Suggestion(None, reason + _ADVICE.get(kind, ""))

    def _build_move(self, plan: Plan, clash_ids: set[str]) -> Move:
        outcome = plan.outcome
        dx, dy, dz = plan.translation.tolist()
        connections = plan.problem.connections
        return Move(
            elements=self._get_elements([plan.element, *sorted(plan.problem.planes.keys() - {plan.element})]),
            translation=(dx, dy, dz),
            clears=len(outcome.cleared),
            creates=len(outcome.created),
            remaining=len(clash_ids.difference(clash.id for clash in outcome.cleared)),
            not_tested=len(outcome.undecided),
            headroom=self._measure_headroom(plan),
            openings=self._get_elements(sorted({other for _, other in outcome.created if other not in connections})),
            connections=self._get_elements(sorted(connections)),
        )

    def _measure_headroom(self, plan: Plan) -> float | None:
        if plan.problem.is_across_run and abs(plan.problem.planes[plan.element].axes[2, 2]) > _RISER_COSINE:
            return None
        return measure_headroom(self._federation, plan.outcome.moved_bodies)

    def _get_elements(self, positions: Iterable[int]) -> list[Element]:
        return self._elements.get_elements(self._model, self._federation.get_items(positions).get_keys())
