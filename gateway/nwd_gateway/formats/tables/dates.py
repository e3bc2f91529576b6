"""The date reader of every table. All of a table's dates together determine the order of day, month and year."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, get_args

from nwd_gateway.formats.tables.cell_types import Cell, UnreadableCell
from nwd_gateway.formats.tables.reader import get_cell_text
from nwd_host.common.errors import NwdError

DayOrder = Literal["dmy", "mdy", "ymd"]
DateOrder = Annotated[DayOrder | None, "Only if the dates are ambiguous"]

_ORDERS: tuple[DayOrder, ...] = get_args(DayOrder)
_NUMERIC_DATES = (
    re.compile(r"(?:[^\W\d]+\.?,?\s+)?(\d{1,4}) ?([-/.年]) ?(\d{1,2}) ?[-/.月] ?(\d{1,4})(?![\d:])[.日]?(.*)"),
    re.compile(r"(\d{1,4})(\s)\s*(\d{1,2})\s+(\d{1,4})(?![\d:])(.*)"),
    re.compile(r"((?:19|20)?\d\d)()(\d\d)(\d\d)(T.*|\s.*|)$"),
)
"""The groups are: number, separator, number, number, time of day."""
_NAMED_MONTH_DATE = re.compile(r"(?:[^\W\d]+\.?,?\s+)?(\d\d?)[-/. ]*([^\W\d_]+)[-/., ]*(\d\d?)(?![\d:])(.*)")
"""`14-Jan-27`, in which either number may be the year. The groups are: number, month, number, time of day."""
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAYS = range(20_000, 80_000)  # 1954 to 2119
_PLAUSIBLE_SPAN = timedelta(days=3653)


class _NumericDate(NamedTuple):
    text: str
    line: int
    candidates: dict[DayOrder, date]
    """The date under each order in which it exists."""
    time_text: str
    is_dotted: bool


def parse_dates(
    cells: Sequence[Cell], lines: Sequence[int], source: str, order: DayOrder | None = None
) -> list[datetime | UnreadableCell | None]:
    """Parse all date `cells` of the table `source` at once; `lines` locates each. `order` is the tool's date_order.

    A cell that holds no date is returned as Unreadable. An ambiguous or inconsistent order raises NwdError.
    """
    first_lines: dict[Cell, int] = {}
    for cell, line in zip(cells, lines, strict=True):
        first_lines.setdefault(cell, line)
    numeric = {
        cell: match
        for cell, line in first_lines.items()
        if isinstance(cell, str) and (match := _match_numeric_date(cell, line))
    }
    resolved = _resolve_order([match for match in numeric.values() if match.candidates], source, order)
    named = {
        cell: match
        for cell, line in first_lines.items()
        if isinstance(cell, str) and cell not in numeric and (match := _match_named_month_date(cell, line))
    }
    named_order = _resolve_named_month_order([match for match in named.values() if match.candidates], source, order)
    parsed: dict[Cell, datetime | UnreadableCell | None] = {}
    for cell in first_lines:
        if cell is None or isinstance(cell, datetime | UnreadableCell):
            parsed[cell] = cell
            continue
        text = get_cell_text(cell)
        if (match := numeric.get(str(cell)) or named.get(str(cell)) or _match_numeric_date(text, 0)) is None:
            timestamp = _parse_serial(text) or _parse_named_month(text, year_first=order == "ymd")
        else:
            day = match.candidates.get(named_order if cell in named else resolved)
            timestamp = _parse_complete(f"{day}{match.time_text}") if day else None
        parsed[cell] = timestamp or UnreadableCell(f"{text[:60]!r}, which is not a complete date,")
    return [parsed[cell] for cell in cells]


def _match_numeric_date(text: str, line: int) -> _NumericDate | None:
    match = next(filter(None, (pattern.match(text[:80]) for pattern in _NUMERIC_DATES)), None)
    if match is None:
        return None
    return _NumericDate(
        text, line, _list_candidates((match[1], match[3], match[4]), _ORDERS), match[5], match[2] == "."
    )


def _match_named_month_date(text: str, line: int) -> _NumericDate | None:
    match = _NAMED_MONTH_DATE.match(text[:80])
    if match is None or (month := _get_month_number(match[2])) is None:
        return None
    return _NumericDate(text, line, _list_candidates((match[1], str(month), match[3]), ("dmy", "ymd")), match[4], False)


@lru_cache(maxsize=256)
def _get_month_number(word: str) -> int | None:
    from dateutil import parser

    return parser.parserinfo().month(word)


def _list_candidates(numbers: Sequence[str], orders: Sequence[DayOrder]) -> dict[DayOrder, date]:
    candidates = {}
    for order in orders:
        parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
        if len(parts["y"]) in (2, 4) and len(parts["d"]) <= 2:
            year = int(parts["y"]) + (0 if len(parts["y"]) == 4 else 1900 if int(parts["y"]) >= 69 else 2000)
            with suppress(ValueError):
                candidates[order] = date(year, int(parts["m"]), int(parts["d"]))
    return candidates


def _resolve_named_month_order(dates: Sequence[_NumericDate], source: str, requested: DayOrder | None) -> DayOrder:
    """Return dmy, which P6 and Excel write, unless ymd puts `dates` nearer to today; then apply the numeric rules."""
    if requested:
        return _resolve_order(dates, source, "ymd" if requested == "ymd" else "dmy")
    today = date.today()

    def get_max_distance(order: DayOrder) -> timedelta:
        return max((abs(entry.candidates.get(order, date.max) - today) for entry in dates), default=timedelta())

    if all("dmy" in entry.candidates for entry in dates) and get_max_distance("dmy") <= get_max_distance("ymd"):
        return "dmy"
    return _resolve_order(dates, source, None)


def _resolve_order(dates: Sequence[_NumericDate], source: str, requested: DayOrder | None) -> DayOrder:
    orders = [requested] if requested else list(_ORDERS)
    narrowed_by = ""
    for entry in dates:
        remaining = [order for order in orders if order in entry.candidates]
        if not remaining and requested:
            message = f"Line {entry.line} of {source} has {entry.text!r}, which is not a date in the order {requested}."
            raise NwdError("INVALID_FILE", message, "Change date_order, or correct the date.")
        if not remaining:
            message = f"{source} mixes date orders: {narrowed_by!r} and, on line {entry.line}, {entry.text!r}."
            raise NwdError("INVALID_FILE", message, "Write them as 2027-03-31.")
        if remaining != orders:
            orders, narrowed_by = remaining, entry.text
    ambiguous = [entry for entry in dates if len({entry.candidates[order] for order in orders}) > 1]
    # No locale writes the month first with dots.
    if "dmy" in orders and any(entry.is_dotted for entry in ambiguous):
        orders = [order for order in orders if order != "mdy"]

    def has_plausible_span(order: DayOrder) -> bool:
        days = [entry.candidates[order] for entry in ambiguous]
        return not days or max(days) - min(days) <= _PLAUSIBLE_SPAN

    # Days read as two-digit years scatter the dates over decades.
    orders = list(filter(has_plausible_span, orders)) or orders
    for entry in ambiguous:
        interpretations = {order: entry.candidates[order] for order in orders}
        if len(set(interpretations.values())) > 1:
            choices = " or ".join(f"{day} (date_order={order})" for order, day in interpretations.items())
            message = f"Line {entry.line} of {source} has the ambiguous date {entry.text!r}: {choices}."
            raise NwdError("INVALID_ARGUMENT", message, "Pass date_order.")
    return orders[0]


def _parse_serial(text: str) -> datetime | None:
    if re.fullmatch(r"[0-9]{5}(?:[.,][0-9]+)?", text) and int(text[:5]) in _SERIAL_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    return None


def _parse_named_month(text: str, *, year_first: bool) -> datetime | None:
    has_month = any(map(_get_month_number, re.findall(r"[^\W\d_]+", text[:80])))
    return _parse_complete(text, year_first=year_first) if has_month else None


def _parse_complete(text: str, *, year_first: bool = False) -> datetime | None:
    from dateutil import parser

    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    with suppress(ValueError, ArithmeticError):
        # With two defaults, a part that the text omits shows as a difference.
        first, second = (
            parser.parse(text[:80], default=default, yearfirst=year_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if first == second:
            return first
    return None
