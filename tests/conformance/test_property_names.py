"""set_properties with names that differ only in letter case, and with exported columns that are not plain names."""

import openpyxl
import pytest

from tests.support.ifc_text import WALL_ID, format_property_set, format_single_value, make_guid, write_ifc

WALL = [make_guid(WALL_ID)]


def format_labels(first_id, set_name, **labels):
    members = (format_single_value(name, f"IFCLABEL('{text}')") for name, text in labels.items())
    return format_property_set(first_id, set_name, *members)


def read_properties(agent, category):
    sql = f"select category || '::' || name as label, value from properties where lower(category) = '{category}'"
    return {row["label"]: row["value"] for row in agent.fetch_rows("query", sql=sql)}


def test_the_exact_property_name_takes_precedence(ifc_host, tmp_path):
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_labels(20, "P", Mark="a", MARK="b", Note="c")))
    agent.call("set_properties", item_ids=WALL, values={"P::MARK": "a", "p::note": "d"})
    assert read_properties(agent, "p") == {"P::Mark": "a", "P::MARK": "a", "P::Note": "d"}
    for values in ({"P::mark": "x"}, {"P::Note": "x", "P::NOTE": "y"}, {"P::New": "x", "P::NEW": "y"}):
        assert (
            agent.expect_error("set_properties", item_ids=WALL, values=values, dry_run=True)["code"]
            == "INVALID_ARGUMENT"
        )
    agent.call("set_properties", item_ids=WALL, values={"P::Mark": None, "P::MARK": "e"})
    assert read_properties(agent, "p") == {"P::MARK": "e", "P::Note": "d"}


def test_the_exact_category_takes_precedence(ifc_host, tmp_path):
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_labels(20, "Ab", X="a"), format_labels(30, "AB", X="b")))
    agent.call("set_properties", item_ids=WALL, values={"AB::X": "c", "Ab::Y": "d", "AB::Z": "e"})
    assert read_properties(agent, "ab") == {"Ab::X": "a", "Ab::Y": "d", "AB::X": "c", "AB::Z": "e"}
    assert "ambiguous" in agent.expect_error("set_properties", item_ids=WALL, values={"ab::New": "x"})["message"]


def test_exact_names_take_precedence_in_custom_tabs(navisworks_host, building):
    agent = navisworks_host.open(*building)
    for tab, name, value in (("Ab", "Mark", "a"), ("Ab", "MARK", "b"), ("AB", "Mark", "c")):
        navisworks_host.standin.run_command("edit_property", name="Door 1.A1", tab=tab, property=name, value=value)
    item_ids = [agent.find_item_id("Door 1.A1")]
    agent.call("set_properties", item_ids=item_ids, values={"Ab::MARK": "a", "AB::Mark": "d", "AB::New": "e"})
    assert read_properties(agent, "ab") == {"Ab::Mark": "a", "Ab::MARK": "a", "AB::Mark": "d", "AB::New": "e"}
    for name in ("Ab::mark", "ab::Other"):
        assert agent.expect_error("set_properties", item_ids=item_ids, values={name: "x"})["code"] == "INVALID_ARGUMENT"


def test_two_spellings_of_a_new_category_are_one_tab(agent):
    item_ids = [agent.find_item_id("Column 1.A1")]
    agent.call("set_properties", item_ids=item_ids, values={"Review::A": "a", "REVIEW::B": "b"})
    agent.call("set_properties", item_ids=item_ids, values={"review::a": "c", "REVIEW::C": "d"})
    assert read_properties(agent, "review") == {"Review::A": "c", "Review::B": "b", "Review::C": "d"}


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_an_export_of_case_variants_is_imported(ifc_host, tmp_path, extension):
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_labels(20, "P", Mark="a", MARK="b")))
    path = str(tmp_path / f"items.{extension}")
    agent.call("export_items", path=path, columns=["P::Mark", "P::MARK"])
    assert agent.call("set_properties", path=path)["values_changed"] == 0
    agent.call("set_properties", item_ids=WALL, values={"P::Mark": "x", "P::MARK": "y"})
    assert agent.call("set_properties", path=path)["values_changed"] == 2
    assert read_properties(agent, "p") == {"P::Mark": "a", "P::MARK": "b"}


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_an_unedited_export_changes_nothing(agent, tmp_path, extension):
    agent.call(
        "set_properties", item_ids=[agent.find_item_id("Column 1.A1")], values={"Plan::Cost": 1.5, "Plan::Batch": "A"}
    )
    columns = [
        "*::Cost",
        "::Cost",
        "Batch",
        "Plan::Batch|Plan::Cost",
        "plan::batch",
        "Plan::*",
        "system",
        "bbox",
        "volume",
    ]
    columns += [
        "Item::Name",
        "Item::Type",
        "Item::level",
        "Item::model",
        "Item::Source File",
        "LcOaNode::Name",
        "min_z",
    ]
    path = str(tmp_path / f"items.{extension}")
    all_nodes = [row["id"] for row in agent.fetch_rows("query", sql="select id from items", max_items=300)]
    for scope in ({}, {"item_ids": all_nodes}):
        agent.call("export_items", path=path, columns=columns, overwrite=True, **scope)
        assert agent.call("set_properties", path=path, category="Other")["values_changed"] == 0


def test_a_wildcard_is_never_written(ifc_host, tmp_path):
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_labels(20, "P", Mark="old")))
    agent.call("export_items", path=str(path := tmp_path / "items.csv"), columns=["*::Mark"])
    path.write_bytes(path.read_bytes().replace(b'"old"', b'"new"'))
    assert "several properties" in agent.expect_error("set_properties", path=str(path))["message"]
    assert "wildcard" in agent.expect_error("set_properties", item_ids=WALL, values={"*::Mark": "x"})["message"]


def test_a_formatted_number_is_written_to_a_text_property_as_displayed(ifc_host, tmp_path):
    agent = ifc_host.open(write_ifc(tmp_path / "a.ifc", format_labels(20, "P", Mark="7", Code="x")))
    book = openpyxl.Workbook()
    book.active.append(["guid", "P::Mark", "P::Code", "Pset_WallCommon::Reference", "P::Cost"])
    book.active.append([*WALL, 7, 1.1, 1.1, 1.234])
    for cell, number_format in zip(book.active[2][1:], ["000", "0.00", "0.00", "0.00"], strict=True):
        cell.number_format = number_format
    book.save(path := tmp_path / "a.xlsx")
    agent.call("set_properties", path=str(path))
    assert read_properties(agent, "p") == {"P::Mark": "007", "P::Code": "1.10", "P::Cost": "1.234"}
    assert read_properties(agent, "pset_wallcommon") == {"Pset_WallCommon::Reference": "1.10"}
    assert agent.call("set_properties", path=str(path))["values_changed"] == 0
