"""The writers of CSV and XLSX tables. User text is never interpreted as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.tables.formula_errors import is_formula_error
from nwd_host.common.errors import NwdError

XLSX_ROW_LIMIT = 1_048_575
XLSX_TEXT_LIMIT = 32_767

_FORMULA_PREFIX = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])|''")


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `headings` and `rows` to `path`, with an apostrophe before text that Excel would evaluate.

    The file starts with a BOM, which Excel needs to detect UTF-8.
    """
    with path.open("w", encoding="utf-8-sig", newline="") as text:
        # All text is quoted: the reader's list separator may be any character, and Excel takes an unquoted
        # leading ID for another file format.
        writer = csv.writer(text, quoting=csv.QUOTE_STRINGS)
        writer.writerow(map(_escape_formula, headings))
        writer.writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: object) -> object:
    needs_escape = isinstance(cell, str) and (_FORMULA_PREFIX.match(cell) or is_formula_error(cell.lstrip("'")))
    return f"'{cell}" if needs_escape else cell


@contextmanager
def create_workbook(path: Path, *, streaming: bool = False) -> Iterator[Any]:
    """Yield an XlsxWriter workbook at `path`; `streaming` keeps one row in memory. Write values with `write_cell`."""
    import xlsxwriter

    options = {"constant_memory": streaming, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
    book = xlsxwriter.Workbook(path, options | {"strings_to_formulas": False, "strings_to_urls": False})
    try:
        yield book
    finally:
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def truncate_for_xlsx(text: str) -> str:
    """Return `text`, shortened with an ellipsis if it exceeds the length of a cell."""
    return text if len(text) <= XLSX_TEXT_LIMIT else text[: XLSX_TEXT_LIMIT - 1] + "…"


def write_cell(sheet: Any, row: int, column: int, value: object, style: Any = None) -> None:
    """Write `value` with `style` at the 0-based `row` and `column` of `sheet`. Text is stored literally."""
    if isinstance(value, str):
        # write() would still interpret {=...} as an array formula, and a streamed <r>...</r> as markup.
        text = truncate_for_xlsx(value)
        sheet.write_string(row, column, f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text, style)
    elif isinstance(value, int) and abs(value) >= 10**15:
        sheet.write_string(row, column, str(value), style)
    elif isinstance(value, bool | int | float | date) or style:
        sheet.write(row, column, value, style)


def write_xlsx(
    path: Path,
    title: str,
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    units: Mapping[str, str] | None = None,
) -> None:
    """Write a workbook with one sheet to `path`. The other parameters are those of `add_sheet`."""
    with create_workbook(path, streaming=True) as book:
        add_sheet(book, title, headings, rows, units)


def add_sheet(
    book: Any,
    title: str,
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    units: Mapping[str, str] | None = None,
) -> None:
    """Add the sheet `title` with `headings` and `rows` to `book`.

    `units` maps a heading to a unit that its number format displays, so that the cells stay numeric.
    """
    sheet, bold, row_count = book.add_worksheet(title), book.add_format({"bold": True}), 0
    sheet.freeze_panes(1, 0)
    for column, heading in enumerate(headings):
        unit = re.sub(r'["\\]', "", (units or {}).get(heading, ""))
        style = book.add_format({"num_format": f'0.0## "{unit}"'}) if unit else None
        sheet.set_column(column, column, min(max(len(heading) + 4, 24), 50), style)
        write_cell(sheet, 0, column, heading, bold)
    for row_count, row in enumerate(rows, 1):
        raise_if_cancelled()
        if row_count > XLSX_ROW_LIMIT:
            raise NwdError(
                "INVALID_ARGUMENT",
                f"The table exceeds the {XLSX_ROW_LIMIT:,} rows that a sheet holds.",
                "Use CSV or Parquet.",
            )
        for column, value in enumerate(row):
            write_cell(sheet, row_count, column, value)
    sheet.autofilter(0, 0, row_count, len(headings) - 1)
