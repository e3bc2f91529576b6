"""The wire form of a buildingSMART IDS specification, and the semantics of its constraints."""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Message, Read

_TOLERANCE = 1e-6  # defined by IDS, both relative and absolute
_CONVERSION_ERROR = 1e-14  # bounds have no tolerance, but a unit conversion must not cross one
_PATTERN_TIMEOUT_S = 1.0


class Constraint(Message):
    """A simple value (`one_of` alone) or an XML Schema restriction. Measures are in SI units."""

    one_of: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    bounds: dict[str, float] = {}  # noqa: RUF012 - pydantic copies defaults
    """By XML Schema's name: minInclusive, maxLength and so on."""

    @property
    def simple_value(self) -> str | None:
        return self.one_of[0] if len(self.one_of) == 1 and not self.patterns and not self.bounds else None

    def accepts(self, value: object) -> bool:
        """Return whether `value` satisfies the enumeration, one of the patterns and every bound."""
        if not isinstance(value, str | int | float):
            return False
        if self.one_of and not any(_is_equal(text, value) for text in self.one_of):
            return False
        if self.patterns and not (
            isinstance(value, str) and any(_matches_pattern(pattern, value) for pattern in self.patterns)
        ):
            return False
        return all(_is_within_bound(name, bound, value) for name, bound in self.bounds.items())

    def __str__(self) -> str:
        bounds = (f"{name} {bound:g}" for name, bound in self.bounds.items())
        return " or ".join((*self.one_of, *self.patterns)) + ", ".join(bounds)


class Facet(Message):
    kind: Literal["entity", "attribute", "classification", "property", "material", "partOf"]
    parameters: dict[str, Constraint]
    """By IDS parameter name: name, predefinedType, propertySet, baseName, system, value."""
    cardinality: Literal["required", "optional", "prohibited"] = "required"
    data_type: str | None = None
    relation: str | None = None

    @property
    def prohibits_existence(self) -> bool:
        """Whether the attribute or property that the facet names must not exist at all, even if empty."""
        is_bare = "value" not in self.parameters and not self.data_type
        return self.cardinality == "prohibited" and self.kind in ("attribute", "property") and is_bare

    def __str__(self) -> str:
        names = "::".join(str(constraint) for name, constraint in self.parameters.items() if name != "value")
        value = f"= {self.parameters['value']}" if "value" in self.parameters else ""
        return " ".join(filter(None, (self.kind, names, value)))[:200]


class Specification(Message):
    name: str
    usage: Literal["required", "optional", "prohibited"]
    applicability: list[Facet]
    requirements: list[Facet]


class Finding(NamedTuple):
    """An entity that failed or could not be checked."""

    key: Key
    """Empty for an entity outside the tree, such as a type or a material."""
    guid: str
    ifc_class: str
    name: str
    reasons: list[str]


class Verdicts(Message):
    passed: int
    failed: list[Finding]
    not_checkable: list[Finding]


class CheckSpecification(Read[Verdicts]):
    """Check the IFC data of one model. IFC host only."""

    model: int
    specification: Specification


def get_comparable_value(value: Value) -> object:
    """Return `value` as a `Constraint` compares it: without its kind, and an angle in radians."""
    if isinstance(value, str):
        return value
    return math.radians(value.data) if value.kind == "deg" and isinstance(value.data, int | float) else value.data


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Any:
    """Compile the XML Schema regular expression `pattern`. Raise ValueError if it is invalid."""
    import regex
    from elementpath.regex import RegexError, translate_pattern

    try:
        return regex.compile(translate_pattern(pattern, back_references=False, lazy_quantifiers=False, anchors=False))
    except (RegexError, regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None


def _matches_pattern(pattern: str, text: str) -> bool:
    try:
        return compile_pattern(pattern).fullmatch(text, timeout=_PATTERN_TIMEOUT_S) is not None
    except TimeoutError:
        message = f"The IDS pattern {pattern[:80]!r} takes more than {_PATTERN_TIMEOUT_S:g} s on one value."
        raise NwdError("INVALID_FILE", message, "Simplify the pattern.") from None


def _parse_number(value: str | float) -> float:
    try:
        return float(value)
    except ValueError:
        return float("nan")


def _is_equal(text: str, value: str | float) -> bool:
    if isinstance(value, str):
        return value == text
    if isinstance(value, bool):
        return text in (("true", "1") if value else ("false", "0"))
    expected = _parse_number(text)
    # The tolerance range is inclusive, and decimal values reach its bounds only to within rounding error.
    tolerance = (
        0 if isinstance(value, int) else (abs(expected) + 1) * _TOLERANCE + 4 * math.ulp(max(abs(expected), 1e-6))
    )
    return abs(value - expected) <= tolerance


def _is_within_bound(name: str, bound: float, value: str | float) -> bool:
    size = len(str(value)) if name.endswith("ength") else _parse_number(value)
    if isinstance(value, float) and math.isclose(size, bound, rel_tol=_CONVERSION_ERROR):
        size = bound
    if name.endswith("Exclusive"):
        return size > bound if name.startswith("min") else size < bound
    return size >= bound if name.startswith("min") else size <= bound if name.startswith("max") else size == bound
