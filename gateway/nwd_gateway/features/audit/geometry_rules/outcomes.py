"""The replies of a geometric check: a row per rule, or a row per element that did not pass."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

import numpy as np

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.audit.geometry_rules.checker import RuleOutcome, check_rules
from nwd_gateway.features.audit.geometry_rules.rules import Rule
from nwd_gateway.features.audit.geometry_rules.spreadsheet import read_rule_file
from nwd_gateway.features.audit.geometry_rules.verdicts import Verdict
from nwd_gateway.features.check_failures import FAILURE_PREFIX, Failure, derive_failure_keys, store_failures
from nwd_gateway.formats.tables.reader import TableSource
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.model.index.column import to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import to_text
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.meshes import ReadUnmeshed

_RULE_COLUMNS = ("rule", "status", "required", "applicable", "passed", "failed", "not_checkable", "worst", "reasons")
_ELEMENT_COLUMNS = ("rule", "status", "id", "name", "guid", "level", "measured", "reason", "failure")
_MAX_REASONS = 3
_MAX_NAMED_OBSTACLES = 3
_SIDE_PHRASES = {
    None: "in front",
    "front": "in front",
    "both": "on both sides",
    "either": "on one side",
    "above": "above",
    "around": "around",
}


class GeometryTable(Result):
    """One page of rules or of elements, with the number of rules by status."""

    table: TablePage = field(metadata=INLINE)
    rules: dict[str, int]
    units: str
    missing_models: Sequence[str] = ()
    unmeshed_elements: int = 0
    """These two may hide obstacles."""
    source: TableSource | None = field(default=None, metadata=INLINE)
    unused_columns: Sequence[str] = ()


def check_geometry(
    model: Model, rules: Sequence[Rule], path: Path | None, page: Page, *, details: bool
) -> GeometryTable:
    """Check `rules` and those in the file at `path`. With `details`, `page` lists elements instead of rules."""
    file = read_rule_file(path) if path else None
    if not (rules := [*rules, *(file.rules if file else ())]):
        raise NwdError("INVALID_ARGUMENT", "rules or path is required. Received neither.", "Pass at least one rule.")
    outcomes = check_rules(model, rules)
    failures = [_build_failures(model, outcome) for outcome in outcomes]
    store_failures(model, "Geometry", lambda: [failure for by_element in failures for failure in by_element.values()])
    if details:
        table = _tabulate_elements(model, outcomes, failures, page)
    else:
        rows = [_summarize_rule(model, outcome) for outcome in outcomes[page.get_slice(len(outcomes))]]
        table = page.build_table([*_RULE_COLUMNS, "handle"], rows, len(outcomes))
    return GeometryTable(
        table=table,
        rules=dict(Counter(map(_get_status, outcomes))),
        units="m; slopes in degrees",
        missing_models=truncate_names([info.name for info in model.document.models if info.missing]),
        unmeshed_elements=_count_unmeshed(model),
        source=file.source if file else None,
        unused_columns=truncate_names(file.unused_headings) if file else (),
    )


def _count_unmeshed(model: Model) -> int:
    if not model.has_primitive(ReadUnmeshed):
        return 0
    tree = model.get_index().tree
    return len(model.call(ReadUnmeshed(keys=tree.get_keys(tree.roots))))


def _get_status(outcome: RuleOutcome) -> str:
    statuses = {verdict.status for verdict in outcome.verdicts.values()}
    return "fail" if "failed" in statuses else "pass" if statuses == {"passed"} else "not_checkable"


def _list_failed(outcome: RuleOutcome) -> list[tuple[int, Verdict]]:
    """Return the position and the verdict of each failed element, the furthest from its limit first."""
    rule = outcome.rule
    minimum = rule.min_slope or rule.min_distance or rule.min_height or 0
    maximum = rule.max_distance or (math.inf if rule.max_slope is None else rule.max_slope)

    def get_shortfall(entry: tuple[int, Verdict]) -> float:
        measured = entry[1].measured or 0
        return round(max(minimum - measured, measured - maximum), 5)

    failed = [entry for entry in outcome.verdicts.items() if entry[1].status == "failed"]
    return sorted(failed, key=get_shortfall, reverse=True)


def _read_texts(model: Model, positions: Sequence[int], column: str) -> list[str]:
    values = Items(model.get_index(), to_positions(positions)).read_column(column).to_list()
    return [to_text(value or "") for value in values]


def _summarize_rule(model: Model, outcome: RuleOutcome) -> Row:
    rule, failed = outcome.rule, _list_failed(outcome)
    counts = Counter(verdict.status for verdict in outcome.verdicts.values())
    obstacle_types = _read_texts(model, [verdict.obstacles[0] for _, verdict in failed if verdict.obstacles], "type")
    relation = _get_relation(rule)
    failure_reasons = [f"{relation} {name or 'an element without a type'}" for name in obstacle_types]
    failure_reasons += [verdict.reason for _, verdict in failed if verdict.reason]
    unknown_reasons = [verdict.reason for verdict in outcome.verdicts.values() if verdict.status == "not_checkable"]
    reasons = [
        f"{count}× {prefix}{reason}"
        for prefix, texts in (("", failure_reasons), ("not checkable: ", unknown_reasons))
        for reason, count in Counter(texts).most_common(_MAX_REASONS)
    ]
    if outcome.unlocated_target_count:
        reasons.append(f"not measured to: {outcome.unlocated_target_count} of the other group, without geometry")
    items = Items(model.get_index(), np.sort(to_positions([position for position, _ in failed])))
    return [
        *(rule.name, _get_status(outcome), _describe_requirement(rule), len(outcome.verdicts)),
        *(counts["passed"], counts["failed"], counts["not_checkable"]),
        _convert_measure(rule, failed[0][1]) if failed else None,
        reasons if outcome.verdicts else ["No element matches"],
        model.create_handle(items) if failed else None,
    ]


def _tabulate_elements(
    model: Model, outcomes: Sequence[RuleOutcome], failures: Sequence[dict[int, Failure]], page: Page
) -> TablePage:
    entries = [
        (outcome, position, by_element.get(position))
        for outcome, by_element in zip(outcomes, failures, strict=True)
        for position in (
            *by_element,
            *(p for p, verdict in outcome.verdicts.items() if verdict.status == "not_checkable"),
        )
    ]
    visible = entries[page.get_slice(len(entries))]
    positions = [position for _, position, _ in visible]
    ids = model.get_index().get_ids(to_positions(positions))
    columns = (_read_texts(model, positions, name) for name in ("name", "guid", "level"))
    rows: list[Row] = []
    for (outcome, position, failure), *identity in zip(visible, ids, *columns, strict=True):
        verdict = outcome.verdicts[position]
        reason, reference = (failure.description, FAILURE_PREFIX + failure.key) if failure else (verdict.reason, None)
        measured = _convert_measure(outcome.rule, verdict)
        rows.append([outcome.rule.name, verdict.status, *identity, measured, reason, reference])
    return page.build_table(_ELEMENT_COLUMNS, rows, len(entries))


def _build_failures(model: Model, outcome: RuleOutcome) -> dict[int, Failure]:
    """Return the failure of each failed element by its position, the worst first."""
    rule, failed, index = outcome.rule, _list_failed(outcome), model.get_index()
    items = Items(index, to_positions([position for position, _ in failed]))
    involved = list({position: None for subject, verdict in failed for position in (subject, *verdict.obstacles)})
    names, types = (_read_texts(model, involved, column) for column in ("name", "type"))
    labels = {position: name or kind or "unnamed" for position, name, kind in zip(involved, names, types, strict=True)}
    keys = dict(zip(involved, index.tree.get_keys(to_positions(involved)), strict=True))
    failures = {}
    for key, (position, verdict) in zip(derive_failure_keys(rule.name, items), failed, strict=True):
        assert verdict.span
        obstacles = join_names((labels[obstacle] for obstacle in verdict.obstacles), _MAX_NAMED_OBSTACLES)
        cause = f"{_get_relation(rule)} {obstacles}" if obstacles else verdict.reason
        measured = _format_measure(rule, verdict.measured or 0)
        description = f"Measured {measured}: {cause}. Required: {_describe_requirement(rule)}."
        points = [(x, y, z) for x, y, z in np.array((verdict.span.on_a, verdict.span.on_b)).round(4).tolist()]
        obstacle_keys = [keys[obstacle] for obstacle in verdict.obstacles]
        failures[position] = Failure(
            key, "Geometry", rule.name, keys[position], labels[position], description, obstacle_keys, points
        )
    return failures


def _get_relation(rule: Rule) -> str:
    return {"free_space": "blocked by", "headroom": "limited by"}.get(rule.kind, "distance to")


def _convert_measure(rule: Rule, verdict: Verdict) -> float | None:
    """Return the measurement of `verdict` in meters, or in degrees for a slope."""
    if verdict.measured is None:
        return None
    return round(math.degrees(math.atan(verdict.measured)) if rule.kind == "slope" else verdict.measured, 4)


def _format_measure(rule: Rule, value: float) -> str:
    return f"{round(value * 100, 2):g}%" if rule.kind == "slope" else f"{round(value, 3):g} m"


def _describe_requirement(rule: Rule) -> str:
    if rule.kind == "free_space":
        sizes = (("wide", rule.width), ("high", rule.min_height))
        extents = (f", {_format_measure(rule, size)} {name}" for name, size in sizes if size)
        return f"{_format_measure(rule, rule.min_distance or 0)} free {_SIDE_PHRASES[rule.side]}{''.join(extents)}"
    limits = {
        "headroom": (rule.min_height, None),
        "distance": (rule.min_distance, rule.max_distance),
        "slope": (rule.min_slope, rule.max_slope),
    }[rule.kind]
    bounds = zip(("at least", "at most"), limits, strict=True)
    phrases = (f"{text} {_format_measure(rule, limit)}" for text, limit in bounds if limit is not None)
    return f"{rule.kind} {' and '.join(phrases)}"
