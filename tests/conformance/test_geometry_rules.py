"""Geometric rules on planted cases with analytic answers, and on public models."""

import math

import numpy as np
import pytest
from manifold3d import Manifold

from nwd_gateway.cli.demo.ifc_writer import IfcWriter
from tests.support.clash_models import make_type_filter
from tests.support.harness import require_shared_file
from tests.support.solids import create_box, create_cylinder, create_union, get_corners, write_meshes

FAR = np.array([512_345.0, 6_123_456.0, 40.0])
ANGLE = math.radians(37)
ROTATION = np.array([(math.cos(ANGLE), -math.sin(ANGLE), 0), (math.sin(ANGLE), math.cos(ANGLE), 0), (0, 0, 1)])
DOOR_XS = {"Door free": 1, "Door blocked": 4, "Door blocked behind": 7, "Door in a corner": 10}


def build_planted_elements():
    """Return the class and the triangles of each element, by name. The finished floor is at z = 0."""
    wall = Manifold.cube((20, 0.4, 3.1)).translate((0, 0, -0.1))
    # The wall returns along y beside the last door, which makes it L-shaped.
    wall += Manifold.cube((0.2, 3, 3.1)).translate((11, 0.2, -0.1))
    elements = {}
    for name, x in DOOR_XS.items():
        wall -= Manifold.cube((0.9, 2, 2.3)).translate((x, -1, -0.2))
        # Its trim overlaps the wall, it starts below the floor finish, and it has a handle.
        leaf, handle = ((x - 0.05, 0.1, -0.1), (x + 0.95, 0.15, 2.15)), ((x + 0.7, 0.04, 1), (x + 0.8, 0.21, 1.02))
        elements[name] = "IfcDoor", create_union([leaf, handle])
    boxes = {
        "Slab": ("IfcSlab", (-1, -9, -0.3), (21, 9, -0.1)),
        "Finish": ("IfcCovering", (-1, -9, -0.1), (21, 9, 0)),
        "Roof slab": ("IfcSlab", (-1, -9, 3), (21, 9, 3.2)),
        "Column": ("IfcColumn", (4.3, 0.75, 0), (4.6, 1.05, 3)),
        "Cabinet": ("IfcFurniture", (7.8, -1, 0), (8.5, -0.3, 1.8)),
        "Panel free": ("IfcElectricDistributionBoard", (13, 0.4, 1.2), (13.6, 0.6, 1.9)),
        "Panel blocked": ("IfcElectricDistributionBoard", (15, -0.2, 1.2), (15.6, 0, 1.9)),
        "Crate": ("IfcBuildingElementProxy", (15.2, -1.2, 0), (15.9, -0.9, 0.5)),
        "Panel recessed": ("IfcElectricDistributionBoard", (17, 0.25, 1.2), (17.6, 0.4, 1.9)),
        "Panel standing": ("IfcElectricDistributionBoard", (15, -1.9, 0), (16, -1.7, 1.8)),
        "Tray": ("IfcCableCarrierSegment", (12.5, 0.42, 2.4), (14, 0.62, 2.45)),
        "Valve free": ("IfcValve", (2, 4.9, 0.1), (2.2, 5.1, 0.3)),
        "Valve blocked": ("IfcValve", (5, 4.9, 0.1), (5.2, 5.1, 0.3)),
        "Valve under a duct": ("IfcValve", (8, 4.9, 1), (8.2, 5.1, 1.2)),
        "Crossing duct": ("IfcDuctSegment", (8, 4, 1.2), (8.2, 6, 1.4)),
        "Post": ("IfcColumn", (5, 5.25, 0), (5.2, 5.45, 3)),
        "Duct low": ("IfcDuctSegment", (1, -5, 2.05), (6, -4.6, 2.35)),
        "Duct high": ("IfcDuctSegment", (1, -7, 2.3), (12, -6.6, 2.6)),
        "Duct outside": ("IfcDuctSegment", (25, 0, 1), (28, 0.4, 1.3)),
        "Room low": ("IfcSpace", (0, -8, -0.1), (5, -0.001, 3)),
        "Room high": ("IfcSpace", (5.98, -8, -0.1), (12, -0.001, 3)),
        "Room outside": ("IfcSpace", (30, 0, 0), (34, 4, 3)),
    }
    pipes = {
        "Supply 1": ((0, 5, 0.2), (2, 5, 0.2)),
        "Supply 2": ((2.2, 5, 0.2), (5, 5, 0.2)),
        "Buried": ((2.1, -3, -0.05), (2.1, 7, -0.05)),
        "Drain steep": ((14, 4, 2.5), (18, 4, 2.42)),
        "Drain exact": ((14, 5, 2.5), (18, 5, 2.46)),
        "Drain flat": ((14, 6, 2.5), (18, 6, 2.484)),
        "Drain stack": ((19, 7, 0), (19, 7, 3)),
    }
    elements |= {name: (ifc_class, create_box(low, high)) for name, (ifc_class, low, high) in boxes.items()}
    elements |= {name: ("IfcPipeSegment", create_cylinder(0.04, *ends, 16)) for name, ends in pipes.items()}
    bend = Manifold.cylinder(1, 0.04, quality=16) + Manifold.cube((1, 0.08, 0.08))
    return elements | {
        "Wall": ("IfcWall", get_corners(wall)),
        "Drain bend": ("IfcPipeFitting", get_corners(bend.translate((17, 7, 1)))),
    }


@pytest.fixture(scope="module", params=["aligned", "rotated and far"])
def planted_path(request, tmp_path_factory):
    elements = build_planted_elements()
    rotation, offset = (np.eye(3), 0) if request.param == "aligned" else (ROTATION, FAR)
    meshes = {name: corners @ rotation.T + offset for name, (_, corners) in elements.items()}
    classes = {name: ifc_class for name, (ifc_class, _) in elements.items()}
    return write_meshes(tmp_path_factory.mktemp("rules") / "planted.ifc", meshes, classes)


def match_name(prefix):
    return [{"category": "Item", "operator": "Starts_With", "value": prefix, "group": None}]


def check_rule(agent, kind, filters, **limits):
    """Return the rule's row, and the measurement or else the reason of each element that did not pass, by name."""
    rules = [{"name": "Rule", "kind": kind, "filters": filters, **limits}]
    (summary,) = agent.fetch_rows("check_geometry", rules=rules)
    rows = agent.fetch_rows("check_geometry", rules=rules, details=True)
    assert summary["applicable"] == summary["passed"] + summary["failed"] + summary["not_checkable"]
    assert len(rows) == summary["failed"] + summary["not_checkable"]
    summary["descriptions"] = {row["name"]: row["reason"] for row in rows}
    return summary, {row["name"]: row["reason"] if row["measured"] is None else row["measured"] for row in rows}


def approx_measure(expected):
    return pytest.approx(expected, abs=3e-4)


@pytest.mark.revit
def test_free_space_ignores_the_host_wall_the_floor_and_connected_pipes(host, planted_path):
    agent = host.open(planted_path)
    doors, panels, valves = match_name("Door "), match_name("Panel "), match_name("Valve ")
    summary, measured = check_rule(agent, "free_space", doors, min_distance="900 mm")
    assert (summary["applicable"], measured) == (4, approx_measure({"Door blocked": 0.6, "Door blocked behind": 0.4}))
    assert (
        summary["descriptions"]["Door blocked"] == "Measured 0.6 m: blocked by Column. Required: 0.9 m free in front."
    )
    failed = agent.fetch_rows("batch_get_properties", item_ids=summary["handle"], columns=["name"])
    assert {row["name"] for row in failed} == set(measured)
    assert check_rule(agent, "free_space", doors, min_distance=0.4)[0]["status"] == "pass"
    assert check_rule(agent, "free_space", doors, min_distance=0.9, side="either")[0]["passed"] == 4
    assert check_rule(agent, "free_space", doors, min_distance=0.9, ignore_filters=match_name("C"))[0]["passed"] == 4
    # The square slides away from the corner.
    assert check_rule(agent, "free_space", doors, min_distance=1.5, width=1.5)[1].keys() == measured.keys()

    summary, measured = check_rule(agent, "free_space", panels, min_distance=1)
    assert (summary["passed"], measured["Panel blocked"]) == (2, approx_measure(0.7))
    assert "front is unknown" in measured["Panel standing"]
    assert check_rule(agent, "free_space", panels, min_distance=1, side="both")[1]["Panel standing"] == approx_measure(
        0.5
    )
    assert check_rule(agent, "free_space", panels, min_distance=0.6, side="above")[1] == approx_measure(
        {"Panel free": 0.5}
    )
    summary, measured = check_rule(agent, "free_space", valves, min_distance=0.3, side="around")
    assert (summary["passed"], measured) == (1, approx_measure({"Valve blocked": 0.15, "Valve under a duct": 0}))


@pytest.mark.revit
def test_headroom_is_measured_from_the_finished_floor(host, planted_path):
    agent = host.open(planted_path)
    summary, measured = check_rule(agent, "headroom", match_name("Duct "), min_height=2.3)
    assert (summary["passed"], summary["worst"]) == (1, approx_measure(2.05))
    assert measured == {"Duct low": approx_measure(2.05), "Duct outside": "has no floor below it"}
    for name in ("Buried", "Drain stack"):
        assert check_rule(agent, "headroom", match_name(name), min_height=2)[1] == {
            name: "stands on or lies in a floor"
        }
    # The low duct reaches 20 mm into the high room, and columns, a cabinet and a buried pipe are in the rooms.
    summary, measured = check_rule(agent, "headroom", match_name("Room "), min_height=2.3)
    assert summary["passed"] == 1
    assert measured == {"Room low": approx_measure(2.05), "Room outside": "has nothing above it"}
    assert check_rule(agent, "headroom", match_name("Room high"), min_height=2.4)[1] == approx_measure(
        {"Room high": 2.3}
    )


@pytest.mark.revit
def test_distances_and_slopes(host, planted_path):
    agent = host.open(planted_path)
    valves, posts, drains = match_name("Valve "), match_name("Post"), match_name("Drain ")
    assert check_rule(agent, "distance", valves, to_filters=posts, min_distance=0.2)[1] == approx_measure(
        {"Valve blocked": 0.15}
    )
    assert check_rule(agent, "distance", valves, to_filters=posts, min_distance=0.15)[0]["passed"] == 3
    measured = check_rule(agent, "distance", valves, to=agent.find_item_id("Post"), max_distance=1)[1]
    assert measured == approx_measure(dict.fromkeys(("Valve free", "Valve under a duct"), math.hypot(2.8, 0.15)))
    supply = match_name("Supply ")
    assert check_rule(agent, "distance", supply, to_filters=supply, min_distance=0.5)[0]["passed"] == 2
    assert check_rule(agent, "distance", posts, to_filters=posts, max_distance=1)[0]["status"] == "not_checkable"

    summary, measured = check_rule(agent, "slope", drains, min_slope="1:100")
    assert summary["passed"] == 3
    assert measured == {
        "Drain flat": approx_measure(math.degrees(math.atan(0.004))),
        "Drain bend": "is not a straight segment",
    }
    descriptions = check_rule(agent, "slope", drains, max_slope="15 mm/m")[0]["descriptions"]
    assert descriptions["Drain steep"] == "Measured 2%: is too steep. Required: slope at most 1.5%."
    summary = check_rule(agent, "slope", match_name("Nothing"), min_slope="1%")[0]
    assert (summary["status"], summary["reasons"]) == ("not_checkable", ["No element matches"])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "needs min_height"),
        ({"min_height": 2100}, "without a unit"),
        ({"min_height": -1}, "above 0"),
        ({"min_height": 2, "min_slope": "1%"}, "not min_slope"),
        ({"min_height": 2, "filters": []}, "needs filters or scope"),
        ({"min_height": 2, "scope": "set:Missing"}, "Rule 'Rule'"),
        ({"kind": "slope", "min_slope": 0.02}, "with its unit"),
        ({"kind": "slope", "min_slope": "2%", "max_slope": "1%"}, "min_slope above max_slope"),
        ({"kind": "distance", "min_distance": 1}, "needs to or to_filters"),
    ],
)
def test_invalid_rules_are_rejected(ifc_host, building, fields, expected):
    rule = {"name": "Rule", "kind": "headroom", "filters": match_name("Duct")} | fields
    assert expected in ifc_host.open(*building).expect_error("check_geometry", rules=[rule])["message"]


def test_rules_are_required_and_their_names_are_unique(ifc_host, building):
    agent, rule = (
        ifc_host.open(*building),
        {"name": "A", "kind": "headroom", "scope": "model:services", "min_height": 2},
    )
    assert "rules or path" in agent.expect_error("check_geometry")["message"]
    assert "unique" in agent.expect_error("check_geometry", rules=[rule, rule | {"name": "a"}])["message"]


@pytest.mark.parametrize(
    ("file_name", "door_count", "low_rooms"),
    [("fzk-haus-archicad20.ifczip", 5, {"7"}), ("sample-house-ifc4.ifczip", 3, set())],
)
def test_public_houses_have_no_false_alarms(ifc_host, file_name, door_count, low_rooms):
    agent = ifc_host.open(require_shared_file(f"data/ifc/{file_name}"))
    summary = check_rule(agent, "free_space", [make_type_filter("IfcDoor")], min_distance=0.8)[0]
    assert (summary["status"], summary["passed"]) == ("pass", door_count)
    # Room 7 is the gallery under the pitched roof.
    measured = check_rule(agent, "headroom", [make_type_filter("IfcSpace")], min_height=2.1)[1]
    assert {name for name, value in measured.items() if isinstance(value, float)} == low_rooms


def test_elements_without_geometry_never_pass_unnoticed(ifc_host, tmp_path):
    writer = IfcWriter("bare", millimeters=False, guid_seed="bare")
    storey = writer.add_storey("Ground", 0)
    writer.add_product("IfcDoor", "Door", storey, None)
    agent = ifc_host.open(writer.write(tmp_path / "bare.ifc"))
    for kind, limits in (
        ("free_space", {"min_distance": 1}),
        ("headroom", {"min_height": 2}),
        ("slope", {"min_slope": "1%"}),
    ):
        assert check_rule(agent, kind, match_name("Door"), **limits)[1] == {"Door": "has no geometry"}

    cubes = {name: create_box((x, 0, 0), (x + 1, 1, 1)) for name, x in (("Tank", 0), ("Door frame", 5))}
    agent.call("import_model", path=str(write_meshes(tmp_path / "cubes.ifc", cubes)))
    summary = check_rule(agent, "distance", match_name("Tank"), to_filters=match_name("Door"), min_distance=1)[0]
    assert summary["reasons"] == ["not measured to: 1 of the other group, without geometry"]
