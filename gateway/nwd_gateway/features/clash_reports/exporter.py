"""Export of a selection of clashes to a file or to saved viewpoints."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.arguments import ClashFilter
from nwd_gateway.features.clash.results.clash_filter import FilterNotes, filter_clashes
from nwd_gateway.features.clash.results.records import ResultSet, flatten_clashes
from nwd_gateway.features.clash_reports.bcf_export import write_bcf_topics
from nwd_gateway.features.clash_reports.clash_table import write_clash_table
from nwd_gateway.features.clash_reports.html_report import write_html_report
from nwd_gateway.features.clash_reports.images import ImageCounts, capture_report_images
from nwd_gateway.features.clash_reports.issue_advice import add_advice_concurrently
from nwd_gateway.features.clash_reports.issues import (
    ClashReport,
    build_issues,
    join_truncated,
    sort_by_trade_share,
    sort_by_urgency,
)
from nwd_gateway.features.clash_reports.logo import read_logo
from nwd_gateway.features.clash_reports.pdf_report import DEFAULT_PAGE_COUNT, PAGE_LIMIT, write_pdf_report
from nwd_gateway.features.clash_reports.tracker import split_by_assignee, write_tracker
from nwd_gateway.features.clash_reports.viewpoints import VIEWPOINT_LIMIT, SavedIssueViewpoints, save_issue_viewpoints
from nwd_gateway.features.clash_reports.xml_report_writer import write_xml_report
from nwd_gateway.formats.bcf.reader import BCF_EXTENSIONS
from nwd_gateway.formats.bcf.writer import BcfVersion
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.model.index.model import Model
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError

_CLASH_WRITERS = {".csv": write_clash_table, ".xml": write_xml_report}
_MEETING_EXTENSIONS = (".pdf", ".html", ".htm")
EXPORT_EXTENSIONS = (".xlsx", *_MEETING_EXTENSIONS, *BCF_EXTENSIONS, *_CLASH_WRITERS)

ISSUE_LIMIT = 10_000
_NAMED_CRITERIA = ("status", "assignee", "level", "grid", "kind")


class ExportFilter(ClashFilter):
    tests: Sequence[str] = ()
    top: int | None = Field(None, ge=1, description="Only the N most urgent issues")

    def get_criteria(self) -> dict[str, Any]:
        """Return the fields of `ClashFilter` that are set."""
        return {name: value for name, value in self if name in ClashFilter.model_fields and value not in (None, (), [])}


class ReportFileOptions(ArgumentGroup):
    bcf_version: BcfVersion = "2.1"
    max_pictures: int = Field(200, ge=0)
    title: str | None = Field(None, description="Default: the document's name")
    logo: str | None = Field(None, description="Image file, for .pdf and .html")


class SelectionSummary(Result):
    """The clashes that an export covers."""

    clashes: int
    notes: FilterNotes = field(metadata=INLINE)
    outdated_tests: Sequence[str] = ()


class ClashFileExport(Result):
    path: str
    bytes: int
    selection: SelectionSummary = field(metadata=INLINE)
    issues: int | None = None
    images: ImageCounts | None = field(default=None, metadata=INLINE)
    missing_fonts: str | None = None


class ClashViewpointExport(Result):
    selection: SelectionSummary = field(metadata=INLINE)
    viewpoints: SavedIssueViewpoints = field(metadata=INLINE)


class _Selection(NamedTuple):
    report: ClashReport
    summary: SelectionSummary


def export_clash_file(
    model: Model, export_filter: ExportFilter, file: Path, options: ReportFileOptions
) -> ClashFileExport:
    """Write the clashes of `model` that match `export_filter` to `file`, in the format of its extension."""
    extension = file.suffix.lower()
    if options.logo and extension not in _MEETING_EXTENSIONS:
        raise NwdError("INVALID_ARGUMENT", f"logo requires a .pdf or .html path. Received {file.name}.")
    logo = read_logo(options.logo) if options.logo else None
    selection = _select_clashes(model, export_filter)
    report, images = selection.report, None
    report.title, report.logo = (options.title or "").strip() or report.title, logo
    if extension not in _CLASH_WRITERS:
        issues = build_issues(report.tests)
        report.set_issues(sort_by_urgency(report, split_by_assignee(issues) if extension == ".xlsx" else issues))
        if extension == ".pdf" and not export_filter.top:
            selected = set(sort_by_trade_share(report)[:DEFAULT_PAGE_COUNT])
            report.set_issues([issue for issue in report.issues if issue in selected])
        _check_issue_count(report, PAGE_LIMIT if extension == ".pdf" else ISSUE_LIMIT)
        max_fix_count = PAGE_LIMIT if extension == ".pdf" else DEFAULT_PAGE_COUNT
        is_for_meeting = extension in _MEETING_EXTENSIONS
        with add_advice_concurrently(report, max_fix_count) if is_for_meeting else nullcontext():
            images = capture_report_images(report, options.max_pictures, with_key_plans=is_for_meeting)
    with write_output_atomically(file) as temporary_path:
        missing_fonts = _write_report(temporary_path, extension, report, options)
    return ClashFileExport(
        path=str(file),
        bytes=file.stat().st_size,
        selection=selection.summary,
        issues=len(report.issues) or None,
        images=images,
        missing_fonts=missing_fonts,
    )


def _write_report(path: Path, extension: str, report: ClashReport, options: ReportFileOptions) -> str | None:
    """Write `report` to `path` in the format of `extension`. Return a warning if a PDF lacks a font."""
    if extension == ".pdf":
        return write_pdf_report(path, report)
    if extension in BCF_EXTENSIONS:
        write_bcf_topics(path, report, report.model, options.bcf_version)
    elif extension == ".xlsx":
        write_tracker(path, report)
    else:
        _CLASH_WRITERS.get(extension, write_html_report)(path, report)
    return None


def export_clash_viewpoints(
    model: Model, export_filter: ExportFilter, folder: str, *, overwrite: bool
) -> ClashViewpointExport:
    """Save a viewpoint in `folder` for each issue that matches `export_filter`. `overwrite` allows replacing one."""
    selection = _select_clashes(model, export_filter)
    report = selection.report
    report.set_issues(sort_by_urgency(report, build_issues(report.tests)))
    _check_issue_count(report, VIEWPOINT_LIMIT)
    viewpoints = save_issue_viewpoints(model, report.issues, folder, overwrite=overwrite)
    return ClashViewpointExport(selection=selection.summary, viewpoints=viewpoints)


def _select_clashes(model: Model, export_filter: ExportFilter) -> _Selection:
    tests = loader.load_named_results(model, export_filter.tests)
    criteria = export_filter.get_criteria()
    all_clashes = flatten_clashes(tests)
    matches = filter_clashes(model, all_clashes, export_filter)
    if not (matching_ids := {clash.id for clash in matches.clashes}):
        received = ", ".join(f"{name}={str(values)[:100]}" for name, values in criteria.items())
        problem = f"No clash matches {received}." if all_clashes else "These tests have no results."
        message = " ".join([problem, *matches.notes.warnings, "Nothing was written."])
        raise NwdError("NOT_FOUND", message, "nwd_list_clash_tests shows the tests and their counts.")
    tests = [results for results in _restrict_results(tests, matching_ids) if results.clashes or not criteria]
    outdated = truncate_names([results.test.name for results in tests if results.test.state == "outdated"])
    title, description = Path(model.document.title).stem, _describe_criteria(criteria)
    report = ClashReport(model, title, tests, [], datetime.now(), description, tests_before_top=tests)
    if export_filter.top:
        top_issues = sort_by_urgency(report, build_issues(tests))[: export_filter.top]
        matching_ids = {clash.id for issue in top_issues for clash in issue.clashes}
        report.tests = [results for results in _restrict_results(tests, matching_ids) if results.clashes]
    return _Selection(report, SelectionSummary(clashes=len(matching_ids), notes=matches.notes, outdated_tests=outdated))


def _describe_criteria(criteria: dict[str, Any]) -> str:
    """Return the filter `criteria` as a report displays them."""
    parts = (
        f"{name}: {join_truncated([value or 'none' for value in values], 10)}"
        if name in _NAMED_CRITERIA
        else "a selection"
        for name, values in criteria.items()
    )
    return f"Only {'; '.join(dict.fromkeys(parts))}" if criteria else ""


def _restrict_results(tests: Sequence[ResultSet], clash_ids: set[str]) -> list[ResultSet]:
    return [ResultSet(test, [clash for clash in clashes if clash.id in clash_ids]) for test, clashes in tests]


def _check_issue_count(report: ClashReport, limit: int) -> None:
    if len(report.issues) > limit:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"The export has {len(report.issues):,} groups and ungrouped clashes; this format's limit is {limit:,}.",
            "Group them with nwd_group_clashes, choose fewer with top, or write .csv or .xml.",
        )
