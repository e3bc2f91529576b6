"""Limiting `nwd_compare_models`, and setting newly exported properties apart."""

import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter
from tests.support.clash_models import make_beam


def write_trade(directory, name, revision):
    """Write five beams. Revision 2 moves B0, changes the ratings of B1 and B2, and exports more properties."""
    writer = IfcWriter(name, millimeters=False, guid_seed="fixed")
    storey = writer.add_storey("Ground", 0)
    for index in range(5):
        beam = writer.add_product(
            "IfcBeam", f"{name} B{index}", storey, make_beam(5 * index + (index == 0) * revision)[1]
        )
        ratings = ["R30", "R30", "", "R30", "R30"] if revision == 1 else ["R30", "R90", "R60", "R30", "R30"]
        writer.add_properties(beam, "Fire", {"Rating": ratings[index]})
        if revision == 2 and name == "steel":
            writer.add_properties(beam, "Export", {"Workset": "Main"} | ({"Rare": "Yes"} if index == 4 else {}))
        if revision == 2 and name == "timber" and index == 3:
            writer.add_properties(beam, "Export", {"Workset": "Special"})
    return writer.write(directory / f"{name}-{revision}.ifc")


def test_limits(host, tmp_path):
    agent = host.open(*(write_trade(tmp_path, name, 1) for name in ("steel", "timber")))
    before = agent.call("compare_models", save_as=f"limits {tmp_path.name[-20:]}")["saved"]
    agent = host.open(*(write_trade(tmp_path, name, 2) for name in ("steel", "timber")))

    def list_changes(**arguments):
        return [(row["name"], row["what"]) for row in agent.fetch_rows("compare_models", before=before, **arguments)]

    steel = [("steel B0", "centre"), ("steel B1", "Fire::Rating"), ("steel B2", "Fire::Rating")]
    timber = [(name.replace("steel", "timber"), attribute) for name, attribute in steel] + [
        ("timber B3", "Export::Workset")
    ]
    assert sorted(list_changes()) == steel + timber
    reply = agent.call("compare_models", before=before)
    assert reply["newly_exported"] == {
        "properties": 2,
        "values": 6,
        "such_as": {"Export::Workset": 5, "Export::Rare": 1},
    }
    assert reply["counts"]["unchanged"] == 3
    assert len(list_changes(only="newly_exported")) == 6

    assert list_changes(models="steel-2") == list_changes(models="STEEL-1") == steel
    assert list_changes(only="geometry") == [steel[0], timber[0]]
    assert list_changes(properties="rating", models="timber-1") == timber[1:3]
    assert list_changes(properties="Fire::*", only="geometry", models="steel-2") == steel
    assert len(list_changes(properties="Export::Workset")) == 6
    handle = agent.call("compare_models", before=before, models="timber-1", only="geometry")["handles"]["moved"]
    assert [row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids=handle, columns=["name"])] == [
        "timber B0"
    ]


@pytest.mark.parametrize(
    ("arguments", "hint"), [({"models": "concrete"}, "steel-2.ifc"), ({"properties": "Fire::Ratign"}, "Fire::Rating")]
)
def test_an_unknown_limit_is_an_error(ifc_host, tmp_path, arguments, hint):
    agent = ifc_host.open(*(write_trade(tmp_path, "steel", revision) for revision in (1, 2)))
    error = agent.expect_error("compare_models", before="model:steel-1", **arguments)
    assert (error["code"], hint in error["hint"]) == ("NOT_FOUND", True)
