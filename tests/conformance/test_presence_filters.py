"""Filters on whether items have a category or a property at all."""

import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter

MEMBERS = {"property": "type", "operator": "equals", "value": "IfcMember"}


@pytest.fixture
def members_agent(host, tmp_path):
    """Members A and B have different properties in the category Notes, and C has none."""
    model = IfcWriter("members", millimeters=False, guid_seed="test")
    storey = model.add_storey("Ground", 0)
    for name, category, values in (
        ("A", "Notes", {"Mark": "1"}),
        ("B", "Notes", {"Code": ""}),
        ("C", "Other", {"Mark": "3"}),
    ):
        model.add_properties(model.add_product("IfcMember", name, storey, None), category, values)
    return host.open(model.write(tmp_path / "members.ifc"))


@pytest.mark.parametrize(("operator", "names"), [("has_category", ["A", "B"]), ("lacks_category", ["C"])])
def test_a_category_is_tested_whatever_its_properties(members_agent, operator, names):
    filters = [MEMBERS, {"category": "notes", "operator": operator}]
    assert [row["name"] for row in members_agent.fetch_rows("find_items", filters=filters)] == names
    assert members_agent.call("save_set", name="Set", filters=filters)["kind"] == "search"
    assert [row["name"] for row in members_agent.fetch_rows("get_selection_set_items", name="Set")] == names


def test_an_unknown_or_absent_category_is_an_error(members_agent):
    error = members_agent.expect_error("find_items", filters={"category": "Ntoes", "operator": "has_category"})
    assert error["code"] == "NOT_FOUND" and "Nearest: Notes" in error["message"]
    assert "needs category" in members_agent.expect_error("find_items", filters={"operator": "has_category"})["message"]


@pytest.mark.parametrize(
    ("item_filter", "nearest"),
    [
        ({"property": "Notes::Mrak", "operator": "missing"}, "Notes::Mark"),
        ({"category": "Ntoes", "operator": "lacks_category"}, "Notes"),
    ],
)
def test_an_unknown_name_is_missing_from_every_candidate(members_agent, item_filter, nearest):
    reply = members_agent.call("find_items", filters=[MEMBERS, item_filter])
    assert reply["total"] == 3 and f"Nearest: {nearest}" in reply["note"]
