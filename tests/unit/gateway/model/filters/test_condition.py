import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nwd_gateway.model.filters.arguments import Filter
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.filters.prefilter import extract_required_fragment
from nwd_gateway.model.index.column import Column
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import TypedValue
from nwd_host.contract.units import parse_quantity
from tests.support import reference_filters

FOLD_TO_ASCII = [c for c in map(chr, range(128, sys.maxunicode)) if any(map(str.isascii, c.casefold()))]


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(reference_filters.filter_arguments, st.lists(reference_filters.values, max_size=12), st.integers(0, 11))
def test_the_engine_agrees_with_a_naive_evaluator(item_filter, values, skipped_count):
    column = Column.from_values(values).take(slice(skipped_count, None))
    expected = [reference_filters.evaluate_filter(item_filter, value) for value in values[skipped_count:]]
    assert Condition(Filter(**item_filter)).test_column(column).tolist() == expected


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(st.text(st.sampled_from([*FOLD_TO_ASCII, *"aAfhijkKlnsStwyBd1 é"]), max_size=8), st.data())
def test_the_fragment_for_the_native_search_is_in_every_text_that_matches(text, data):
    folded = text.casefold()
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(folded))] * 2)))
    ascii_lower = "".join(c.lower() if c.isascii() else c for c in text)
    assert (extract_required_fragment(folded[start:end]) or "") in ascii_lower


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        ("50 mm", 0.05, "m"),
        ("2ft", 0.6096, "m"),
        ("6' 2\"", 1.8796, "m"),
        ("12,5 m²", 12.5, "m2"),
        ("0,250 Metres", 0.25, "m"),
        ("1.5 t", 1500, "kg"),
        ("1e-3", 0.001, None),
    ],
)
def test_numbers_are_read_with_their_units(text, number, unit):
    assert parse_quantity(text) == (pytest.approx(number), unit)


@pytest.mark.parametrize("text", ["1,234", "EI30", "2 x 4", "nan", "1e999", ""])
def test_ambiguous_text_is_not_a_number(text):
    assert parse_quantity(text) is None


def test_a_length_is_not_compared_with_an_area_or_a_number_of_unknown_unit():
    for value in (TypedValue("m2", 3.0), TypedValue("number", 300)):
        with pytest.raises(NwdError, match="cannot be compared"):
            Condition(Filter(operator="gt", value="50 mm")).describe_comparison(Column.from_values([value]))


def test_dates_compare_by_day():
    column = Column.from_values([TypedValue("date", "2027-03-01T09:30:00Z"), "2027-02-28", "soon"])
    assert Condition(Filter(operator="gte", value="2027-03-01")).test_column(column).tolist() == [True, False, False]
    assert Condition(Filter(operator="equals", value="2027-03-01")).test_column(column).tolist() == [True, False, False]


def test_many_wildcards_do_not_backtrack_exponentially():
    assert not Condition(Filter(operator="wildcard", value="*a" * 40 + "*b")).test_value("a" * 5000)


@pytest.mark.parametrize(
    ("bounds", "operand", "expected"),
    [
        ((0.1, 0.2, None), "150 mm", True),
        ((0.1, 0.2, None), "0.15", True),
        ((0.1, 0.2, None), "200 mm", True),
        ((0.1, 0.2, None), "201 mm", False),
        ((0.1, 0.2, None), 0.05, False),
        ((0.1, 0.2, None), "0.15 kg", False),
        ((0.1, 0.2, None), "wide", False),
        ((0.1, None, None), 7, True),
        ((None, 0.2, None), 7, False),
        ((None, None, 0.15), 0.15, True),
        ((None, None, 0.15), 0.16, False),
    ],
)
def test_a_range_equals_every_number_within_its_bounds(bounds, operand, expected):
    column = Column.from_values(
        [TypedValue("range", tuple("" if bound is None else TypedValue("m", bound) for bound in bounds))]
    )
    for operator, is_match in (("equals", expected), ("in", expected), ("not_equals", not expected)):
        assert Condition(Filter(operator=operator, value=operand)).test_column(column).tolist() == [is_match]
