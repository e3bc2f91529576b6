"""Parsing units and quantities, against published conversion factors."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nwd_host.contract.ranges import format_range, parse_range
from nwd_host.contract.units import Unit, parse_quantity, parse_unit


@pytest.mark.parametrize(
    ("text", "number", "kind"),
    [
        ("2 kW", 2000, "W"),
        ("2kw", 2000, "W"),
        ("2 MW", 2e6, "W"),
        ("2 mW", 0.002, "W"),
        ("50 l/s", 0.05, "m3/s"),
        ("3600 m³/h", 1, "m3/s"),
        ("1000 CFM", 0.4719474, "m3/s"),
        ("100 gpm", 0.00630902, "m3/s"),
        ("20 °C", 293.15, "K"),
        ("-40 °F", 233.15, "K"),
        ("0,24 W/m²K", 0.24, "W/(m2·K)"),
        ("0.035 W/(mK)", 0.035, "W/(m·K)"),
        ("1 Btu/(h·ft2·°F)", 5.678263, "W/(m2·K)"),
        ("30 N/mm2", 3e7, "Pa"),
        ("1 psi", 6894.757, "Pa"),
        ("5 kNm", 5000, "N·m"),
        ("5 kN/m", 5000, "N/m"),
        ("1 kWh", 3.6e6, "J"),
        ("90 min", 5400, "s"),
        ("230V", 230, "V"),
        ("16 A", 16, "A"),
        ("10 sq ft", 0.9290304, "m2"),
        ("2 cuyd", 1.529110, "m3"),
        ("3 lbs", 1.360777, "kg"),
        ("1 rad", 57.29578, "deg"),
        ("6'2", 1.8796, "m"),
        ("12 €", 12, "EUR"),
    ],
)
def test_quantity_is_converted_to_si(text, number, kind):
    assert parse_quantity(text) == (pytest.approx(number, rel=1e-6), kind)


@pytest.mark.parametrize("text", ["3A", "10K", "1S2", "2 mw", "20 C", "100 PVC", "1, 2", "2 m/", "2 m/m", "2 x 4"])
def test_marks_and_ambiguous_units_are_not_quantities(text):
    assert parse_quantity(text) is None


def test_conversion_leaves_no_binary_error():
    assert [parse_quantity(text).number for text in ("700 mm", "90 deg", "500 dm3/s")] == [0.7, 90, 0.5]


@given(st.tuples(*[st.integers(-3, 3)] * 9).filter(any))
def test_every_kind_parses_as_itself(exponents):
    kind = Unit(exponents).kind
    assert (parse_unit(kind).kind, parse_unit(kind).to_si(2.5)) == (kind, 2.5)


@given(st.tuples(*[st.sampled_from(["", "-1.5", "80", "20 °C"])] * 3))
def test_range_text_round_trips(members):
    assert parse_range(format_range(*members)) == members
