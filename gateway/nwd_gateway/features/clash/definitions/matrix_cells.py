"""The notations in which a cell of a clash matrix states a type, a tolerance and a priority."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from nwd_gateway.features.clash.definitions.matrix_arguments import NumberMeaning
from nwd_host.contract.clash import ClashType
from nwd_host.contract.units import parse_quantity

MAX_PRIORITY = 9
_MIN_EVIDENT_MILLIMETERS = 10
"""From this value, a tolerance without a unit is plausible only in millimeters."""
_TYPE_WORDS: dict[str, ClashType] = {
    **dict.fromkeys(("hard", "intersect", "intersection", "physical"), "hard"),
    **dict.fromkeys(("clearance", "clearances", "soft"), "clearance"),
    **dict.fromkeys(("duplicate", "duplicates", "duplication"), "duplicate"),
}
_TYPE_ABBREVIATIONS: dict[str, ClashType] = {
    **dict.fromkeys(("h", "hc"), "hard"),
    **dict.fromkeys(("c", "cl", "clr", "s", "sc"), "clearance"),
    **dict.fromkeys(("d", "dup"), "duplicate"),
}
_PRIORITY_WORDS = {"critical": 1, "high": 1, "major": 1, "medium": 2, "med": 2, "moderate": 2, "low": 3, "minor": 3}
_FILLER_WORDS = frozenset({"clash", "test", "tolerance", "tol", "min", "priority", "and", "type"})
_MARKS = frozenset({"x", "×", "✓", "✔", "☑", "√", "●", "•", "■", "y", "yes", "true", "required"})
_EMPTY_MARKS = re.compile(r"[\s\-–—_/\\.]*|n/?\.?a\.?|no?|none|false|not (required|tested|applicable)|☐")
_NUMBER = r"\d+(?:[.,]\d+)?|\.\d+"
_UNIT = r"mm|millimet(?:er|re)s?|cm|m|met(?:er|re)s?|in|inch(?:es)?|ft|feet"
_TOKEN = re.compile(
    rf"(?<![^\W\d])(?:priority|prio|p)\s*[:=.#]?\s*(?P<priority>\d+)(?![\d.,]*\s*(?:mm|cm)\b)"
    rf"|(?P<fraction>(?:\d+[ -])?[1-9]\d?/(?:2|4|8|16|32))\s*(?:[\"”″]|in(?:ch(?:es)?)?\b)"
    rf"|(?P<length>\d+'[ -]*(?:{_NUMBER})\"|(?:{_NUMBER})\s*(?:(?:{_UNIT})\b|[\"”″']))"
    rf"|(?P<number>{_NUMBER})"
    r"|(?P<word>[^\W\d_]+|[^\s\w,;:/|()\[\]+&=@±≥>.\-–])"
)
_STATED_UNIT = re.compile(r"(?<![\d.,] )(?<![\w.,])(mm|millimet|cm\b|inch|(?<=[(\[])(?:m|in)(?=[)\]])|met(?:er|re)s)")
_UNIT_SYMBOLS = {"millimet": "mm", "inch": "in", "meters": "m", "metres": "m"}


class CellError(ValueError):
    """A cell that cannot be interpreted. The message completes a sentence about the cell."""


class Criteria(NamedTuple):
    """What a cell states about one test. None is unstated."""

    type: ClashType | None = None
    tolerance: float | None = None
    priority: int | None = None


class Notation(NamedTuple):
    """What a title or a heading says about the cells under it."""

    unit: str | None = None
    number_fields: tuple[str, ...] = ()
    """The fields that numbers without a unit stand for, in order."""
    type: ClashType | None = None
    has_priority_letters: bool = False
    """H, M and L are high, medium and low."""


def infer_notation(caption: str, numbers: NumberMeaning | None = None) -> Notation:
    """Return the notation that the title or heading `caption` states. `numbers` overrides it."""
    caption = caption.casefold()
    types = {_TYPE_WORDS[word] for word in re.findall(r"\w+", caption) if word in _TYPE_WORDS}
    test_type = types.pop() if len(types) == 1 else None
    if numbers in ("priority", "test_number"):
        return Notation(None, (numbers,), test_type)
    if numbers:
        return Notation(numbers, ("tolerance",), test_type)
    unit = _STATED_UNIT.search(caption)
    mentions = {"tolerance": re.search("toleran", caption) or unit, "priority": re.search("priorit", caption)}
    offsets = {name: match.start() for name, match in mentions.items() if match}
    fields = tuple(sorted(offsets, key=offsets.__getitem__))
    return Notation(_UNIT_SYMBOLS.get(unit[1], unit[1]) if unit else None, fields, test_type)


def is_empty_mark(text: str) -> bool:
    """Return whether the cell `text` says that its pair is not tested."""
    return bool(_EMPTY_MARKS.fullmatch(text.strip().casefold()))


def parse_cell(
    text: str, notation: Notation, legend: Mapping[str, Criteria], *, is_prose: bool = False
) -> list[Criteria]:
    """Return the tests that the cell `text` defines in `notation`, or raise `CellError`.

    `legend` maps case-folded codes to their meaning. With `is_prose`, unknown words and abbreviations are skipped.
    """
    text = text.strip().casefold()
    if text in legend:
        return [legend[text]]
    if re.search(r"(?:^|[^\w\s\"”″')]\s*|\s)[-−]\d", text) and not is_prose:
        raise CellError("has a negative number")
    tests: list[dict[str, object]] = [{}]
    for name, value in _iter_fields(text, notation, legend, is_prose=is_prose):
        if tests[-1].get(name, value) != value:
            tests.append({})
        tests[-1][name] = value
    criteria = [Criteria(**fields) for fields in tests]  # type: ignore[arg-type]
    if len(criteria) > 1 and len({entry.type for entry in criteria} - {None}) < len(criteria):
        raise CellError("has several values for one test")
    if len(priorities := {entry.priority for entry in criteria} - {None}) == 1:
        criteria = [entry._replace(priority=next(iter(priorities))) for entry in criteria]
    return criteria


def _iter_fields(
    text: str, notation: Notation, legend: Mapping[str, Criteria], *, is_prose: bool
) -> Iterator[tuple[str, object]]:
    tokens = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in _TOKEN.finditer(text)]
    stated = {_get_field_name(kind, token, notation) for kind, token in tokens if token not in legend}
    number_count = sum(kind == "number" and token not in legend for kind, token in tokens)
    number_fields = iter(_assign_numbers(number_count, notation, stated, len(tokens)))
    for kind, token in tokens:
        if token in legend:
            yield from ((name, value) for name, value in legend[token]._asdict().items() if value is not None)
        elif kind == "priority":
            yield "priority", _parse_priority(token)
        elif kind == "fraction":
            yield "tolerance", _parse_length(f"{float(sum(map(Fraction, re.split('[ -]', token))))} in")
        elif kind == "length":
            yield "tolerance", _parse_length(token)
        elif kind == "number":
            yield from _interpret_number(token, next(number_fields, None), notation, is_prose=is_prose)
        elif token in _TYPE_WORDS:
            yield "type", _TYPE_WORDS[token]
        elif token in _PRIORITY_WORDS:
            yield "priority", _PRIORITY_WORDS[token]
        elif is_prose or token in _MARKS or token in _FILLER_WORDS:
            continue
        elif notation.has_priority_letters and token in ("h", "m", "l"):
            yield "priority", "hml".index(token) + 1
        elif token in _TYPE_ABBREVIATIONS:
            yield "type", _TYPE_ABBREVIATIONS[token]
        else:
            raise CellError(f"has {token[:30]!r}, which is no type, tolerance or priority, and is in no legend")


def _get_field_name(kind: str, token: str, notation: Notation) -> str | None:
    if kind == "priority" or token in _PRIORITY_WORDS or (notation.has_priority_letters and token in ("h", "m", "l")):
        return "priority"
    if kind in ("fraction", "length"):
        return "tolerance"
    return "type" if token in _TYPE_WORDS or token in _TYPE_ABBREVIATIONS else None


def _assign_numbers(count: int, notation: Notation, stated: set[str | None], token_count: int) -> list[str]:
    """Return the field of each of a cell's `count` numbers without a unit; fewer if that is ambiguous."""
    fields = [name for name in notation.number_fields if name not in stated]
    if count == 2 and not stated & {"tolerance", "priority"} and token_count <= 3 and "test_number" not in fields:
        return fields if len(fields) == 2 else ["tolerance", "priority"]
    if len(fields) == 1:
        return fields * count
    if "tolerance" in stated:
        return ["priority"] * count if "priority" not in stated else []
    return ["evident"] * count if stated & {"type", "priority"} or fields else []


def _interpret_number(token: str, field: str | None, notation: Notation, *, is_prose: bool) -> list[tuple[str, object]]:
    if field == "test_number":
        return []
    if field == "priority":
        return [("priority", _parse_priority(token))]
    if field == "tolerance" and notation.unit:
        return [("tolerance", _parse_length(f"{token} {notation.unit}"))]
    if field and token.isdigit() and not 0 < int(token) < _MIN_EVIDENT_MILLIMETERS:
        return [("tolerance", _parse_length(f"{token} {notation.unit or 'mm'}"))]
    if is_prose:
        return []
    raise CellError(f"has the number {token}, whose meaning the sheet does not state")


def _parse_length(text: str) -> float:
    text = re.sub("[”″]", '"', text)
    text = re.sub(r"millimet\w+", "mm", re.sub(r"\bmet\w+|(?<=\d)met\w+", "m", text))
    text = re.sub(r"^([\d.,]+)\s*(?:\"|inch\w*)$", r"\1 in", re.sub(r"^([\d.,]+)\s*(?:'|feet)$", r"\1 ft", text))
    quantity = parse_quantity(re.sub(r"^\.", "0.", text))
    if quantity is None or quantity.unit != "m":
        raise CellError(f"has {text[:30]!r}, which is no length")
    return round(quantity.number, 9)


def _parse_priority(token: str) -> int:
    if not (token.isdigit() and 1 <= int(token) <= MAX_PRIORITY):
        raise CellError(f"has the priority {token[:30]}, but priorities are from 1 to {MAX_PRIORITY}")
    return int(token)
