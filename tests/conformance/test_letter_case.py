"""Properties whose names differ only in letter case."""

import pytest

from tests.support.ifc_text import format_property_set, format_single_value, write_ifc


@pytest.fixture(params=["ifc", "navisworks"])
def wall_agent(request, tmp_path):
    def format_set(first_id, set_name, **values):
        properties = [format_single_value(name, f"IFCLABEL('{value}')") for name, value in values.items()]
        return format_property_set(first_id, set_name, *properties)

    property_sets = [
        format_set(100, "Sizes", Width="title", WIDTH="upper", Depth="only"),
        format_set(200, "Other", width="lower"),
        format_set(300, "SIZES", Width="upper category"),
    ]
    return request.getfixturevalue(f"{request.param}_host").open(write_ifc(tmp_path / "wall.ifc", *property_sets))


def test_the_exact_spelling_takes_precedence(wall_agent):
    expected = {
        "Sizes::Width": "title",
        "Sizes::WIDTH": "upper",
        "SIZES::Width": "upper category",
        "*::WIDTH": "upper",
        "WIDTH": "upper",
        "*::width": "lower",
        "sizes::DEPTH": "only",
    }
    (row,) = wall_agent.fetch_rows(
        "batch_get_properties", item_ids=wall_agent.find_item_id("Wall"), columns=list(expected)
    )
    assert {name: row[name] for name in expected} == expected


def test_filters_use_the_exact_spelling(wall_agent):
    for name, total in (("Sizes::Width", 0), ("Sizes::WIDTH", 1)):
        filters = {"property": name, "operator": "equals", "value": "upper"}
        assert wall_agent.call("find_items", filters=filters)["total"] == total
