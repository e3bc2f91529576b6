"""Georeferencing, and models that move as a whole."""

import math

import ifcopenshell
import numpy as np
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.standin import scenes
from tests.support.audit_models import GRAY, create_wall, create_walls, list_item_names, write_model
from tests.support.harness import start_gateway


def get_problems(agent):
    return {row["check"]: row["finding"] for row in agent.fetch_rows("check_federation") if row["severity"] != "note"}


def get_box(agent, name):
    columns = [f"{end}_{axis}" for end in ("min", "max") for axis in "xyz"]
    [row] = agent.fetch_rows("batch_get_properties", item_ids=agent.find_item_id(name), columns=columns)
    return [row[column] for column in columns]


def edit_file(path, edit):
    file = ifcopenshell.open(path)
    edit(file)
    file.write(path)
    return path


def add_map_conversion(path, easting, northing, *, height=0.0, degrees=0.0, name="EPSG:25832"):
    def edit(file):
        [context] = file.by_type("IfcGeometricRepresentationContext")
        direction = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        system = file.createIfcProjectedCRS(name)
        file.createIfcMapConversion(context, system, float(easting), float(northing), height, *direction)

    return edit_file(path, edit)


def transform_products(path, translation, degrees=0.0):
    def edit(file):
        direction = file.createIfcDirection((math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), 0.0))
        origin = file.createIfcCartesianPoint([float(length) for length in translation])
        parent = file.createIfcLocalPlacement(None, file.createIfcAxis2Placement3D(origin, None, direction))
        for product in file.by_type("IfcElement"):
            product.ObjectPlacement.PlacementRelTo = parent

    return edit_file(path, edit)


@pytest.fixture
def wall_and_duct(tmp_path):
    """In their own coordinates the duct is 10 m from the wall."""
    duct = Solid((-8.0, -1.0, 1.5), "y", 2.0, 0.3, 0.3, GRAY)
    return write_model(tmp_path / "a.ifc", {"Wall": create_wall(0)}), write_model(
        tmp_path / "b.ifc", {"Duct": duct}, seed="b"
    )


def test_a_model_is_placed_by_its_map_conversion(ifc_host, wall_and_duct):
    first, second = wall_and_duct
    agent = ifc_host.open(add_map_conversion(first, 500_000, 5e6), add_map_conversion(second, 500_010, 5e6))
    assert get_box(agent, "Wall") == pytest.approx([0, -0.1, 0, 4, 0.1, 3])
    assert get_box(agent, "Duct") == pytest.approx([1.85, -1, 1.35, 2.15, 1, 1.65])
    systems = [file["reference_system"] for file in agent.call("get_document_info")["files"]]
    assert [(system["name"], system["easting"]) for system in systems] == [("EPSG:25832", e) for e in (500000, 500010)]
    assert get_problems(agent) == {}
    agent.call("save_clash_test", name="Test", a="model:a.ifc", b="model:b.ifc", tolerance="10 mm")
    agent.call("run_clash_tests")
    assert len(agent.fetch_rows("get_clashes", test="Test")) == 1

    agent.call("update_models", action="remove", model="a.ifc")
    assert get_box(agent, "Duct")[0] == pytest.approx(-8.15)
    assert "moved" not in get_problems(agent)
    agent.call("undo")
    assert get_box(agent, "Duct")[0] == pytest.approx(1.85)


def test_rotations_and_heights_are_relative_to_the_first_model(ifc_host, wall_and_duct):
    add_map_conversion(wall_and_duct[0], 500_000, 5e6, height=100.0, degrees=90)
    add_map_conversion(wall_and_duct[1], 500_000, 5e6 + 10, height=103.0, degrees=180, name="epsg: 25832")
    agent = ifc_host.open(*wall_and_duct)
    # The second origin is 10 m along the first model's x axis, and its x axis is the first model's y axis.
    assert get_box(agent, "Duct") == pytest.approx([9, -8.15, 4.35, 11, -7.85, 4.65])
    storeys = agent.fetch_rows("find_items_by_name", name="Ground", exact=True)
    rows = agent.fetch_rows(
        "batch_get_properties", item_ids=[s["id"] for s in storeys], columns=["IFC::WorldElevation"]
    )
    assert [row["IFC::WorldElevation"] for row in rows] == pytest.approx([0, 3])


def test_another_reference_system_is_an_error_and_is_not_applied(ifc_host, wall_and_duct):
    add_map_conversion(wall_and_duct[0], 500_000, 5e6)
    add_map_conversion(wall_and_duct[1], 155_000, 463_000, name="EPSG:28992")
    agent = ifc_host.open(*wall_and_duct)
    assert get_box(agent, "Duct")[0] == pytest.approx(-8.15)
    expected = "b.ifc is in EPSG:28992 and a.ifc in EPSG:25832, so it is not placed."
    assert get_problems(agent) == {"reference_system": expected}


def test_an_exporters_zero_conversion_moves_nothing(ifc_host, wall_and_duct):
    add_map_conversion(wall_and_duct[0], 500_000, 5e6)
    add_map_conversion(wall_and_duct[1], 0, 0)
    agent = ifc_host.open(*wall_and_duct)
    assert get_box(agent, "Duct")[0] == pytest.approx(-8.15)
    assert [row[:2] for row in agent.call("check_federation")["rows"]] == [["note", "reference_system"]]


def test_an_items_placement_is_in_world_coordinates(ifc_host, wall_and_duct):
    def read_origin(agent):
        return agent.call("get_item_properties", item_id=agent.find_item_id("Duct"))["placement"]["origin"]

    first, second = wall_and_duct
    x, y, z = read_origin(ifc_host.open(add_map_conversion(second, 500_010, 5e6)))
    assert read_origin(ifc_host.open(add_map_conversion(first, 500_000, 5e6), second)) == pytest.approx([x + 10, y, z])


def test_a_zero_conversion_places_a_model_that_is_in_map_coordinates(ifc_host, wall_and_duct):
    add_map_conversion(wall_and_duct[0], 500_000, 5e6)
    add_map_conversion(transform_products(wall_and_duct[1], (500_010, 5e6, 0)), 0, 0)
    assert get_box(ifc_host.open(*wall_and_duct), "Duct")[:2] == pytest.approx([1.85, -1])


def test_a_different_world_coordinate_system_is_an_error(ifc_host, wall_and_duct):
    def edit(file):
        [context] = file.by_type("IfcGeometricRepresentationContext")
        context.WorldCoordinateSystem = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint((30.0, 0.0, 0.0)))

    agent = ifc_host.open(wall_and_duct[0], edit_file(wall_and_duct[1], edit))
    assert "b.ifc is moved by (30, 0, 0) m from that of a.ifc" in get_problems(agent)["coordinate_offset"]
    assert get_box(agent, "Duct")[0] == pytest.approx(-8.15)


def test_long_rails_on_a_gradient_are_not_a_scale_error(host, tmp_path):
    def edit(file):
        gradient = file.createIfcDirection((0.8, 0.6, 0.03))
        for rail in file.by_type("IfcElement"):
            rail.ObjectPlacement.RelativePlacement.Axis = gradient

    rails = {f"Rail {index}": Solid((0, 1.5 * index, 0), "x", 880.0, 0.07, 0.17, GRAY) for index in range(4)}
    assert get_problems(host.open(edit_file(write_model(tmp_path / "track.ifc", rails), edit))) == {}


@pytest.fixture
def federation(tmp_path):
    return [write_model(tmp_path / f"{name}.ifc", create_walls(), seed=name) for name in ("a", "b")]


def test_a_moved_model_is_an_error_until_the_move_is_reverted(host, federation):
    agent = host.open(*federation)
    host.prepare_file(
        write_model(federation[1], create_walls(9) | {"Wall 2": create_wall(1, 10)}, seed="b", offset=(3, 2, 0))
    )
    assert agent.call("update_models")["moved_models"] == [{"model": "b.ifc", "translation": [3, 2, 0], "rotation": 0}]
    expected = {"moved": "b.ifc has moved by (3, 2, 0) m as a whole since it was last loaded."}
    assert get_problems(agent) == expected

    host.prepare_file(write_model(federation[1], create_walls(10), seed="b", offset=(3, 2, 0)))
    assert "moved_models" not in agent.call("update_models")
    assert get_problems(agent) == expected

    host.prepare_file(write_model(federation[1], create_walls(), seed="b"))
    assert agent.call("update_models")["moved_models"][0]["translation"] == [-3, -2, 0]
    assert get_problems(agent) == {}


def test_a_rotated_replacement_with_new_guids_is_an_error_until_it_is_accepted(host, federation, tmp_path):
    agent = host.open(*federation)
    successor = transform_products(write_model(tmp_path / "a2.ifc", create_walls(), seed="new"), (0, 0, 0), degrees=-30)
    replacement = {"action": "replace", "model": "a.ifc", "path": host.prepare_file(successor), "discard_changes": True}
    [moved] = agent.call("update_models", **replacement)["moved_models"]
    centroid = 2 + 17.5j
    translation = centroid * np.exp(-1j * math.pi / 6) - centroid
    assert (moved["model"], moved["rotation"]) == ("a2.ifc", -30)
    assert moved["translation"] == pytest.approx([translation.real, translation.imag, 0], abs=1e-3)
    assert "turned by -30°" in get_problems(agent)["moved"]
    agent.call("update_models", action="accept_position", model="a2.ifc")
    assert get_problems(agent) == {}


def test_a_model_of_which_most_elements_moved_has_not_moved_as_a_whole(host, federation):
    agent = host.open(*federation)
    moved_walls = {f"Wall {index}": create_wall(1, 5.0 * index) for index in range(6)}
    host.prepare_file(write_model(federation[1], create_walls() | moved_walls, seed="b"))
    assert "moved_models" not in agent.call("update_models")
    assert get_problems(agent) == {}


def test_a_move_between_two_processes_is_found(home, federation):
    options = [argument for path in federation for argument in ("--open", str(path))]
    with start_gateway(home, *options) as agent:
        assert get_problems(agent) == {}
    write_model(federation[0], create_walls(), seed="a", offset=(0, 0, 0.05))
    with start_gateway(home, *options) as agent:
        assert "a.ifc has moved by (0, 0, 0.05) m" in get_problems(agent)["moved"]


def test_a_placed_model_compares_equal_to_its_own_file(ifc_host, federation, tmp_path):
    add_map_conversion(federation[0], 500_000, 5e6)
    add_map_conversion(federation[1], 500_100, 5e6, degrees=90)
    agent = ifc_host.open(*federation)
    reply = agent.call("compare_models", before=str(federation[1]))
    assert (reply["total"], reply["counts"]["unchanged"], "shifted" in reply) == (0, 8, False)

    earlier = write_model(tmp_path / "earlier.ifc", create_walls() | {"Wall 0": create_wall(1)}, seed="b")
    reply = agent.call("compare_models", before=str(add_map_conversion(earlier, 500_090, 5e6, degrees=90)))
    assert [row[-2:] for row in reply["rows"]] == [[[100, 3, 1.5], [100, 2, 1.5]]]
    assert reply["map_conversion_changed"]["b.ifc"]["old"]["easting"] == 500_090


def open_nwd(host, directory, *, second_site="Internal", second_offset=(0, 0, 0)):
    first = scenes.generate_scene(directory / "a.nwc", "revit", 15)
    second = scenes.generate_scene(
        directory / "b.nwc", "revit", 15, first_id=200000, offset=second_offset, site=second_site
    )
    host.agent.call(
        "open_file", path=str(scenes.federate_scenes(directory / "all.nwd", first, second)), discard_changes=True
    )
    return host.agent


def test_the_files_inside_an_nwd_are_audited_as_models(navisworks_host, tmp_path):
    agent = open_nwd(navisworks_host, tmp_path)
    assert agent.call("check_federation")["summary"] == "Fit for coordination: 2 model(s), 30 elements."
    agent.call("compare_models", save_as="nested", after="model:b.nwc")

    open_nwd(navisworks_host, tmp_path, second_site="Survey", second_offset=(0, 1, 0))
    assert get_problems(agent) == {
        "shared_site": "b.nwc was exported on the shared site 'Survey', and a.nwc on 'Internal'.",
        "moved": "b.nwc has moved by (0, 1, 0) m as a whole since it was last loaded.",
    }
    reply = agent.call("compare_models", before="snapshot:nested")
    assert (reply["shifted"], reply["total"]) == ({"b.nwc": [0, 1, 0]}, 0)


def test_a_federation_with_an_unmeshed_element_is_not_fit(ifc_host, federation):
    def edit(file):
        body = file.by_type("IfcWall")[3].Representation.Representations[0]
        body.Items = [file.createIfcExtrudedAreaSolid()]

    agent = ifc_host.open(edit_file(federation[0], edit))
    [finding] = agent.fetch_rows("check_federation")
    assert (finding["severity"], finding["check"]) == ("warning", "unmeshed")
    assert list_item_names(agent, finding["handle"]) == ["Wall 3"]
