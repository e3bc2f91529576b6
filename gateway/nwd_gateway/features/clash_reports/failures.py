"""Export of the failures of geometric rules and of IDS specifications to a tracker or a BCF file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import field
from datetime import datetime
from pathlib import Path
from typing import Any

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.check_failures import FAILURE_PREFIX, Failure, list_failures
from nwd_gateway.features.clash.results.records import ResultSet
from nwd_gateway.features.clash_reports.bcf_export import write_bcf_topics
from nwd_gateway.features.clash_reports.exporter import ISSUE_LIMIT, ExportFilter, ReportFileOptions
from nwd_gateway.features.clash_reports.failure_issues import FailureIssue, build_failure_issues
from nwd_gateway.features.clash_reports.images import IMAGE_HEIGHT, IMAGE_WIDTH, ImageCounts
from nwd_gateway.features.clash_reports.issues import ClashReport
from nwd_gateway.features.clash_reports.tracker import CLASH_LAYOUT, TrackerLayout, TrackerRow, write_tracker
from nwd_gateway.features.views.images import render_clash_image
from nwd_gateway.formats.bcf.reader import BCF_EXTENSIONS
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_scope
from nwd_gateway.storage.user_files import resolve_output_file, write_output_atomically
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.clash import ClashTest

FAILURE_EXTENSIONS = (".xlsx", *BCF_EXTENSIONS)
_CRITERIA = ("clash_ids", "scope", "status", "assignee", "level")
_MAX_LISTED_RULES = 50


class FailureFileExport(Result):
    path: str
    bytes: int
    failures: int
    by_rule: dict[str, int]
    images: ImageCounts = field(metadata=INLINE)


def _get_description(row: TrackerRow) -> str:
    assert isinstance(row.issue, FailureIssue)
    return row.issue.failure.description


def _build_layout() -> TrackerLayout:
    replacements: dict[str, dict[str, Any]] = {
        "Kind": {"heading": "Finding", "width": 44, "get_value": _get_description},
        "Elements A": {"heading": "Element"},
        "Elements B": {"heading": "Other elements"},
        "Test": {"heading": "Rule"},
        "Key": {"get_value": lambda row: row.key},
    }
    columns = [
        column._replace(**replacements.get(column.heading, {}))
        for column in CLASH_LAYOUT.columns
        if column.heading not in ("No.", "Clashes", "Depth (mm)")
    ]
    return TrackerLayout("Failure tracker", "Failures", columns)


def resolve_failure_file(path: str | None, viewpoints: str | None, *, overwrite: bool) -> Path:
    """Return the output file that `path` names. `viewpoints` must be unset, and `overwrite` allows replacing a file."""
    if viewpoints or not path:
        message = f"content=failures requires path alone. Received path={path!r:.120}, viewpoints={viewpoints!r:.120}."
        raise NwdError("INVALID_ARGUMENT", message, "Pass an .xlsx or .bcf path.")
    return resolve_output_file(path, FAILURE_EXTENSIONS, overwrite=overwrite)


def export_failure_file(
    model: Model, export_filter: ExportFilter, file: Path, options: ReportFileOptions
) -> FailureFileExport:
    """Write the failures of the latest checks of `model` that match `export_filter` to `file`."""
    is_bcf = file.suffix.lower() in BCF_EXTENSIONS
    set_names = [*export_filter.get_criteria(), *(["logo"] if options.logo else [])]
    if unsupported := [name for name in set_names if name not in _CRITERIA]:
        message = f"content=failures takes tests, top, {', '.join(_CRITERIA)}. Received {', '.join(unsupported)}."
        raise NwdError("INVALID_ARGUMENT", message)
    issues = _select_issues(model, export_filter)
    images = _capture_images(model, issues, options.max_pictures)
    counts = Counter(issue.test_name for issue in issues)
    tests = [ResultSet(ClashTest(id=rule, name=rule), []) for rule in counts]
    title = (options.title or "").strip() or Path(model.document.title).stem
    description = "Only a selection" if export_filter.get_criteria() or export_filter.top else ""
    report = ClashReport(model, title, tests, list(issues), datetime.now(), description)
    with write_output_atomically(file) as temporary_path:
        if is_bcf:
            write_bcf_topics(temporary_path, report, model, options.bcf_version)
        else:
            write_tracker(temporary_path, report, _build_layout())
    by_rule = dict(counts.most_common(_MAX_LISTED_RULES))
    return FailureFileExport(
        path=str(file), bytes=file.stat().st_size, failures=len(issues), by_rule=by_rule, images=images
    )


def _select_issues(model: Model, export_filter: ExportFilter) -> list[FailureIssue]:
    """Return the matching issues: the worst of each rule first, then the second worst of each, and so on."""
    failures = _select_failures(model, export_filter)
    ranks, counts = {}, Counter[str]()
    for failure in failures:
        counts[failure.rule] += 1
        ranks[failure.key] = counts[failure.rule]
    failures.sort(key=lambda failure: ranks[failure.key])
    criteria = {
        name: {value.strip().casefold() for value in values}
        for name in ("status", "assignee", "level")
        if (values := getattr(export_filter, name))
    }
    if not criteria:
        failures = failures[: export_filter.top]
        _check_failure_count(len(failures))
    issues = [
        issue
        for issue in build_failure_issues(model, failures)
        if all(getattr(issue.clashes[0], name).casefold() in values for name, values in criteria.items())
    ][: export_filter.top]
    _check_failure_count(len(issues))
    return issues


def _select_failures(model: Model, export_filter: ExportFilter) -> list[Failure]:
    failures = list_failures(model)
    rules = {failure.rule.casefold(): failure.rule for failure in failures}
    names = {name.strip().casefold() for name in export_filter.tests}
    keys = {key.strip().lower().removeprefix(FAILURE_PREFIX) for key in export_filter.clash_ids}
    if unknown := sorted((names - rules.keys()) | (keys - {failure.key for failure in failures})):
        message = f"No failure of the latest checks has the rule name or key {unknown[0][:80]!r}."
        raise NwdError("NOT_FOUND", message, f"Rules with failures: {join_names(rules.values()) or 'none'}.")
    if export_filter.scope:
        in_scope = set(resolve_scope(model, export_filter.scope).get_keys())
        failures = [failure for failure in failures if not in_scope.isdisjoint((failure.element, *failure.obstacles))]
    return [
        failure
        for failure in failures
        if (not names or failure.rule.casefold() in names) and (not keys or failure.key in keys)
    ]


def _check_failure_count(count: int) -> None:
    if not count:
        message = "The latest checks have no failure that matches. Nothing was written."
        raise NwdError("NOT_FOUND", message, "nwd_check_geometry and nwd_check_ids give the counts.")
    if count > ISSUE_LIMIT:
        message = f"The export has {count:,} failures; the limit is {ISSUE_LIMIT:,}."
        raise NwdError("INVALID_ARGUMENT", message, "Narrow it with tests, level, scope or top.")


def _capture_images(model: Model, issues: Sequence[FailureIssue], limit: int) -> ImageCounts:
    """Set the image of the first `limit` of `issues` whose element has geometry."""
    visible = [issue for issue in issues if issue.clashes[0].a.box] if limit else []
    for index, issue in enumerate(selected := visible[:limit]):
        report_progress("Taking pictures", index, len(selected))
        issue.png, issue.scene = render_clash_image(model, issue.failure.get_sides(), IMAGE_WIDTH, IMAGE_HEIGHT)
    omitted = {"past max_pictures": len(visible) - len(selected), "no geometry": len(issues) - len(visible)}
    without_picture = {reason: count for reason, count in omitted.items() if count and limit}
    return ImageCounts(pictures=len(selected), without_picture=without_picture)
