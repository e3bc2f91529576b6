"""Which stored text counts as a number."""

import pytest

from nwd_gateway.model.index.values import to_quantity
from tests.support.ifc_text import format_property_set, format_single_value, write_ifc

SEARCH_SET = """<selectionset name="{name}"><findspec mode="all" disjoint="0"><conditions>
<condition test="{test}" flags="10"><category><name internal="x">P</name></category>
<property><name internal="y">{property}</name></property><value><data type="{data_type}">60</data></value></condition>
</conditions><locator>/</locator></findspec></selectionset>"""


@pytest.mark.parametrize("text", ["60m", "2L", "2l", "1.1L", "6'2", "6'", "2E1", "3MM", "4T"])
def test_a_label_is_not_a_quantity(text):
    assert to_quantity(text) is None


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [
        *(("300", 300, None), ("1.5E-05", 1.5e-5, None), ("300 mm", 0.3, "m"), ("60 m", 60, "m"), ("2 L", 0.002, "m3")),
        *(("300mm", 0.3, "m"), ("12m²", 12, "m2"), ("45°", 45, "deg"), ("6' - 2\"", 1.8796, "m")),
    ],
)
def test_a_plain_number_or_measure_is_a_quantity(text, number, unit):
    assert to_quantity(text) == (pytest.approx(number), unit)


def test_filters_and_sql_do_not_read_a_label_as_a_length(ifc_host, tmp_path):
    members = format_single_value("Fire", "IFCLABEL('60m')"), format_single_value("Size", "IFCLABEL('300 mm')")
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_property_set(20, "P", *members)))
    rows = agent.fetch_rows("query", sql="select name, number from properties where category = 'P'")
    assert {row["name"]: row["number"] for row in rows} == {"Fire": None, "Size": 0.3}
    for operator, value, expected_count in (("gt", "100 ft", 0), ("equals", "60m", 1)):
        filters = [{"category": "P", "property": "Fire", "operator": operator, "value": value}]
        assert agent.call("find_items", filters=filters)["total"] == expected_count


def test_an_imported_search_does_not_convert_between_text_and_numbers(ifc_host, tmp_path):
    members = format_single_value("Label", "IFCLABEL('60')"), format_single_value("Count", "IFCINTEGER(60)")
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_property_set(20, "P", *members)))
    expected_counts = {
        ("Label", "equals", "wstring"): 1,
        ("Label", "equals", "int32"): 0,
        ("Label", "greater_equal", "int32"): 0,
        ("Count", "equals", "int32"): 1,
        ("Count", "equals", "wstring"): 0,
        ("Count", "contains", "wstring"): 0,
    }
    sets = "".join(
        SEARCH_SET.format(name=f"{name} {test} {data_type}", property=name, test=test, data_type=data_type)
        for name, test, data_type in expected_counts
    )
    (path := tmp_path / "sets.xml").write_text(f"<exchange><selectionsets>{sets}</selectionsets></exchange>", "utf-8")
    agent.call("import_xml", path=str(path))
    counts = {case: agent.call("get_selection_set_items", name=" ".join(case))["total"] for case in expected_counts}
    assert counts == expected_counts
