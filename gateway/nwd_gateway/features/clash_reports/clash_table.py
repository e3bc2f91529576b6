"""The CSV export, with one row for each clash."""

from pathlib import Path

from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline
from nwd_gateway.features.clash_reports.issues import KEY_PREFIX, ClashReport, Issue
from nwd_gateway.features.clash_reports.review_text import format_comment_history
from nwd_gateway.features.clash_reports.tracker import BASELINE_HEADING
from nwd_gateway.formats.tables.writer import write_csv

_HEADINGS = (
    *("Key", "Test", "Group", "Name", "Status", "Assignee", "Priority", "Due", "Level", "Grid or room"),
    *("Distance (m)", "X (m)", "Y (m)", "Z (m)"),
    *(f"{side} {field}" for side in "AB" for field in ("name", "type", "GUID", "source id", "model")),
    *("Found", "Comments", "Reply", "Issue number", "Kind", BASELINE_HEADING),
)


def write_clash_table(path: Path, report: ClashReport) -> None:
    """Write the clashes of `report` to `path`."""
    write_csv(
        path,
        _HEADINGS,
        (
            _build_row(clash, results.test.name, report.get_kind(clash))
            for results in report.tests
            for clash in results.clashes
        ),
    )


def _build_row(clash: Clash, test_name: str, kind: str) -> tuple[object, ...]:
    issue = Issue([clash])
    point = clash.point if clash.has_point else (None, None, None)
    return (
        *(KEY_PREFIX + clash.key, test_name, clash.group.name if clash.group else "", clash.name, clash.status.title()),
        *(clash.assignee, clash.priority or "", clash.due, clash.level, clash.location),
        *(length and round(length, 4) for length in (clash.distance, *point)),
        *_get_identity_cells(clash.a),
        *_get_identity_cells(clash.b),
        *(
            clash.created[:10],
            format_comment_history(issue.comments),
            "",
            clash.issue or "",
            kind,
            ExportBaseline.from_issue(issue, clash.key).to_uri(),
        ),
    )


def _get_identity_cells(element: Element) -> tuple[str, ...]:
    return element.name, element.type, element.guid, element.source_id, element.model
