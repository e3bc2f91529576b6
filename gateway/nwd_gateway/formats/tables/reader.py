"""The reader of CSV and XLSX tables. It accepts any separator, title rows, empty rows and any letter case."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.core.results import Result
from nwd_gateway.formats.tables.cell_types import Cell, FormattedNumber, UnreadableCell
from nwd_gateway.formats.tables.encoding import read_text
from nwd_gateway.formats.tables.formula_errors import is_formula_error
from nwd_gateway.formats.tables.limits import TABLE_SIZE_LIMIT, check_extent
from nwd_gateway.formats.tables.number_formats import format_number
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.storage.user_files import check_file_size, resolve_input_file
from nwd_host.common.errors import NwdError

TABLE_EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm")
_MAX_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_QUOTE_PADDING = re.compile(r'" +(?=[,;\t|\r\n]|$)')
_ESCAPED_FORMULA = re.compile(r"'(?=\s*[=+\-@＝＋－＠]|[\t\r'])")


class Row(NamedTuple):
    line: int
    """The 1-based row number in the user's spreadsheet."""
    cells: list[Cell]
    """One cell for each heading."""


class Table(NamedTuple):
    source: str
    """The file name and sheet name, for messages."""
    headings: list[str]
    rows: list[Row]

    def find_column(self, *names: str) -> int | None:
        """Return the column index of the first of `names` that is a heading, ignoring case and punctuation."""
        normalized = [normalize_heading(heading) for heading in self.headings]
        for name in map(normalize_heading, names):
            if normalized.count(name) > 1:
                message = f"{self.source} has two columns named {self.headings[normalized.index(name)]!r}."
                raise NwdError("INVALID_FILE", message, "Rename or delete one.")
            if name in normalized:
                return normalized.index(name)
        return None

    def get_column(self, *names: str) -> list[Cell]:
        """Return the cells of the column `find_column(*names)`; all None if there is no such column."""
        column_index = self.find_column(*names)
        return [None if column_index is None else row.cells[column_index] for row in self.rows]

    def describe_unreadable(self, line: int, column_index: int, cell: UnreadableCell) -> str:
        """Return a sentence that locates `cell` by its `line` and the heading at `column_index`."""
        return f"Line {line} of {self.source} has {cell.reason} under {self.headings[column_index][:60]!r}."


class TableSource(Result):
    """How a table file was read."""

    encoding: str | None = None
    hidden_sheets_skipped: Sequence[str] = ()


class TableFile(NamedTuple):
    tables: list[Table]
    encoding: str | None = None
    """None for a format that declares its own."""
    hidden_sheets: Sequence[str] = ()
    """The hidden sheets that have the required headings. They are skipped."""

    def describe_source(self) -> TableSource:
        """Return the file's encoding and skipped sheets, for a reply."""
        return TableSource(encoding=self.encoding, hidden_sheets_skipped=truncate_names(self.hidden_sheets))


class Grid(NamedTuple):
    """All cells of a sheet that has no single header row."""

    source: str
    """The file name and sheet name, for messages."""
    sheet_name: str
    rows: dict[int, list[Cell]]
    """By 1-based row number."""


def normalize_heading(text: str) -> str:
    """Return `text` case-folded, without whitespace or punctuation."""
    return re.sub(r"[\W_]", "", text).casefold()


def get_cell_text(cell: Cell) -> str:
    """Return `cell` as trimmed text: `12` for the float 12.0, and an empty string for an unreadable cell."""
    if isinstance(cell, UnreadableCell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else cell.isoformat() if isinstance(cell, datetime) else str(cell).strip()


def get_displayed_text(cell: Cell) -> str:
    """Return `cell` for a text field: like `get_cell_text`, but `007` for the number 7 with the number format `000`."""
    if isinstance(cell, FormattedNumber) and isinstance(cell, int | float):
        return format_number(cell, cell.number_format) or get_cell_text(cell)
    return get_cell_text(cell)


def resolve_table_path(text: str) -> Path:
    """Return the path of the existing CSV or XLSX file that the argument `text` names."""
    return resolve_input_file(text, TABLE_EXTENSIONS)


def read_tables(path: Path, *required: Collection[str], encoding: str | None = None) -> TableFile:
    """Read each visible sheet at `path` with a header: the first row with one heading of each group in `required`.

    `encoding` overrides the detected encoding of a CSV file.
    """
    check_file_size(path, TABLE_SIZE_LIMIT)
    expected = [set(map(normalize_heading, names)) for names in required]
    is_workbook = path.suffix.lower() in _WORKBOOK_EXTENSIONS
    file = _read_workbook(path, expected) if is_workbook else _read_csv(path, expected, encoding)
    if not file.tables and file.hidden_sheets:
        message = f"The only table of {path.name} is on the hidden sheet {file.hidden_sheets[0]!r}."
        raise NwdError("INVALID_FILE", message, "Unhide that sheet.")
    if not file.tables:
        requirements = " and ".join(f"one of ({', '.join(names)})" for names in required)
        encoding_note = f" It was decoded as {file.encoding}." if file.encoding else ""
        message = f"{path.name} has no header row with {requirements}.{encoding_note}"
        raise NwdError("INVALID_FILE", message, "Add or rename the column.")
    return file


def read_grids(path: Path, encoding: str | None = None) -> tuple[list[Grid], TableSource]:
    """Read every visible sheet at `path`. `encoding` overrides the detected encoding of a CSV file."""
    check_file_size(path, TABLE_SIZE_LIMIT)
    if path.suffix.lower() in _WORKBOOK_EXTENSIONS:
        from nwd_gateway.formats.tables.workbook_reader import read_sheets

        sheets = list(read_sheets(path))
        grids = [Grid(f"{path.name} ({sheet.name})", sheet.name, sheet.rows) for sheet in sheets if not sheet.is_hidden]
        return grids, TableFile([], None, [sheet.name for sheet in sheets if sheet.is_hidden]).describe_source()
    text, encoding = _read_csv_text(path, encoding)

    def measure_regularity(separator: str) -> int:
        """Return the cell count of the rows of the most productive width. A comma inside cells gives uneven rows."""
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # _read_records reports it, with its line
            widths.update(map(len, islice(_parse_csv(io.StringIO(text, newline=""), separator), _MAX_TITLE_ROWS)))
        return max(((width - 1) * count * count for width, count in widths.items()), default=0)

    records = _read_records(text, max(reversed(_SEPARATORS), key=measure_regularity), path.name)
    return [Grid(path.name, "", dict(enumerate(records, 1)))], TableSource(encoding=encoding)


def _is_header(cells: Iterable[Cell], expected: Sequence[set[str]]) -> bool:
    headings = {normalize_heading(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return all(headings & names for names in expected)


def _build_table(
    source: str, lines: Iterator[tuple[int, Sequence[Cell]]], expected: Sequence[set[str]], *, is_csv: bool
) -> Table | None:
    header = next((cells for _, cells in islice(lines, _MAX_TITLE_ROWS) if _is_header(cells, expected)), None)
    if header is None:
        return None
    headings = [get_cell_text(cell) for cell in header]
    while not headings[-1]:
        headings.pop()
    table, width = Table(source, headings, []), len(headings)
    for line, raw_cells in lines:
        raise_if_cancelled()
        check_extent(source, line, line * width)
        cells = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in raw_cells]
        if is_csv and any(cells[len(header) :]):
            raise NwdError(
                "INVALID_FILE",
                f"Line {line} of {source} has more cells than the header.",
                "Enclose a value that contains the separator in quotation marks.",
            )
        cells = cells[:width] + [None] * (width - len(cells))
        # A header repeats where two exports were pasted together, or where its cells are merged over two rows.
        is_header = get_cell_text(cells[0]) == headings[0] and list(map(get_cell_text, cells)) == headings
        if cells.count(None) < width and not is_header:
            table.rows.append(Row(line, cells))
    return table


def _read_csv_text(path: Path, encoding: str | None) -> tuple[str, str]:
    text, encoding = read_text(path, encoding)
    check_extent(path.name, max(map(text.count, "\r\n")), max(map(text.count, _SEPARATORS)))
    return text, encoding


def _read_csv(path: Path, expected: Sequence[set[str]], encoding: str | None) -> TableFile:
    text, encoding = _read_csv_text(path, encoding)

    def get_header_width(separator: str) -> int:
        candidates = islice(_parse_csv(io.StringIO(text, newline=""), separator), _MAX_TITLE_ROWS)
        with suppress(csv.Error):  # _read_records reports it, with its line
            return next((len(cells) for cells in candidates if _is_header(cells, expected)), 0)
        return 0

    records = _read_records(text, max(_SEPARATORS, key=get_header_width), path.name)
    table = _build_table(path.name, enumerate(records, 1), expected, is_csv=True)
    return TableFile([table] if table else [], encoding)


def _parse_csv(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def _read_records(text: str, separator: str, file_name: str) -> Iterator[list[Cell]]:
    """Yield the records of `text`. One that spans lines must be strictly quoted, or a stray quote merged rows."""
    record_lines: list[str] = []
    line_number = 1

    def read_lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            record_lines.append(line)
            yield line

    try:
        for cells in _parse_csv(read_lines(), separator):
            if len(record_lines) > 1 or (cells and cells[-1].endswith(("\r", "\n"))):
                unpadded = (_QUOTE_PADDING.sub('"', line) for line in record_lines)
                list(_parse_csv(unpadded, separator, strict=True))
            line_number += len(record_lines)
            record_lines.clear()
            yield list(map(_convert_csv_cell, cells))
    except csv.Error as error:
        message = f"Line {line_number} of {file_name} has an unmatched quotation mark or an oversized cell ({error})."
        hint = 'Enclose that cell in quotation marks and double each one inside it, as in "6"" pipe".'
        raise NwdError("INVALID_FILE", message, hint) from None


def _convert_csv_cell(text: str) -> Cell:
    if text.startswith("'"):
        return text[1:] if _ESCAPED_FORMULA.match(text) or is_formula_error(text[1:]) else text
    is_error = text.startswith(("#", "Err:")) and is_formula_error(text)
    return UnreadableCell(f"the formula error {text[:40]}") if is_error else text


def _read_workbook(path: Path, expected: Sequence[set[str]]) -> TableFile:
    from nwd_gateway.formats.tables.workbook_reader import read_sheets

    tables, hidden_sheets = [], []
    for sheet in read_sheets(path):
        table = _build_table(f"{path.name} ({sheet.name})", iter(sheet.rows.items()), expected, is_csv=False)
        if table and sheet.is_hidden:
            hidden_sheets.append(sheet.name)
        elif table:
            tables.append(table)
    return TableFile(tables, None, hidden_sheets)
