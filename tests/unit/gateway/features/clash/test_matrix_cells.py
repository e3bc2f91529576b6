import pytest

from nwd_gateway.features.clash.definitions.matrix_cells import CellError, infer_notation, parse_cell


@pytest.mark.parametrize(
    ("text", "caption", "expected"),
    [
        ("Hard 10 mm P1", "", [("hard", 0.01, 1)]),
        ("H/25/1", "", [("hard", 0.025, 1)]),
        ("C50", "", [("clearance", 0.05, None)]),
        ("Soft clash, 0,05 m, priority: 2", "", [("clearance", 0.05, 2)]),
        ("P2 - Clearance (100mm)", "", [("clearance", 0.1, 2)]),
        ("HARD ±5mm; High", "", [("hard", 0.005, 1)]),
        ("Hard-25mm-P3", "", [("hard", 0.025, 3)]),
        ("Hard - 25mm - 3", "", [("hard", 0.025, 3)]),
        ('Hard 1/2"', "", [("hard", 0.0127, None)]),
        ("Clearance 1 1/2 in, low", "", [("clearance", 0.0381, 3)]),
        ("C 2'-6\"", "", [("clearance", 0.762, None)]),
        ("Hard 10mm + Clearance 50mm, P1", "", [("hard", 0.01, 1), ("clearance", 0.05, 1)]),
        ("Duplicates", "", [("duplicate", None, None)]),
        ("✓", "", [(None, None, None)]),
        ("5", "Tolerances (mm)", [(None, 0.005, None)]),
        ("0.025", "Tolerance [m]", [(None, 0.025, None)]),
        ("2", "Tolerance in inches", [(None, 0.0508, None)]),
        ("25", "Tolerances", [(None, 0.025, None)]),
        ("2", "Clash priority matrix", [(None, None, 2)]),
        ("H2", "Clash priority matrix", [("hard", None, 2)]),
        ("1 / 5", "Priority / tolerance in mm", [(None, 0.005, 1)]),
    ],
)
def test_notations(text, caption, expected):
    assert parse_cell(text, infer_notation(caption), {}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("25", "number 25"),
        ("2", "number 2"),
        ("Hard 2", "number 2"),
        ("Hard 0.5", "number 0.5"),
        ("B", "'b'"),
        ("Hard -10 mm", "negative"),
        ("Hard P12", "from 1 to 9"),
        ("10 mm / 25 mm", "several values"),
        ("Hard 10 kg", "'kg'"),
        ("tbc", "'tbc'"),
    ],
)
def test_an_ambiguous_cell_is_rejected(text, message):
    with pytest.raises(CellError, match=message):
        parse_cell(text, infer_notation("Clash matrix"), {})
