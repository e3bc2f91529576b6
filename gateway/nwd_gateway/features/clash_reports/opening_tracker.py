"""The opening schedule as an XLSX tracker, in which the structural engineer answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime
from pathlib import Path

from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline, digest_comments
from nwd_gateway.features.clash_reports.issues import format_element, join_truncated
from nwd_gateway.features.clash_reports.review_text import format_comment_history
from nwd_gateway.features.clash_reports.tracker import BASELINE_HEADING
from nwd_gateway.features.clash_reports.tracker_sheets import HEADER_ROW, Column, add_styles, set_up_sheet, write_table
from nwd_gateway.features.openings.identities import format_size
from nwd_gateway.features.openings.records import Opening, OpeningRecord, decode_hole, encode_hole
from nwd_gateway.features.openings.schedule import Schedule
from nwd_gateway.formats.tables.writer import create_workbook
from nwd_host.geometry.holes import Hole

_MAX_COMMENTS_PER_ROW = 20
_STATUS_STYLES = {"New": "new", "Reopened": "active", "Approved": "approved", "Rejected": "reviewed"}
_EXISTING_LABELS = {"opening": "Opening too small or offset", "sleeve": "Sleeve", "provision": "Provision for void"}


def _build_position_columns[Row](get_hole: Callable[[Row], Hole]) -> Sequence[Column[Row]]:
    def build_column(axis: int) -> Column[Row]:
        return Column(f"{'XYZ'[axis]} (m)", 14, "text", lambda row: round(float(get_hole(row).center[axis]), 3))

    return list(map(build_column, range(3)))


def _get_measured_hole(opening: Opening) -> Hole:
    return opening.measured.hole


def _decode_stored_hole(record: OpeningRecord) -> Hole:
    return decode_hole(record.hole)


def _describe_services(opening: Opening) -> str:
    counts = Counter(map(format_element, opening.measured.services))
    return join_truncated([name + (f" ({count})" if count > 1 else "") for name, count in counts.items()], 3, "\n")


def _build_baseline(opening: Opening) -> str:
    record = opening.record
    review = (record.status, record.assignee, 0, record.due, None, (record.id,))
    geometry = (*record.sizing, *encode_hole(opening.measured.hole))
    return ExportBaseline(record.id.lower(), *review, 0, digest_comments(record.comments), geometry).to_uri()


_COLUMNS: Sequence[Column[Opening]] = (
    Column("Key", 14, "strong", lambda row: row.record.id),
    Column("Status", 12, "list_input", lambda row: row.record.status.title(), tuple(_STATUS_STYLES)),
    Column("Reply", 28, "text_input", lambda row: None),
    Column("Assignee", 14, "text_input", lambda row: row.record.assignee),
    Column("Due", 12, "date_input", lambda row: date.fromisoformat(row.record.due) if row.record.due else None),
    Column("Level", 14, "text", lambda row: row.level),
    Column("Grid offsets (m)", 13, "text", lambda row: row.grid_offsets.replace(", ", "\n")),
    Column("Shape", 14, "text", lambda row: row.measured.hole.shape.title()),
    Column("Width (mm)", 9, "count", lambda row: round(row.measured.hole.width * 1000)),
    Column("Height (mm)", 9, "count", lambda row: round(row.measured.hole.height * 1000)),
    Column("Depth (mm)", 9, "count", lambda row: round(row.measured.hole.depth * 1000)),
    *_build_position_columns(_get_measured_hole),
    Column("Host", 34, "text", lambda row: format_element(row.measured.host)),
    Column("Host type", 15, "text", lambda row: row.measured.host.type),
    Column("Load-bearing", 11, "text", lambda row: {True: "Yes", False: "No", None: ""}[row.is_load_bearing]),
    Column("Fire rating", 10, "text", lambda row: row.fire_rating),
    Column("Services", 44, "text", _describe_services),
    Column("Existing", 14, "text", lambda row: _EXISTING_LABELS.get(row.measured.existing or "")),
    Column("Remark", 20, "text", lambda row: row.record.remark),
    Column("Comments", 28, "text", lambda row: format_comment_history(row.record.comments[-_MAX_COMMENTS_PER_ROW:])),
    Column("Host GUID", 22, "muted", lambda row: row.record.host),
    Column(BASELINE_HEADING, 0, "baseline", _build_baseline),
)
_CLOSED_COLUMNS: Sequence[Column[OpeningRecord]] = (
    Column("Opening", 14, "strong", lambda row: row.id),
    Column("Reason", 50, "text", lambda row: row.remark),
    Column("Size (mm)", 16, "text", lambda row: format_size(decode_hole(row.hole))),
    *_build_position_columns(_decode_stored_hole),
    Column("Host", 40, "text", lambda row: row.host_name),
    Column("Host GUID", 28, "muted", lambda row: row.host),
)


def write_opening_tracker(path: Path, title: str, schedule: Schedule) -> None:
    """Write `schedule` of the project `title` to `path`. Its closed openings get a second sheet."""
    margin_mm, distance_mm = (length * 1000 for length in schedule.sizing)
    note = (
        f"As of {datetime.now():%Y-%m-%d %H:%M}. Sizes include a margin of {margin_mm:g} mm, and openings less than "
        f"{distance_mm:g} mm apart are merged. X, Y and Z are the centre. Answer in the yellow columns."
    )
    with create_workbook(path) as book:
        styles = add_styles(book)
        sheet = book.add_worksheet("Openings")
        set_up_sheet(sheet, styles, f"Opening schedule: {title}", note)
        # A model without grids or fire ratings leaves columns empty, which would shrink the printed page.
        columns = [
            column
            for column in _COLUMNS
            if column.style != "text" or any(column.get_value(row) not in (None, "") for row in schedule.openings)
        ]
        write_table(sheet, styles, columns, schedule.openings)
        sheet.freeze_panes(HEADER_ROW + 1, 1)
        for status, style in _STATUS_STYLES.items():
            rule = {"type": "cell", "criteria": "==", "value": f'"{status}"', "format": styles[style]}
            sheet.conditional_format(HEADER_ROW + 1, 1, HEADER_ROW + 1 + len(schedule.openings), 1, rule)
        if schedule.closed:
            sheet = book.add_worksheet("Closed")
            set_up_sheet(sheet, styles, f"Closed openings: {title}", "These were issued, and need no further answer.")
            write_table(sheet, styles, _CLOSED_COLUMNS, schedule.closed)
