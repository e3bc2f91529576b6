"""Streaming the cells of an XLSX workbook, with its merged ranges and the formulas that have no result.

This is the only module that uses openpyxl's internals.
"""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.formats.tables.cell_types import (
    MERGED_CELL,
    Cell,
    FormattedFloat,
    FormattedInteger,
    Percentage,
    UnreadableCell,
)
from nwd_gateway.formats.tables.limits import check_extent
from nwd_gateway.formats.tables.number_formats import is_percent_format
from nwd_host.common.archives import open_archive
from nwd_host.common.errors import NwdError

_NO_RESULT = UnreadableCell("a formula with no saved result")
# Excel escapes the control characters that XML cannot hold, and the underscore of a literal escape.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


class Sheet(NamedTuple):
    name: str
    is_hidden: bool
    rows: dict[int, list[Cell]]
    """By row number, from 1. Rows without cells are absent."""


class _SheetParser(WorkSheetParser):
    """The public read-only API omits merged ranges, and returns a formula without a result as an empty cell."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
            cell["value"] = _NO_RESULT
        return cell


class _WorkbookReader(ExcelReader):
    """openpyxl half-decodes shared strings, after which the text _x000D_ cannot be told from a carriage return."""

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is not None:  # type: ignore[no-untyped-call]
            with self.archive.open(part.PartName[1:]) as source:
                for _, element in iterparse(source):
                    if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(element).content)  # type: ignore[union-attr]
                        element.clear()


def read_sheets(path: Path) -> Iterator[Sheet]:
    """Yield each worksheet of the workbook at `path`. A merged range repeats its value in each of its rows."""
    with open_archive(path), path.open("rb") as content, warnings.catch_warnings(action="ignore"):
        try:
            reader = _WorkbookReader(content, read_only=True, data_only=True)
            reader.read()
            for sheet in reader.wb.worksheets:
                yield Sheet(sheet.title, sheet.sheet_state != "visible", _read_rows(sheet, path.name))
        except NwdError:
            raise
        except Exception as error:  # openpyxl propagates its parsers' own exceptions
            message = f"{path.name} is not a valid workbook ({type(error).__name__})."
            raise NwdError("INVALID_FILE", message, "Save it again.") from None


def _read_rows(sheet: Any, file_name: str) -> dict[int, list[Cell]]:
    book, cell_count = sheet.parent, 0
    rows: dict[int, list[Cell]] = {}
    number_formats = {0: "General"}
    percent_styles: set[int] = set()

    def convert_cell(parsed: dict[str, Any]) -> Cell:
        value, style_id = parsed["value"], parsed["style_id"]
        if isinstance(value, str):
            if parsed["data_type"] == "e":
                return UnreadableCell(f"the formula error {value[:20]}")
            return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        if type(value) in (int, float):
            if style_id and style_id not in number_formats:
                number_formats[style_id] = ReadOnlyCell(sheet, **parsed).number_format
                if is_percent_format(number_formats[style_id]):
                    percent_styles.add(style_id)
            if (number_format := number_formats[style_id or 0]) != "General":
                number_class = FormattedInteger if isinstance(value, int) else FormattedFloat
                value = Percentage(value) if style_id in percent_styles else number_class(value)
                value.number_format = number_format
            number: float = value
            return number
        return value if value is None or isinstance(value, bool | datetime | UnreadableCell) else str(value)

    with sheet._get_source() as source:
        parser = _SheetParser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for row_number, parsed_cells in parser.parse():
            raise_if_cancelled()
            if values := {cell["column"]: convert_cell(cell) for cell in parsed_cells if cell["value"] is not None}:
                cell_count += max(values)
                check_extent(file_name, row_number, cell_count)
                rows[row_number] = [values.get(column) for column in range(1, max(values) + 1)]

    row_numbers, width = sorted(rows), max(map(len, rows.values()), default=0)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        first_column, end_column = merged.min_col - 1, min(merged.max_col, width)
        top_row = rows.get(merged.min_row, [])
        if first_column >= len(top_row) or top_row[first_column] is None:
            continue
        replacement = [top_row[first_column], *[MERGED_CELL] * (end_column - first_column - 1)]
        for row_number in row_numbers[
            bisect_left(row_numbers, merged.min_row) : bisect_right(row_numbers, merged.max_row)
        ]:
            cell_count += end_column
            check_extent(file_name, row_number, cell_count)
            rows[row_number] += [None] * (end_column - len(rows[row_number]))
            rows[row_number][first_column:end_column] = replacement
    return rows
