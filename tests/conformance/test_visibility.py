"""Visibility and color overrides give the same results on both hosts."""

import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.appearance import (
    capture_pixels,
    compute_foreground_mask,
    compute_hue_mask,
    find_type_handle,
    read_hidden_names,
    read_overrides,
)
from tests.support.clash_models import write_bars

GEOMETRY_ITEM_COUNT = 282
"""In the demo building, with its 27 rooms."""


@pytest.mark.revit
def test_items_are_hidden_and_shown_in_one_undo_step_each(host, agent):
    doors = [agent.find_item_id("Door 1.A1"), agent.find_item_id("Door 1.A2")]
    reply = agent.call("hide_items", item_ids=doors)
    assert (reply["changed"], reply["hidden"], reply["visible"]) == (2, 2, GEOMETRY_ITEM_COUNT - 2)
    repeated = agent.call("hide_items", item_ids=doors[0])
    assert repeated["changed"] == 0
    assert "undo" not in repeated
    assert agent.call("hide_items", item_ids=doors[0], hidden=False)["changed"] == 1
    assert read_hidden_names(host) == {"Door 1.A2"}
    agent.call("undo")
    assert read_hidden_names(host) == {"Door 1.A1", "Door 1.A2"}
    assert agent.call("unhide_all")["changed"] == 2
    assert read_hidden_names(host) == set()
    assert agent.call("unhide_all")["changed"] == 0


def test_showing_an_item_of_a_hidden_model_shows_that_item_alone(host, agent):
    assert agent.call("hide_items", item_ids="model:services")["changed"] == 54
    assert agent.call("hide_items", item_ids=agent.find_item_id("Pipe 2.B2"))["changed"] == 0
    reply = agent.call("hide_items", item_ids=agent.find_item_id("Duct 1.A1"), hidden=False)
    assert (reply["changed"], reply["hidden"]) == (1, 53)
    assert {"Pipe 1.A1", "L02"} <= read_hidden_names(host)
    assert agent.call("hide_items", item_ids="model:services", hidden=False)["hidden"] == 0


@pytest.mark.revit
def test_isolating_leaves_only_the_items_even_hidden_ones(host, agent):
    agent.call("hide_items", item_ids="model:services")
    reply = agent.call("isolate_items", item_ids=agent.find_item_id("Duct 1.A1"))
    assert (reply["visible"], reply["changed"]) == (1, GEOMETRY_ITEM_COUNT - 54 + 1)
    foreground = compute_foreground_mask(capture_pixels(agent, preset="plan"))
    assert foreground.any(axis=0).sum() / foreground.any(axis=1).sum() == pytest.approx(6 / 0.6, rel=0.15)
    agent.call("undo")
    assert agent.call("unhide_all")["changed"] == 54


def test_an_empty_list_hides_and_colors_nothing(host, agent):
    empty_handle = find_type_handle(agent, "IfcNothing")
    assert agent.expect_error("isolate_items", item_ids=empty_handle)["code"] == "NOT_FOUND"
    assert agent.expect_error("hide_items", item_ids=[])["code"] == "NOT_FOUND"
    assert agent.expect_error("set_appearance", item_ids=empty_handle, color="red")["code"] == "NOT_FOUND"
    assert agent.expect_error("set_appearance", item_ids=empty_handle, color_by="type")["code"] == "NOT_FOUND"
    assert (read_hidden_names(host), read_overrides(host)) == (set(), {})
    agent.call("set_appearance", item_ids=agent.find_item_id("Door 1.A1"), color="red")
    assert agent.call("set_appearance", item_ids=empty_handle, reset="all")["changed"] == 0


@pytest.mark.revit
def test_color_and_transparency_are_set_separately_and_reset(host, agent):
    door, duct = agent.find_item_id("Door 1.A1"), agent.find_item_id("Duct 1.A1")
    assert agent.call("set_appearance", item_ids=[door, duct], color="red")["changed"] == 2
    assert agent.call("set_appearance", item_ids=[door, duct], color="#f00")["changed"] == 0
    assert agent.call("set_appearance", item_ids=door, transparency=0.5)["changed"] == 1
    assert read_overrides(host) == {"Door 1.A1": "#FF0000 50%", "Duct 1.A1": "#FF0000 -"}
    assert agent.call("set_appearance", item_ids="model:services", reset=True)["changed"] == 1
    assert agent.call("set_appearance", reset="mine")["changed"] == 1
    assert read_overrides(host) == {}
    agent.call("undo")
    assert read_overrides(host) == {"Door 1.A1": "#FF0000 50%"}
    assert agent.call("set_appearance", reset="mine")["changed"] == 1


@pytest.mark.revit
def test_coloring_by_value_gives_a_legend_that_the_model_shows(host, agent):
    reply = agent.call("set_appearance", item_ids="model:services", color_by="Services::System")
    legend = {value: (color, count) for value, color, count in reply["rows"]}
    assert legend == {"Chilled water": ("#0072B2", 9), "Heating": ("#E69F00", 18), "Supply air": ("#009E73", 27)}
    assert reply["changed"] == 54
    overrides = read_overrides(host)
    assert (overrides["Pipe 1.B1"], overrides["Pipe 1.A1"], overrides["Duct 2.C3"]) == (
        "#0072B2 -",
        "#E69F00 -",
        "#009E73 -",
    )
    agent.call("isolate_items", item_ids="model:services")
    assert compute_hue_mask(capture_pixels(agent, preset="plan"), (0, 158, 115)).sum() > 500
    agent.call("undo", steps=2)
    assert read_overrides(host) == {}


@pytest.mark.revit
def test_blank_and_missing_values_are_counted_separately(agent):
    rows = agent.call(
        "set_appearance", item_ids=find_type_handle(agent, "IfcDoor"), color_by="Pset_DoorCommon::FireRating"
    )["rows"]
    assert [(value, count) for value, _, count in rows] == [("EI30", 7), ("EI60", 7), ("(blank)", 7), ("(missing)", 6)]


@pytest.mark.revit
def test_ranges_take_units_and_include_their_lower_bound(host, agent):
    handles = [
        find_type_handle(agent, "IfcColumn"),
        find_type_handle(agent, "IfcBeam"),
        find_type_handle(agent, "IfcPipeSegment"),
    ]
    rows = agent.call("set_appearance", item_ids=handles, color_by="*::Length", ranges=[6, "5600 mm"])["rows"]
    assert [(label, count) for label, _, count in rows] == [("< 5.6 m", 48), ("5.6 to < 6 m", 72), (">= 6 m", 27)]
    assert read_overrides(host)["Beam 1.A1 east"] == f"{rows[1][1]} -"


def test_excess_values_are_merged_and_excess_numbers_grouped_into_ranges(agent):
    rows = agent.call("set_appearance", item_ids="model:services", color_by="name")["rows"]
    assert len({color for _, color, _ in rows}) == 13
    assert (rows[-1][0], rows[-1][2]) == ("(42 other values)", 42)
    rows = agent.call("set_appearance", color_by="min_z")["rows"]
    assert len(rows) == 5
    assert sum(count for _, _, count in rows) == GEOMETRY_ITEM_COUNT - 27


def test_a_part_with_a_value_overrides_its_assembly(host, tmp_path):
    bar = Solid((0, 0, 0), "x", 2, 0.2, 0.2, (0.5, 0.5, 0.5))
    agent = host.open(write_bars(tmp_path / "truss.ifc", {"Truss": {"Chord": ("IfcBeam", bar)}}))
    legend = {value: color for value, color, _ in agent.call("set_appearance", color_by="type")["rows"]}
    assert read_overrides(host) == {"Chord": f"{legend['IfcBeam']} -"}


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ({"color": "red"}, "Exactly one action"),
        ({"item_ids": "model:services"}, "Exactly one action"),
        ({"item_ids": "model:services", "color": "red", "reset": True}, "Exactly one action"),
        ({"item_ids": "model:services", "color": "reddish"}, "not a valid color"),
        ({"item_ids": "model:services", "transparency": 50}, "transparency"),
        ({"color_by": "type", "reset": "all"}, "color_by='type', ranges=[] and reset='all'"),
        ({"color_by": "type", "ranges": [1]}, "no numbers"),
        ({"color_by": "min_z", "ranges": ["2 kg"]}, "not a valid bound"),
        ({"color_by": "Services::Sistem"}, "System"),
    ],
)
def test_a_bad_coloring_is_refused_and_changes_nothing(agent, arguments, expected_text):
    error = agent.expect_error("set_appearance", **arguments)
    assert expected_text in error["message"] + error["hint"]
    assert agent.call("set_appearance", reset="all")["changed"] == 0
