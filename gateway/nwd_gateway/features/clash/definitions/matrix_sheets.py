"""Finding the pairs of a clash matrix in a sheet: a grid with headings on two edges, or a list with a row per test."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.definitions.matrix_arguments import NumberMeaning
from nwd_gateway.features.clash.definitions.matrix_cells import (
    CellError,
    Criteria,
    Notation,
    infer_notation,
    is_empty_mark,
    parse_cell,
)
from nwd_gateway.formats.tables.cell_types import MERGED_CELL, Cell, UnreadableCell
from nwd_gateway.formats.tables.reader import Grid, get_displayed_text, normalize_heading
from nwd_host.common.errors import NwdError

_MAX_HEADER_ROWS = 50
_MAX_HEADER_COLUMNS = 12
_MAX_CELL_LENGTH = 200
_LEGEND_TITLE = re.compile(r"\s*(?:[\w-]+ )?(?:legende?|key|notes?)\s*(?::.*)?", re.IGNORECASE | re.DOTALL)
_LEGEND_DEFINITION = re.compile(r"(?<![^\s;,(])([^\s=;,(]{1,12})\s*=\s*(.+?)(?=[\s;,]+[^\s=;,]{1,12}\s*=|$)", re.DOTALL)
_LEGEND_HEADING = re.compile(r"(?:clash|test)?(?:type|priority|tolerance[^\W\d]{0,12})")
_PRIORITY_LETTER = re.compile(r"^[ML]\b|[/,;(]\s*[ML]\b")
_REMARK_HEADING = re.compile(r"(?:comment|note|remark|total|description)s?")
_SIDE_HEADING = re.compile(r"(?:selection|set|searchset|side|model|discipline|trade|element|system|group)?s?([ab12])")
_LIST_HEADINGS = {
    "type": re.compile(r"(?:clash|test)?type"),
    "tolerance": re.compile(r"(?:clash)?(?:tolerance|clearance)\w{0,12}"),
    "priority": re.compile(r"(?:clash)?(?:priority|prio|severity)\w{0,12}"),
    "name": re.compile(r"(?:clash)?(?:test)?name|(?:clash)?test"),
}
_NUMBER_HINT = "Correct the cell, define it in a legend as A = Hard 10 mm P1, or pass numbers."

type _Texts = dict[tuple[int, int], str]
"""The non-empty cells by row number and 0-based column."""
type Heading = tuple[str, ...]
"""The spellings of one heading, most specific first. The last is its label."""


class MatrixEntry(NamedTuple):
    """One test that a sheet asks for."""

    location: str
    a: Heading
    b: Heading
    criteria: Criteria
    name: str = ""


class MatrixSheet:
    """One sheet, split into its legend and the remaining cells."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        texts = {
            (line, column): text
            for line, cells in grid.rows.items()
            for column, cell in enumerate(cells)
            if (text := _to_text(cell))
        }
        corners = [address for address, text in texts.items() if _is_legend_title(texts, address, text)]
        if _LEGEND_TITLE.fullmatch(grid.sheet_name):
            corners.append((0, 0))
        self._legend_texts: _Texts = {}
        for corner in corners[:10]:
            self._legend_texts |= _select_legend(texts, corner)
        self._texts = {address: text for address, text in texts.items() if address not in self._legend_texts}

    def read_legend(self) -> dict[str, Criteria]:
        """Return the meaning of each case-folded code that the sheet defines."""
        definitions = [
            (code, [(meaning, Notation())])
            for text in (*self._texts.values(), *self._legend_texts.values())
            for code, meaning in (_LEGEND_DEFINITION.findall(text[:2000]) if "=" in text else ())
        ]
        notations: dict[int, Notation] = {}
        for row in _split_rows(self._legend_texts).values():
            (_, code), *cells = row.items()
            if any(_LEGEND_HEADING.fullmatch(normalize_heading(text)) for _, text in cells):
                notations = {column: infer_notation(text) for column, text in cells}
            else:
                definitions.append((code, [(text, notations.get(column, Notation())) for column, text in cells]))
        legend = {}
        for code, meanings in definitions:
            parts = [_parse_prose(text, notation) for text, notation in meanings]
            criteria = Criteria._make(
                next((v for v in values if v is not None), None) for values in zip(*parts, Criteria(), strict=True)
            )
            if code.isdigit() and criteria.priority and criteria[:2] == (None, None) and 0 < int(code) < 10:
                criteria = Criteria(priority=int(code))  # `2 = High` ranks below `1 = Critical`
            if criteria != Criteria() and not _is_self_explanatory(code):
                legend[code.casefold()] = criteria
        return legend

    def read_entries(
        self, is_known: Callable[[Heading], bool], legend: dict[str, Criteria], numbers: NumberMeaning | None
    ) -> list[MatrixEntry] | None:
        """Return the sheet's tests, or None if it has no matrix. `is_known` tests for a set or a model."""
        rows = _split_rows(self._texts)
        corner = _find_corner(rows, cache(lambda text: is_known((text,))))
        for line, row in list(rows.items())[:_MAX_HEADER_ROWS]:
            if columns := _find_list_columns(row, is_grid_header=bool(corner and corner[0] == line)):
                return list(self._iter_list_entries(rows, line, columns, legend, numbers))
        return list(self._iter_grid_entries(rows, *corner, legend, numbers)) if corner else None

    def _iter_list_entries(
        self,
        rows: dict[int, dict[int, str]],
        header_line: int,
        columns: dict[str, int],
        legend: dict[str, Criteria],
        numbers: NumberMeaning | None,
    ) -> Iterator[MatrixEntry]:
        header = rows[header_line]
        unit = numbers if numbers not in ("priority", "test_number") else None
        notations = {
            "type": Notation(),
            "tolerance": infer_notation(f"tolerance {header.get(columns.get('tolerance', -1))}", unit),
            "priority": Notation(number_fields=("priority",), has_priority_letters=True),
        }
        for line, row in rows.items():
            a, b = row.get(columns["a"]), row.get(columns["b"])
            stated = {name: row[columns[name]] for name in notations if columns.get(name) in row}
            if line <= header_line or row == header or not (b or stated):
                continue
            location = self._locate(line, columns["a"])
            if not (a and b):
                raise NwdError("INVALID_FILE", f"Row {line} of {self._grid.source} lacks a side.", "Fill in both.")
            tests = [Criteria(type=notations["tolerance"].type)]
            for name, text in stated.items():
                if not is_empty_mark(text):
                    parts = self._parse_cell(line, columns[name], notations[name], legend)
                    tests = [_overlay_criteria(test, part) for test in tests for part in parts]
            name = row.get(columns.get("name", -1), "")
            yield from (MatrixEntry(location, (a,), (b,), test, name if len(tests) == 1 else "") for test in tests)

    def _iter_grid_entries(
        self,
        rows: dict[int, dict[int, str]],
        header_line: int,
        label_column: int,
        legend: dict[str, Criteria],
        numbers: NumberMeaning | None,
    ) -> Iterator[MatrixEntry]:
        header = {column: text for column, text in rows[header_line].items() if column > label_column}
        header = {c: text for c, text in header.items() if not _REMARK_HEADING.fullmatch(normalize_heading(text))}
        body = {line: row for line, row in rows.items() if line > header_line and row != rows[header_line]}
        row_headings = _read_row_headings(body, label_column)
        column_headings = _read_column_headings(rows, header_line, header, list(row_headings.values()))
        cells = self._find_filled_cells(body, rows[header_line], header, row_headings)
        notation = self._infer_grid_notation((header_line, label_column), body, legend, numbers)
        texts = (self._texts[line, column] for (line, _), column in cells.items())
        notation = notation._replace(has_priority_letters=any(map(_PRIORITY_LETTER.search, texts)))
        entries = []
        for (line, column), source_column in cells.items():
            raise_if_cancelled()
            location = self._locate(line, column)
            if line not in row_headings:
                raise NwdError("INVALID_FILE", f"{location} is in a row without a heading.", "Add the heading.")
            tests = self._parse_cell(line, source_column, notation, legend)
            entries += [MatrixEntry(location, row_headings[line], column_headings[column], test) for test in tests]
        # Where cells state criteria, a mere cross on the diagonal strikes the pair out.
        has_criteria = any(entry.criteria != Criteria() for entry in entries)
        for entry in entries:
            if not (has_criteria and entry.criteria == Criteria() and entry.a == entry.b):
                yield entry._replace(criteria=_overlay_criteria(Criteria(type=notation.type), entry.criteria))

    def _find_filled_cells(
        self,
        body: dict[int, dict[int, str]],
        header_row: dict[int, str],
        header: dict[int, str],
        row_headings: dict[int, Heading],
    ) -> dict[tuple[int, int], int]:
        """Map each cell that defines a test to the column that holds its text, which differs in a merged range."""
        cells: dict[tuple[int, int], int] = {}
        for line, row in body.items():
            if _is_remark(row_headings.get(line)):
                continue
            for column, cell in enumerate(self._grid.rows[line]):
                text = row.get(column, "")
                if cell is MERGED_CELL and column in header and (line, column - 1) in cells:
                    cells[line, column] = cells[line, column - 1]
                elif is_empty_mark(text) or ("=" in text and line not in row_headings):
                    continue
                elif column in header:
                    cells[line, column] = column
                elif column > min(header, default=column) and column not in header_row and _is_criteria(text):
                    message = f"{self._locate(line, column)} is in a column without a heading."
                    raise NwdError("INVALID_FILE", message, "Add the heading.")
        return cells

    def _infer_grid_notation(
        self,
        corner: tuple[int, int],
        body: dict[int, dict[int, str]],
        legend: dict[str, Criteria],
        numbers: NumberMeaning | None,
    ) -> Notation:
        """Read the sheet's name, its titles, and the notes below the grid. Only the first two can state a type."""
        titles = [text for address, text in self._texts.items() if address <= corner and "=" not in text]
        notes = [text for row in body.values() if len(row) == 1 for text in row.values() if " " in text]
        # Where numbers are codes, one that the legend lacks is an error and not a tolerance.
        legend_texts = () if any(map(str.isdigit, legend)) else self._legend_texts.values()
        notation = infer_notation(" ".join([self._grid.sheet_name, *titles, *notes, *legend_texts]), numbers)
        return notation._replace(type=infer_notation(" ".join([self._grid.sheet_name, *titles[:1]])).type)

    def _parse_cell(self, line: int, column: int, notation: Notation, legend: dict[str, Criteria]) -> list[Criteria]:
        text, cell = self._texts[line, column], self._grid.rows[line][column]
        try:
            if isinstance(cell, UnreadableCell):
                raise CellError("has no usable value")
            if len(text) > _MAX_CELL_LENGTH:
                raise CellError(f"is longer than {_MAX_CELL_LENGTH} characters")
            return parse_cell(text, notation, legend)
        except CellError as error:
            raise NwdError(
                "INVALID_FILE", f"{self._locate(line, column)}, {text[:60]!r}, {error}.", _NUMBER_HINT
            ) from None

    def _locate(self, line: int, column: int) -> str:
        from openpyxl.utils import get_column_letter

        return f"Cell {get_column_letter(min(column + 1, 16_384))}{line} of {self._grid.source}"


def _to_text(cell: Cell) -> str:
    if isinstance(cell, UnreadableCell):
        return "" if cell is MERGED_CELL else cell.reason
    return " ".join(get_displayed_text(cell).split())


def _split_rows(texts: _Texts) -> dict[int, dict[int, str]]:
    rows: dict[int, dict[int, str]] = {}
    for (line, column), text in sorted(texts.items()):
        rows.setdefault(line, {})[column] = text
    return rows


def _overlay_criteria(base: Criteria, stated: Criteria) -> Criteria:
    return Criteria._make(old if new is None else new for old, new in zip(base, stated, strict=True))


def _parse_prose(text: str, notation: Notation) -> Criteria:
    try:
        return parse_cell(text[:_MAX_CELL_LENGTH], notation, {}, is_prose=True)[0]
    except CellError:
        return Criteria()


def _is_self_explanatory(code: str) -> bool:
    """Return whether `code` needs no legend, whose prose about `Hard` could otherwise add to its meaning."""
    return _parse_prose(code, Notation()).type is not None


def _is_remark(heading: Heading | None) -> bool:
    return bool(heading and _REMARK_HEADING.fullmatch(normalize_heading(heading[-1])))


def _is_legend_title(texts: _Texts, address: tuple[int, int], text: str) -> bool:
    """Exclude a heading such as Notes, which has another heading to its left."""
    return len(text) < 2000 and bool(_LEGEND_TITLE.fullmatch(text)) and (address[0], address[1] - 1) not in texts


def _select_legend(texts: _Texts, corner: tuple[int, int]) -> _Texts:
    """Return the cells below and right of the title at `corner`, down to the first gap after the first entry."""
    selected: _Texts = {}
    rows = _split_rows({a: text for a, text in texts.items() if a[0] >= corner[0] and a[1] >= corner[1]})
    previous_line, is_one_line = corner[0], ":" in texts.get(corner, "").rstrip(": ")
    for index, (line, row) in enumerate(rows.items()):
        is_after_gap = line > previous_line + 1 and (index > 1)
        if corner != (0, 0) and line > corner[0] and (is_after_gap or is_one_line):
            break
        selected |= {(line, column): text for column, text in row.items()}
        previous_line = line
    return selected


def _find_list_columns(row: dict[int, str], *, is_grid_header: bool) -> dict[str, int] | None:
    columns: dict[str, int] = {}
    for column, heading in ((column, normalize_heading(text)) for column, text in row.items()):
        if side := _SIDE_HEADING.fullmatch(heading):
            columns.setdefault("a" if side[1] in "a1" else "b", column)
        elif name := next((name for name, pattern in _LIST_HEADINGS.items() if pattern.fullmatch(heading)), None):
            columns.setdefault(name, column)
    if not {"a", "b"} <= columns.keys():
        return None
    # A grid's columns may be lettered or numbered.
    is_explicit = len(row[columns["a"]]) > 1 and not is_grid_header
    return columns if is_explicit or any(columns.get(name, -1) > columns["b"] for name in _LIST_HEADINGS) else None


def _find_corner(rows: dict[int, dict[int, str]], is_known: Callable[[str], bool]) -> tuple[int, int] | None:
    """Return the header row and the label column with most headings that are known, or are on both edges."""
    header_lines = list(rows)[:_MAX_HEADER_ROWS]
    scores: dict[tuple[int, int], tuple[int, int]] = {}
    for column in sorted({column for row in rows.values() for column in row})[:_MAX_HEADER_COLUMNS]:
        raise_if_cancelled()
        labels = [(line, row[column]) for line, row in rows.items() if column in row and not _is_criteria(row[column])]
        for line in header_lines:
            across = Counter(text for index, text in rows[line].items() if index > column and not _is_criteria(text))
            down = Counter(text for index, text in labels if index > line) if across else Counter[str]()
            shared = set(map(normalize_heading, across)) & set(map(normalize_heading, down))
            count_headings = partial(_count_headings, shared, is_known)
            if min(counts := (count_headings(across), count_headings(down))) and sum(counts) > 1:
                scores[line, column] = sum(counts), line + column
    return max(scores, key=scores.__getitem__, default=None)


def _count_headings(shared: set[str], is_known: Callable[[str], bool], texts: Counter[str]) -> int:
    return sum(normalize_heading(text) in shared or is_known(text) for text in texts)


@lru_cache(maxsize=4096)
def _is_criteria(text: str) -> bool:
    if len(text) > _MAX_CELL_LENGTH or is_empty_mark(text):
        return True
    try:
        criteria = parse_cell(text, Notation(), {})
    except CellError:
        return False
    return len(text) > 1 or criteria == [Criteria()] or text in "Hh"


def _read_row_headings(body: dict[int, dict[int, str]], label_column: int) -> dict[int, Heading]:
    """Qualify each label with its group, which stands to the left of the group's first row."""
    headings: dict[int, Heading] = {}
    group = ""
    for line, row in body.items():
        group = row.get(label_column - 1, group)
        if label := row.get(label_column):
            headings[line] = (f"{group} {label}", label) if group else (label,)
    return headings


def _read_column_headings(
    rows: dict[int, dict[int, str]], header_line: int, header: dict[int, str], row_headings: Sequence[Heading]
) -> dict[int, Heading]:
    """Use the heading of the row with the same label, or else qualify the label with the group above it."""
    headings: dict[int, Heading] = {}
    group, above = "", rows.get(header_line - 1, {})
    for column, label in header.items():
        group = above.get(column, group)
        namesakes = [heading for heading in row_headings if normalize_heading(heading[-1]) == normalize_heading(label)]
        qualified = (f"{group} {label}", label) if group else (label,)
        headings[column] = namesakes[0] if len(namesakes) == 1 else qualified
    return headings
