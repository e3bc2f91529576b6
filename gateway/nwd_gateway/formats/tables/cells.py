"""Parsing of numbers and booleans in table cells. The whole column determines the decimal mark."""

import math
import re
from collections.abc import Sequence

from nwd_gateway.formats.tables.cell_types import Cell
from nwd_gateway.formats.tables.reader import get_cell_text
from nwd_host.common.errors import NwdError

_NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]{1,3})?")
_GROUPED_NUMBER = r"[+-]?[1-9][0-9]{{0,2}}(?:\{0}[0-9]{{3}})+(?:\{1}[0-9]*)?|[+-]?[0-9]*(?:\{1}[0-9]*)?(?:[eE].*)?"
_DIGIT_GROUP_SEPARATOR = re.compile(r"(?<=[0-9])[\s'’](?=[0-9]{3}(?![0-9]))")
_BOOLEAN_WORDS = (
    "1/0 y/n true/false yes/no ja/nein wahr/falsch oui/non vrai/faux sí/no si/no sì/no verdadero/falso vero/falso "
    "sim/não verdadeiro/falso waar/onwaar ja/nee ja/nej ja/nei kyllä/ei tak/nie prawda/fałsz ano/ne igen/nem "
    "evet/hayır да/нет истина/ложь 是/否 はい/いいえ 예/아니요"
)
_BOOLEANS = {word: not index for pair in _BOOLEAN_WORDS.split() for index, word in enumerate(pair.split("/"))}


def parse_boolean(cell: Cell) -> bool | None:
    """Return the boolean that `cell` spells, in a language of Excel or Microsoft Project; None for any other cell."""
    return _BOOLEANS.get(get_cell_text(cell).lower())


def parse_numbers(
    cells: Sequence[Cell], lines: Sequence[int], source: str, *, prefer_point: bool = False
) -> list[float | None]:
    """Parse a column's `cells`, with a decimal point or comma and any grouping. A non-numeric cell gives None.

    `lines` and `source` locate a cell in errors. `prefer_point` selects the point if the decimal mark is ambiguous.
    """
    texts = [
        _DIGIT_GROUP_SEPARATOR.sub("", cell.strip()).replace("−", "-") if isinstance(cell, str) else ""
        for cell in cells
    ]
    candidates = [(text, line) for text, line in zip(texts, lines, strict=True) if _NUMBER.fullmatch(text)]
    patterns = {mark: re.compile(_GROUPED_NUMBER.format(group, mark)) for mark, group in (".,", ",.")}
    candidates = [
        (text, line) for text, line in candidates if any(pattern.fullmatch(text) for pattern in patterns.values())
    ]
    marks = [mark for mark, pattern in patterns.items() if all(pattern.fullmatch(text) for text, _ in candidates)]
    ambiguous = next(((text, line) for text, line in candidates if "," in text or "." in text), None)
    if ambiguous and len(marks) != 1 and not (marks and prefer_point):
        text, line = ambiguous
        problem = "may mark thousands or decimals" if marks else "is inconsistent with the column's other numbers"
        message = f"Line {line} of {source} has {text!r}, whose separator {problem}."
        raise NwdError("INVALID_FILE", message, "Save the table as XLSX, or use one number format.")
    translation = str.maketrans({",": ".", ".": None} if marks == [","] else {",": None})
    numbers = {text: number for text, _ in candidates if math.isfinite(number := float(text.translate(translation)))}
    return [
        cell.real if isinstance(cell, int | float) and not isinstance(cell, bool) else numbers.get(text)
        for cell, text in zip(cells, texts, strict=True)
    ]
