"""A naive reference implementation of filters, and edge-case values to test it on."""

import fnmatch
import re

from hypothesis import strategies as st

from nwd_host.contract.bulk_reads import TypedValue

TEXTS = [
    *("Door", "door 12", "DOOR-120", "Tür", "TÜR", "Tur", "Straße", "STRASSE", "ﬁre", "Fire", "İç", "K9", "k9"),
    *("Стена", "СТЕНА 200", "ΟΔΟΣ", "οδος", "墙体", "a*b", "a?b", "axb", "[ab]", "50%", "a\\b", "it's", "", " "),
    *("12", "12.0", "012", "120", "-3.5", "true"),
]
NUMBERS = [12, 120, 0, -3.5, 0.25, 1234567, 1234568]
TEXT_OPERATORS = ["equals", "not_equals", "contains", "not_contains", "starts_with", "ends_with", "wildcard"]

scalars = st.one_of(
    st.sampled_from(TEXTS),
    st.builds(TypedValue, st.sampled_from(["number", "m"]), st.sampled_from(NUMBERS)),
    st.builds(TypedValue, st.just("boolean"), st.booleans()),
)
values = st.one_of(
    st.none(), scalars, st.lists(scalars, min_size=2, max_size=3).map(lambda v: TypedValue("list", tuple(v)))
)


@st.composite
def text_operands(draw):
    text = draw(st.sampled_from(TEXTS))
    start, end = sorted(draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    part = draw(st.sampled_from([text, text[start:end], text[:start] + "*", "?" + text[1:], f"*{text[start:end]}*"]))
    return draw(st.sampled_from([str, str.upper, str.lower]))(part)


filter_arguments = st.one_of(
    st.fixed_dictionaries(
        {"operator": st.sampled_from(TEXT_OPERATORS), "value": text_operands(), "case_sensitive": st.booleans()}
    ),
    st.fixed_dictionaries(
        {
            "operator": st.sampled_from(["equals", "not_equals", "gt", "gte", "lt", "lte"]),
            "value": st.sampled_from(NUMBERS),
        }
    ),
    st.fixed_dictionaries({"operator": st.just("in"), "value": st.lists(text_operands() | st.sampled_from(NUMBERS))}),
    st.fixed_dictionaries({"operator": st.sampled_from(["exists", "missing", "blank"])}),
)


def evaluate_filter(item_filter, value):
    operator = item_filter["operator"]
    if value is None or operator == "missing":
        return value is None and operator == "missing"
    members = value.data if isinstance(value, TypedValue) and value.kind == "list" else [value]
    if operator in ("exists", "blank"):
        return operator == "exists" or all(isinstance(member, str) and not member.strip() for member in members)
    operands = item_filter["value"] if operator == "in" else [item_filter["value"]]
    base_operator = "equals" if operator == "in" else operator.removeprefix("not_")
    fold = str if item_filter.get("case_sensitive") else str.casefold
    is_match = any(_evaluate_member(base_operator, member, operand, fold) for member in members for operand in operands)
    return is_match != operator.startswith("not_")


def _parse_number(value):
    if isinstance(value, str):
        return float(value) if re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", value) else None
    return None if isinstance(value, bool) else value


def _evaluate_member(operator, member, operand, fold):
    data = member if isinstance(member, str) else member.data
    number, operand_number = _parse_number(data), _parse_number(operand)
    if operator in ("gt", "gte", "lt", "lte"):
        return (
            number is not None
            and {
                "gt": number > operand_number,
                "gte": number >= operand_number,
                "lt": number < operand_number,
                "lte": number <= operand_number,
            }[operator]
        )
    if operator == "equals" and isinstance(data, bool):
        return str(operand).lower() in (("true", "yes", "1") if data else ("false", "no", "0"))
    if operator == "equals" and not (isinstance(data, str) and isinstance(operand, str)):
        return number is not None and number == operand_number
    text, operand = fold(data if isinstance(data, str) else str(data).lower()), fold(operand)
    return {
        "equals": text == operand,
        "contains": operand in text,
        "starts_with": text.startswith(operand),
        "ends_with": text.endswith(operand),
        "wildcard": fnmatch.fnmatchcase(text, operand.replace("[", "[[]")),
    }[operator]
