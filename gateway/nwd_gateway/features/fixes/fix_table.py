"""Suggested fixes as a table with a row per issue."""

from collections.abc import Sequence
from dataclasses import field

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.groups.issues import list_open_issues, rank_issues
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.clash_filter import find_clashes_by_id
from nwd_gateway.features.clash.results.records import Clash, Element, flatten_clashes, shorten_id
from nwd_gateway.features.fixes.records import Suggestion
from nwd_gateway.features.fixes.suggestions import DEFAULT_MAX_MOVE_M, suggest_moves
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import NwdError

_ISSUE_COLUMNS = ("issue", "id", "count")
_MOVE_COLUMNS = (
    *("move_guids", "handle", "dx", "dy", "dz", "clears", "creates", "remaining", "headroom", "reconnect_guids"),
    "description",
)
_TOP_ISSUE_COUNT = 5


class FixTable(Result):
    """One page of suggestions."""

    table: TablePage = field(metadata=INLINE)
    max_move: float
    units: str = "m"


def list_fixes(
    model: Model, clash_ids: Sequence[str], max_move: float | None, trade_order: Sequence[str], page: Page
) -> FixTable:
    """Return `page` of the suggestions for the issues or clashes `clash_ids`, or else for the open issues by rank.

    `max_move` and `trade_order` are as in `suggest_moves`.
    """
    max_move = DEFAULT_MAX_MOVE_M if max_move is None else max_move
    result_sets = loader.load_named_results(model)
    clashes = flatten_clashes(result_sets)
    if not clashes and all(result_set.test.state == "never_run" for result_set in result_sets):
        raise NwdError("NOT_FOUND", "No clash test has been run.", "Use nwd_save_clash_test and nwd_run_clash_tests.")
    if clash_ids:
        issues = rank_issues(model, find_clashes_by_id(clashes, clash_ids))
    else:
        issues = list_open_issues(model, clashes)
        page.size = _TOP_ISSUE_COUNT if page.is_default else page.size
    listed = issues[page.get_slice(len(issues))]
    suggestions = suggest_moves(model, listed, max_move, trade_order)
    rows = [_build_row(model, issue, suggestion) for issue, suggestion in zip(listed, suggestions, strict=True)]
    table = page.build_table((*_ISSUE_COLUMNS, *_MOVE_COLUMNS, "reason"), rows, len(issues))
    return FixTable(table=table, max_move=max_move)


def _build_row(model: Model, issue: Sequence[Clash], suggestion: Suggestion) -> Row:
    first = issue[0]
    identity = (first.issue or None, shorten_id(first.group.id if first.group else first.id), len(issue))
    if not (move := suggestion.move):
        return (*identity, *[None] * len(_MOVE_COLUMNS), suggestion.reason)
    handle = model.create_handle(model.get_items([element.key for element in move.elements]))
    effects = (move.clears, move.creates, move.remaining, move.headroom)
    moved, connections = _list_references(model, move.elements), _list_references(model, move.connections)
    return (*identity, moved, handle, *move.translation, *effects, connections, suggestion.description, None)


def _list_references(model: Model, elements: Sequence[Element]) -> list[str]:
    """Return the GUID of each of `elements`, or its item id if it has none."""
    return [element.guid or model.get_item_id(element.key) for element in elements]
