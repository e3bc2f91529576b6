"""The XLSX tracker: an overview, and an editable sheet of issues for each assignee."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from nwd_gateway.features.clash.results.records import Clash, Element, count_statuses
from nwd_gateway.features.clash_reports import images
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline
from nwd_gateway.features.clash_reports.issues import (
    KEY_PREFIX,
    UNASSIGNED,
    ClashReport,
    Issue,
    format_element,
    join_truncated,
    rank_by_frequency,
)
from nwd_gateway.features.clash_reports.review_text import format_comment_history
from nwd_gateway.features.clash_reports.tracker_sheets import (
    HEADER_ROW,
    PAPER_A4,
    Column,
    add_styles,
    set_up_sheet,
    write_table,
)
from nwd_gateway.formats.tables.writer import create_workbook, write_cell
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_host.contract.clash import STATUSES

BASELINE_HEADING = "As exported"

_MAX_CLASHES_PER_ROW = 2000
"""The number of clash keys that fit in the baseline cell. A larger group is split over several rows."""
_MAX_COMMENTS_PER_ROW = 20
_IMAGE_WIDTH_PX, _PADDING_PX = 224, 5
_IMAGE_HEIGHT_PX = round(_IMAGE_WIDTH_PX * images.IMAGE_HEIGHT / images.IMAGE_WIDTH)
_IMAGE_ROW_HEIGHT_PT = (_IMAGE_HEIGHT_PX + 2 * _PADDING_PX) * 0.75


class TrackerRow(NamedTuple):
    key: str
    issue: Issue


class _Section(NamedTuple):
    """The rows of one assignee."""

    label: str
    sheet_name: str
    rows: Sequence[TrackerRow]


class TrackerLayout(NamedTuple):
    title: str
    count_heading: str
    """The overview's heading for the members of the issues."""
    columns: Sequence[Column[TrackerRow]]
    """They include Issue, Picture, Plan, Status and Comments, which is the last to print."""


def format_elements(elements: Sequence[Element]) -> str:
    """Return a cell's text for `elements`: the first few, each on a line, and their models."""
    models = join_truncated(rank_by_frequency(element.model for element in elements), 2)
    return "\n".join([join_truncated(list(map(format_element, elements)), 4, "\n"), models]).strip()


_COLUMNS: tuple[Column[TrackerRow], ...] = (
    Column("No.", 7, "total", lambda row: row.issue.number or None),
    Column("Issue", 30, "strong", lambda row: row.issue.name),
    Column("Picture", 0, "text", lambda row: None),
    Column("Plan", 0, "text", lambda row: None),
    Column("Status", 12, "list_input", lambda row: row.issue.status.title(), [status.title() for status in STATUSES]),
    Column("Assignee", 18, "text_input", lambda row: row.issue.assignee),
    Column("Priority", 10, "list_input", lambda row: row.issue.priority or None, range(1, 10)),
    Column("Due", 12, "date_input", lambda row: date.fromisoformat(row.issue.due) if row.issue.due else None),
    Column("Reply", 32, "text_input", lambda row: None),
    Column("Kind", 15, "text", lambda row: ", ".join(row.issue.kinds)),
    Column("Level", 14, "text", lambda row: join_truncated(row.issue.levels)),
    Column("Grid or room", 20, "text", lambda row: join_truncated(row.issue.locations)),
    Column("Clashes", 10, "count", lambda row: len(row.issue.clashes)),
    Column(
        "Depth (mm)", 10, "count", lambda row: None if row.issue.distance is None else round(-1000 * row.issue.distance)
    ),
    Column("Elements A", 36, "text", lambda row: format_elements(row.issue.sides[0])),
    Column("Elements B", 36, "text", lambda row: format_elements(row.issue.sides[1])),
    Column("Comments", 38, "text", lambda row: format_comment_history(row.issue.comments[-_MAX_COMMENTS_PER_ROW:])),
    Column("Test", 18, "muted", lambda row: row.issue.test_name),
    Column("Key", 24, "muted", lambda row: KEY_PREFIX + row.key),
    Column(BASELINE_HEADING, 0, "baseline", lambda row: ExportBaseline.from_issue(row.issue, row.key).to_uri()),
)
CLASH_LAYOUT = TrackerLayout("Clash tracker", "Clashes", _COLUMNS)


def split_by_assignee(issues: Iterable[Issue]) -> list[Issue]:
    """Split each of `issues` by assignee, so that a response affects only that assignee's clashes."""
    parts = []
    for issue in issues:
        by_assignee: defaultdict[str, list[Clash]] = defaultdict(list)
        for clash in issue.clashes:
            by_assignee[clash.assignee].append(clash)
        parts += [
            Issue(clashes[start : start + _MAX_CLASHES_PER_ROW], issue.test_name)
            for clashes in by_assignee.values()
            for start in range(0, len(clashes), _MAX_CLASHES_PER_ROW)
        ]
    return parts


def write_tracker(path: Path, report: ClashReport, layout: TrackerLayout = CLASH_LAYOUT) -> None:
    """Write `report`, whose issues come from `split_by_assignee`, to `path` with the columns of `layout`."""
    rows: defaultdict[str, list[TrackerRow]] = defaultdict(list)
    part_counts = Counter(issue.key for issue in report.issues)
    for issue in report.issues:
        # The smallest clash key identifies a part of a group, independently of the ranking.
        suffix = f"-{min(clash.key for clash in issue.clashes)[:6]}" if part_counts[issue.key] > 1 else ""
        rows[issue.assignee].append(TrackerRow(issue.key + suffix, issue))
    assignees = sorted(rows, key=lambda name: (not name, name.casefold()))
    with create_workbook(path) as book:
        book.set_properties({"title": sanitize_xml_text(report.title), "comments": "Written by nwd-mcp"})
        styles = add_styles(book)
        overview, names = book.add_worksheet("Overview"), _assign_sheet_names(assignees)
        sections = [_Section(assignee or UNASSIGNED, names[assignee], rows[assignee]) for assignee in assignees]
        for section in sections:
            _write_issues(book.add_worksheet(section.sheet_name), styles, report, layout, section)
        _write_overview(overview, styles, report, layout, sections)


def _assign_sheet_names(assignees: Sequence[str]) -> dict[str, str]:
    """Derive names that Excel accepts: at most 31 characters, none reserved, and unique ignoring case."""
    names, used_names = {}, {"overview", "history"}
    for assignee in assignees:
        name = stem = re.sub(r"[\[\]:*?/\\'\s]+", " ", sanitize_xml_text(assignee))[:26].strip() or UNASSIGNED
        number = 1
        while name.lower() in used_names:
            name = f"{stem} {(number := number + 1)}"
        used_names.add(name.lower())
        names[assignee] = name
    return names


def _write_issues(
    sheet: Any, styles: dict[str, Any], report: ClashReport, layout: TrackerLayout, section: _Section
) -> None:
    note = "Answer in the yellow columns and send the file back. Sort and filter freely; leave Key as it is."
    set_up_sheet(sheet, styles, f"{section.label}: {report.title}", note)
    column_indexes = {column.heading: index for index, column in enumerate(layout.columns)}
    write_table(sheet, styles, layout.columns, section.rows, lambda row: _IMAGE_ROW_HEIGHT_PT if row.issue.png else 0)
    first_row, last_row = HEADER_ROW + 1, HEADER_ROW + len(section.rows)
    for row_index, (_, issue) in enumerate(section.rows, first_row):
        for heading, png in (("Picture", issue.png), ("Plan", issue.plan_png)):
            if png:
                _insert_image(sheet, row_index, column_indexes[heading], png, issue.name)

    status_column = column_indexes["Status"]
    for status in STATUSES:
        rule = {"type": "cell", "criteria": "==", "value": f'"{status.title()}"', "format": styles[status]}
        sheet.conditional_format(first_row, status_column, last_row, status_column, rule)
    sheet.freeze_panes(first_row, column_indexes["Issue"] + 1)
    # Test and Key matter only on screen, and would shrink the printed type.
    sheet.print_area(0, 0, last_row, column_indexes["Comments"])


def _insert_image(sheet: Any, row: int, column: int, png: bytes, description: str) -> None:
    """Anchor the image entirely inside its cell: only then does Excel sort and filter it with its row."""
    scale = _IMAGE_WIDTH_PX / images.IMAGE_WIDTH
    sheet.set_column_pixels(column, column, _IMAGE_WIDTH_PX + 2 * _PADDING_PX)
    placement = {
        "x_scale": scale,
        "y_scale": scale,
        "x_offset": _PADDING_PX,
        "y_offset": _PADDING_PX,
        "object_position": 1,
    }
    content = {"image_data": io.BytesIO(images.convert_to_jpeg(png)), "description": sanitize_xml_text(description)}
    sheet.insert_image(row, column, "clash.jpg", placement | content)


def _write_overview(
    sheet: Any, styles: dict[str, Any], report: ClashReport, layout: TrackerLayout, sections: Sequence[_Section]
) -> None:
    tests = join_truncated([results.test.name for results in report.tests], 5)
    note = " · ".join(filter(None, (f"As of {report.created_at:%Y-%m-%d %H:%M}", tests, report.filter_description)))
    set_up_sheet(sheet, styles, f"{layout.title}: {report.title}", note, PAPER_A4)
    headings = ("Issues", layout.count_heading, *(status.title() for status in STATUSES))
    sheet.set_column(0, 0, 34)
    sheet.set_column(1, len(headings), 12)
    write_cell(sheet, HEADER_ROW, 0, "Assignee", styles["heading"])
    sheet.write_row(HEADER_ROW, 1, headings, styles["count_heading"])
    total = _Section("Total", "", [row for section in sections for row in section.rows])
    for row_index, section in enumerate([*sections, total], HEADER_ROW + 1):
        clashes = [clash for row in section.rows for clash in row.issue.clashes]
        sheet.set_row(row_index, 22)
        if section is not total:
            sheet.write_url(row_index, 0, f"internal:'{section.sheet_name}'!A1")
        write_cell(sheet, row_index, 0, section.label, styles["strong" if section is total else "link"])
        counts = (len(section.rows), len(clashes), *count_statuses(clashes).values())
        sheet.write_row(row_index, 1, counts, styles["total" if section is total else "count"])
