"""The styles, page setup and row heights that all tracker sheets share."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash_reports.review_text import STATUS_COLORS
from nwd_gateway.formats.tables.writer import write_cell

HEADER_ROW = 3
PAPER_A3, PAPER_A4 = 8, 9

_LINE_HEIGHT_PT, _ROW_PADDING_PT, _MAX_ROW_HEIGHT_PT = 16, 8, 409
_CELL_MARGIN = 2
"""The indent and padding of a cell, in digit widths."""
_TEXT_COLOR, _MUTED_COLOR, _BORDER_COLOR = "#1D2939", "#667085", "#D0D5DD"
_INPUT_STYLE: dict[str, object] = {
    "bg_color": "#FFFAEB",
    "left": 1,
    "right": 1,
    "left_color": _BORDER_COLOR,
    "right_color": _BORDER_COLOR,
}
_STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 16, "text_wrap": False, "bottom": 0},
    "note": {"font_color": _MUTED_COLOR, "text_wrap": False, "bottom": 0},
    "heading": {"bold": True, "font_color": "white", "bg_color": _TEXT_COLOR},
    "count_heading": {"bold": True, "font_color": "white", "bg_color": _TEXT_COLOR, "align": "center"},
    "text": {},
    "strong": {"bold": True},
    "muted": {"font_color": _MUTED_COLOR, "font_size": 9},
    "link": {"font_color": "#175CD3", "underline": 1},
    "count": {"align": "center", "num_format": "#,##0;-#,##0;–"},
    "total": {"align": "center", "num_format": "#,##0;-#,##0;–", "bold": True},
    "text_input": _INPUT_STYLE | {"num_format": "@"},
    "list_input": _INPUT_STYLE | {"align": "center"},
    "date_input": _INPUT_STYLE | {"align": "center", "num_format": "yyyy-mm-dd"},
    "baseline": {"text_wrap": False},
}


class Column[Row](NamedTuple):
    heading: str
    width: int
    """In digit widths. 0 hides the column."""
    style: str
    get_value: Callable[[Row], object]
    choices: Sequence[object] = ()
    """The values of its drop-down list."""


def add_styles(book: Any) -> dict[str, Any]:
    """Add the cell formats to `book`, and return them by style name and by status."""
    base = {
        "font_color": _TEXT_COLOR,
        "valign": "vcenter",
        "text_wrap": True,
        "bottom": 1,
        "bottom_color": _BORDER_COLOR,
    }
    styles = {
        name: book.add_format(base | ({} if "align" in style else {"indent": 1}) | style)
        for name, style in _STYLES.items()
    }
    for status, colors in STATUS_COLORS.items():
        styles[status] = book.add_format({"font_color": colors.text, "bg_color": colors.background, "bold": True})
    return styles


def set_up_sheet(sheet: Any, styles: dict[str, Any], title: str, note: str, paper: int = PAPER_A3) -> None:
    """Write `title` and `note` above the table of `sheet`, and fit its width to a landscape page of size `paper`."""
    sheet.set_paper(paper)
    sheet.set_footer("&L&A&R&P / &N", {"margin": 0.25})
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_margins(0.4, 0.4, 0.5, 0.5)
    sheet.set_row(0, 28)
    sheet.set_row(HEADER_ROW - 1, 8)
    sheet.set_row(HEADER_ROW, 32)
    write_cell(sheet, 0, 0, title, styles["title"])
    write_cell(sheet, 1, 0, note, styles["note"])


def write_table[Row](
    sheet: Any,
    styles: dict[str, Any],
    columns: Sequence[Column[Row]],
    rows: Sequence[Row],
    get_min_height: Callable[[Row], float] = lambda row: 0,
) -> None:
    """Write the headings of `columns` and `rows` to `sheet`. A row is at least `get_min_height` points high.

    Each height is explicit, because LibreOffice does not fit the rows of a sheet that has images.
    """
    for index, column in enumerate(columns):
        sheet.set_column(index, index, column.width or 10, None, {"hidden": not column.width})
        is_centered = _STYLES[column.style].get("align") == "center"
        write_cell(sheet, HEADER_ROW, index, column.heading, styles["count_heading" if is_centered else "heading"])
        if column.choices and rows:
            validation = {"validate": "list", "source": list(column.choices)}
            sheet.data_validation(HEADER_ROW + 1, index, HEADER_ROW + len(rows), index, validation)
    for row_index, row in enumerate(rows, HEADER_ROW + 1):
        raise_if_cancelled()
        line_count = 1
        for index, column in enumerate(columns):
            value = column.get_value(row)
            write_cell(sheet, row_index, index, None if value == "" else value, styles[column.style])
            if isinstance(value, str) and column.width:
                line_count = max(line_count, _count_lines(value, column.width - _CELL_MARGIN))
        height = max(line_count * _LINE_HEIGHT_PT + _ROW_PADDING_PT, get_min_height(row))
        sheet.set_row(row_index, min(height, _MAX_ROW_HEIGHT_PT))
    sheet.autofilter(HEADER_ROW, 0, HEADER_ROW + len(rows), len(columns) - 1)
    sheet.repeat_rows(HEADER_ROW)


@lru_cache(maxsize=4096)
def _count_lines(text: str, line_width: int) -> int:
    """Return a generous estimate of the lines that `text` takes when wrapped at `line_width` digit widths."""
    line_count = 0
    for paragraph in text.split("\n"):
        offset = math.inf
        for width in map(_measure_word, paragraph.split(" ")):
            if offset + width <= line_width:
                offset += width + 0.5
            else:
                full_lines, remainder = divmod(width, max(line_width, 1))
                line_count, offset = line_count + int(full_lines) + 1, remainder + 0.5
    return line_count


@lru_cache(maxsize=4096)
def _measure_word(word: str) -> float:
    """Return the width of `word` in digit widths, allowing for bold type and for a substituted font."""
    return sum(
        2.1 if unicodedata.east_asian_width(character) in "WF" else 1.35 if character.isupper() else 1.05
        for character in word
    )
