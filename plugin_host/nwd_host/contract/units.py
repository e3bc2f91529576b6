"""Units of measure and their conversion to SI, for IFC values, filter operands, totals and IDS alike.

Each dimension has one `kind`, the symbol of its SI unit, so two values can be added or compared exactly when their
kinds are equal. Plane angles are the one exception to SI: their kind is `deg`.
"""

import math
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

_BASE_SYMBOLS = ("kg", "m", "s", "A", "K", "mol", "cd", "rad", "sr")
_SIGNIFICANT_DIGITS = 15

GEOMETRIC_KINDS = frozenset({"m", "m2", "m3", "kg", "deg"})

METERS_PER_UNIT = {
    **{"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "km": 1000.0},
    **{"ft": 0.3048, "in": 0.0254, "yrd": 0.9144, "mi": 1609.344, "mils": 2.54e-5, "uin": 2.54e-8},
}
"""The length units of Navisworks, by their symbols in its XML."""


class Unit(NamedTuple):
    """A unit, where the SI value is `(number + offset) * factor`."""

    exponents: tuple[int, ...]
    """Of `_BASE_SYMBOLS`; empty for a unit outside SI, such as a currency."""
    factor: float = 1.0
    offset: float = 0.0
    label: str | None = None
    """The kind, where the dimension does not determine it: a currency, or torque as against energy."""

    @property
    def kind(self) -> str:
        """The `TypedValue.kind` of a value that `to_si` has converted."""
        return self.label or _format_dimension(self.exponents)

    def to_si(self, number: float) -> float:
        """Convert `number` from this unit to the unit `kind`."""
        factor = _get_conversion_factor(self) if self.exponents else 1
        return number if factor == 1 and not self.offset else _round_noise((number + self.offset) * factor)

    def from_si(self, number: float) -> float:
        """Convert `number` from the unit `kind` to this unit."""
        factor = _get_conversion_factor(self)
        if self.offset:
            return round(number / factor - self.offset, 10)
        return number if factor == 1 else _round_noise(number / factor)

    def scale(self, multiplier: float) -> Unit:
        """Return the unit that is `multiplier` times this one."""
        return self._replace(factor=self.factor * multiplier, offset=self.offset / multiplier)


class Quantity(NamedTuple):
    number: float
    unit: str | None
    """A `Unit.kind`; None for a bare number."""


UNSTATED = Unit((), label="number")
"""For a number whose unit is unknown. It is passed through unconverted."""


def multiply_units(terms: Iterable[tuple[Unit, int]]) -> Unit:
    """Return the product of (unit, exponent) `terms`. A temperature in a product is a difference, without offset."""
    exponents, factor = [0] * len(_BASE_SYMBOLS), 1.0
    for unit, power in terms:
        if not unit.exponents:
            return UNSTATED
        exponents = [total + power * exponent for total, exponent in zip(exponents, unit.exponents, strict=True)]
        factor *= unit.factor**power
    return Unit(tuple(exponents), factor)


def get_currency(name: str) -> Unit:
    """Return the unit of the currency with the ISO 4217 code or the sign `name`."""
    code = name.strip().upper()
    return Unit((), label=_CURRENCY_SIGNS.get(code, code)) if code else UNSTATED


# Each entry is `names: (multiplier, expression of earlier names)`.
_DEFINITIONS: dict[str, tuple[float, str]] = {
    "metre meter": (1, "m"),
    "mm millimetre millimeter": (METERS_PER_UNIT["mm"], "m"),
    "cm centimetre centimeter": (METERS_PER_UNIT["cm"], "m"),
    "dm": (0.1, "m"),
    "km": (METERS_PER_UNIT["km"], "m"),
    'in inch inches "': (METERS_PER_UNIT["in"], "m"),
    "ft foot feet '": (METERS_PER_UNIT["ft"], "m"),
    "yd": (METERS_PER_UNIT["yrd"], "m"),
    "ha": (1e4, "m2"),
    "l litre liter": (1e-3, "m3"),
    "g gram": (1e-3, "kg"),
    "t tonne": (1e3, "kg"),
    "lb": (0.45359237, "kg"),
    "radian": (1, "rad"),
    "deg degree °": (math.pi / 180, "rad"),
    "steradian": (1, "sr"),
    "sec second": (1, "s"),
    "min minute": (60, "s"),
    "h hr hour": (3600, "s"),
    "day": (86400, "s"),
    "ampere amp": (1, "A"),
    "mA": (1e-3, "A"),
    "kA": (1e3, "A"),
    "kelvin": (1, "K"),
    "mole": (1, "mol"),
    "candela": (1, "cd"),
    "Hz hertz becquerel": (1, "1/s"),
    "kHz": (1e3, "Hz"),
    "rpm": (1 / 60, "Hz"),
    "N newton": (1, "kg·m/s2"),
    "kN": (1e3, "N"),
    "MN": (1e6, "N"),
    "lbf": (4.4482216152605, "N"),
    "kip": (1e3, "lbf"),
    "Nm": (1, "N·m"),
    "kNm": (1e3, "N·m"),
    "Pa pascal": (1, "N/m2"),
    "hPa mbar": (1e2, "Pa"),
    "kPa": (1e3, "Pa"),
    "MPa": (1e6, "Pa"),
    "GPa": (1e9, "Pa"),
    "bar": (1e5, "Pa"),
    "psi": (1, "lbf/in2"),
    "psf": (1, "lbf/ft2"),
    "ksi": (1e3, "psi"),
    "J joule": (1, "kg·m2/s2"),
    "kJ": (1e3, "J"),
    "MJ": (1e6, "J"),
    "Wh": (3.6e3, "J"),
    "kWh": (3.6e6, "J"),
    "MWh": (3.6e9, "J"),
    "Btu": (1055.05585262, "J"),
    "W watt VA": (1, "J/s"),
    "mW": (1e-3, "W"),
    "kW kVA": (1e3, "W"),
    "MW MVA": (1e6, "W"),
    "V volt": (1, "W/A"),
    "mV": (1e-3, "V"),
    "kV": (1e3, "V"),
    "ohm Ω": (1, "V/A"),
    "coulomb": (1, "A·s"),
    "farad": (1, "A·s/V"),
    "siemens": (1, "A/V"),
    "Wb weber": (1, "V·s"),
    "tesla": (1, "Wb/m2"),
    "henry": (1, "Wb/A"),
    "gray sievert": (1, "J/kg"),
    "lm lumen": (1, "cd·sr"),
    "lx lux": (1, "lm/m2"),
    "cfm": (1, "ft3/min"),
    "fpm": (1, "ft/min"),
    "gpm": (231, "in3/min"),
}
_DERIVED_KINDS = (
    *("Hz", "N", "Pa", "J", "W", "V", "ohm", "A·s", "A·s/V", "A/V", "Wb", "Wb/m2", "Wb/A", "lm", "lx", "lm/W"),
    *("N/m", "N/m3", "N·m2", "N·m/rad", "N/rad", "Pa·s", "J/kg", "J/K", "J/(kg·K)"),
    *("W/m", "W/m2", "W/m3", "W/K", "W/(m·K)", "W/(m2·K)", "m2·K/W"),
)
_CURRENCY_SIGNS = {"€": "EUR", "£": "GBP"}
_CURRENCIES = frozenset(
    "€ £ AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD INR JPY KRW NOK NZD PLN SEK SGD USD VND".split()  # noqa: SIM905
)
_TORQUE = "N·m"
_TORQUE_EXPRESSION = re.compile(r"[kM]?N[·*.\- ]?[mc]?m|(?:lbf|kip)[·*.\- ](?:ft|in)", re.IGNORECASE)
_NOTATION = str.maketrans({"²": "2", "³": "3", "⁴": "4", "^": None, "(": None, ")": None, "*": "·", "⋅": "·", "º": "°"})
_TERM = re.compile(r"(?:(sq|cu)\.? ?)?(°[CFcf]|[^\W\d]+|['\"°]|^1$)(-?[1-9]\d?)?[·.\- ]?", re.IGNORECASE)


@cache
def _build_unit_table() -> dict[str, Unit]:
    table = {base: Unit(tuple(int(base == other) for other in _BASE_SYMBOLS)) for base in _BASE_SYMBOLS}
    table["1"] = multiply_units(())
    for names, (multiplier, expression) in _DEFINITIONS.items():
        unit = _parse_expression(expression, table)
        assert unit, f"{expression} uses a unit that is defined after it"
        table |= dict.fromkeys(names.split(), unit.scale(multiplier))
    table |= dict.fromkeys(("°C", "degC", "celsius"), table["K"]._replace(offset=273.15))
    table |= dict.fromkeys(("°F", "degF", "fahrenheit"), table["K"]._replace(factor=5 / 9, offset=459.67))
    # Letter case is ignored, except where it tells milli from mega, or newton metres from nanometres.
    return {name.lower(): unit for name, unit in table.items() if not re.match("[mM][WVNJA]|Nm", name)} | table


def _parse_expression(expression: str, table: dict[str, Unit]) -> Unit | None:
    """Parse a product of units in which every term after a slash is in the denominator: `W/m2·K`."""
    terms = []
    for part_index, part in enumerate(map(str.strip, expression.translate(_NOTATION).split("/"))):
        matches = list(_TERM.finditer(part))
        if not matches or "".join(match[0] for match in matches) != part:
            return None
        for match in matches:
            prefix, name, exponent = match.groups("")
            name = name if name in table else name.lower()
            singular = name.removesuffix("s") if len(name) > 2 else name
            if (unit := table.get(name, table.get(singular))) is None:
                return None
            power = {"sq": 2, "cu": 3}.get(prefix.lower(), int(exponent or 1))
            terms.append((unit, -power if part_index else power))
    return terms[0][0] if len(terms) == 1 and terms[0][1] == 1 else multiply_units(terms)


@lru_cache(maxsize=4096)
def parse_unit(symbol: str) -> Unit | None:
    """Return the unit written as `symbol` (`kW`, `l/s`, `W/(m²·K)`, `°C`, `EUR`), or None if it is unknown."""
    if symbol in _CURRENCIES:
        return get_currency(symbol)
    # In a denominator, `mK` is the usual spelling of metre kelvin.
    unit = _parse_expression(re.sub(r"(?<=[/(])(m|kg)K", r"\1·K", symbol), _build_unit_table())
    if unit is None or not any(unit.exponents):
        return None
    return unit._replace(label=_TORQUE) if _TORQUE_EXPRESSION.fullmatch(symbol) else unit


@cache
def _format_dimension(exponents: tuple[int, ...]) -> str:
    table = _build_unit_table()
    if exponents == table["rad"].exponents:
        return "deg"
    for kind in _DERIVED_KINDS:
        if (unit := _parse_expression(kind, table)) and unit.exponents == exponents:
            return kind

    def format_product(sign: int) -> str:
        powers = zip(_BASE_SYMBOLS, (sign * exponent for exponent in exponents), strict=True)
        return "·".join(symbol if power == 1 else f"{symbol}{power}" for symbol, power in powers if power > 0)

    numerator, denominator = format_product(1), format_product(-1)
    if not denominator:
        return numerator or "number"
    return f"{numerator or 1}/{f'({denominator})' if '·' in denominator else denominator}"


@lru_cache(maxsize=4096)
def _get_conversion_factor(unit: Unit) -> float:
    factor = math.degrees(unit.factor) if unit.kind == "deg" else unit.factor
    # 0.1 ** 3 is meant to be 0.001, but 1 / 3600 must keep every digit.
    decimal = float(f"{factor:.12g}")
    return decimal if math.isclose(decimal, factor, rel_tol=1e-15) else factor


def _round_noise(number: float) -> float:
    """Round away the binary error of a conversion, so that 700 mm is 0.7 m and not 0.7000000000000001 m."""
    return float(f"{number:.{_SIGNIFICANT_DIGITS}g}")


# A comma before exactly three digits may group thousands or mark decimals, so it is no number here.
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]+(?:\.[0-9]*|,(?![0-9]{3}(?![0-9]))[0-9]+)?|\.[0-9]+|0,[0-9]{3})(?:[eE][+-]?[0-9]{1,3})?)"
    r"(?:\s*([^\s0-9,.].{0,23})|\s+(1/.{1,22}))?"
)
_FEET_AND_INCHES = re.compile(r"""(-?)([0-9]{1,9})'\s*-?\s*([0-9]{1,2}(?:\.[0-9]+)?)"?""")
# 3A, 10K, 2N and 1S2 are marks far more often than quantities.
_MARK = re.compile(r"[0-9.]+[AKNJSH](?![A-Z/·*])", re.IGNORECASE)


def parse_quantity(text: str) -> Quantity | None:
    """Parse a number with an optional unit (`2.5`, `50 mm`, `6' 2"`, `2 kW`) into SI; return None for other text."""
    text = text.strip()
    if len(text) > 60 or _MARK.match(text):
        return None
    if imperial := _FEET_AND_INCHES.fullmatch(text):
        meters = _build_unit_table()["in"].to_si(12 * int(imperial[2]) + float(imperial[3]))
        return Quantity(-meters if imperial[1] else meters, "m")
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    number = int(match[1]) if match[1].lstrip("+-").isdigit() else float(match[1].replace(",", "."))
    symbol = match[2] or match[3]
    if symbol is None:
        return Quantity(number, None) if math.isfinite(number) else None
    unit = parse_unit(symbol)
    return Quantity(converted, unit.kind) if unit and math.isfinite(converted := unit.to_si(number)) else None
