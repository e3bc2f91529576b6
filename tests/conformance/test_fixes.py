"""Suggested fixes: planted cases with analytic smallest moves, each applied to its IFC file and run again."""

import math

import numpy as np
import pytest
import trimesh

from tests.support.applied_moves import get_translations, read_clashing_pairs, translate_elements
from tests.support.clash_models import Project, save_and_run_test
from tests.support.harness import require_shared_file, start_gateway
from tests.support.solids import create_box, create_cylinder, write_meshes

IDENTITY = np.eye(4)
TURNED_AND_FAR = trimesh.transformations.compose_matrix(angles=(0, 0, 0.65), translate=(512_345.6, 5_612_345.7, 88))
in_both_frames = pytest.mark.parametrize("frame", [IDENTITY, TURNED_AND_FAR], ids=["at-origin", "turned-and-far"])

SLABS = {
    "Floor": ("IfcSlab", create_box((-8, -8, -0.2), (8, 8, 0))),
    "Soffit": ("IfcSlab", create_box((-8, -8, 3.25), (8, 8, 3.45))),
}
BEAM = {"Beam": ("IfcBeam", create_box((-0.15, -4, 2.75), (0.15, 4, 3.25)))}
COLUMN = {"Column": ("IfcColumn", create_box((-0.2, -0.2, 0), (0.2, 0.2, 3.25)))}


def make_duct(start=-3.0, end=3.0, y=0.0, bottom=2.5, ifc_class="IfcDuctSegment"):
    """Return a duct along x, 600 mm wide and 300 mm high. By default it is 50 mm into `BEAM`."""
    return ifc_class, create_box((start, y - 0.3, bottom), (end, y + 0.3, bottom + 0.3))


def make_pipe(start, end, radius=0.05):
    return "IfcPipeSegment", create_cylinder(radius, start, end)


class Scene:
    """A federation of a file per keyword of `files`, placed by `frame`. Only the first two files are tested."""

    def __init__(self, host, directory, frame=IDENTITY, test=None, **files):
        if host.standin:
            # The stand-in's Clash Detective compares axis-aligned boxes, so there a frame only shifts.
            frame = trimesh.transformations.translation_matrix(frame[:3, 3])
        self.frame = frame
        paths = []
        for file_name, elements in files.items():
            meshes = {name: corners @ frame[:3, :3].T + frame[:3, 3] for name, (_, corners) in elements.items()}
            classes = {name: ifc_class for name, (ifc_class, _) in elements.items()}
            paths.append(write_meshes(directory / f"{file_name}.ifc", meshes, classes))
        self.project = Project(host, directory, *paths)
        self.agent = self.project.agent
        save_and_run_test(self.agent, a=f"model:{paths[0].stem}", b=f"model:{paths[1].stem}", **test or {})

    def suggest(self, **arguments):
        (row,) = self.agent.fetch_rows("suggest_fixes", **arguments)
        return row

    def get_names(self, references):
        return sorted(row["name"] for row in self.agent.fetch_rows("find_items", scope=references, topmost_only=True))

    def get_local_move(self, row):
        assert row["reason"] is None
        return pytest.approx(tuple(np.array([row["dx"], row["dy"], row["dz"]]) @ self.frame[:3, :3]), abs=2e-5)

    def assert_rerun_agrees(self, row):
        """Apply `row` to the files, and assert that the clashes change as it states."""
        agent = self.agent
        before = read_clashing_pairs(agent)
        for path in self.project.paths:
            if translate_elements(path, path, get_translations(row)):
                self.project.replace_file(path.name, path)
        agent.call("run_clash_tests")
        after = read_clashing_pairs(agent)
        assert (len(before - after), len(after - before)) == (row["clears"], row["creates"])


@pytest.mark.revit
@in_both_frames
def test_a_duct_is_lowered_with_its_straight_run(host, tmp_path, frame):
    services = {
        "Duct 1": make_duct(-5, -1.2),
        "Coupling": make_duct(-1.2, -1, ifc_class="IfcDuctFitting"),
        "Duct 2": make_duct(-1, 1),
        "Duct 3": make_duct(1, 4),
        "Bend": make_duct(4, 4.6, ifc_class="IfcDuctFitting"),
        "Leg": ("IfcDuctSegment", create_box((4, 0.3, 2.5), (4.6, 3, 2.8))),
        "Beyond a gap": make_duct(-7.5, -5.2),
        "Alongside": make_duct(-5, -2, y=-0.6),
    }
    beams = {**BEAM, "Shallow beam": ("IfcBeam", create_box((2, -4, 2.78), (2.3, 4, 3.25)))}
    scene = Scene(host, tmp_path, frame, structure=SLABS | beams, services=services)
    deepest = min(scene.agent.fetch_rows("get_clashes"), key=lambda clash: clash["distance"])

    row = scene.suggest(clash_ids=[deepest["id"]])

    assert scene.get_local_move(row) == (0, 0, -0.05)
    assert scene.get_names(row["move_guids"]) == ["Bend", "Coupling", "Duct 1", "Duct 2", "Duct 3"]
    assert scene.get_names([row["handle"]]) == scene.get_names(row["move_guids"])
    assert scene.get_names(row["reconnect_guids"]) == ["Leg"]
    assert (row["clears"], row["creates"], row["remaining"], row["headroom"]) == (2, 0, 0, 2.45)
    assert row["description"] == (
        "Move Duct 2 and 4 more 50 mm down: clears 2, creates 0, headroom 2.45 m. Reconnect Leg."
    )
    scene.assert_rerun_agrees(row)


@in_both_frames
def test_a_move_avoids_a_model_that_is_in_no_test(host, tmp_path, frame):
    tray = {"Tray": ("IfcCableCarrierSegment", create_box((-2, -0.5, 2.42), (2, -0.18, 2.48)))}
    scene = Scene(host, tmp_path, frame, structure=SLABS | BEAM, services={"Duct": make_duct()}, electrical=tray)

    row = scene.suggest()

    assert scene.get_local_move(row) == (0, 0.12, -0.05)
    scene.agent.call("save_clash_test", name="Trays", a="model:electrical", b="model:services")
    scene.assert_rerun_agrees(row)


def test_the_reason_names_what_is_in_the_way(host, tmp_path):
    ceiling = {"Ceiling": ("IfcCovering", create_box((-8, -8, 2.46), (8, 8, 2.48)))}
    scene = Scene(host, tmp_path, structure=SLABS | BEAM, services={"Duct": make_duct()}, architecture=ceiling)

    # Below the ceiling and above the soffit there is room, but in another space.
    row = scene.suggest(max_move=2)

    assert row["reason"] == "No move of Duct within 2000 mm clears it without hitting Ceiling, Soffit."
    assert (row["move_guids"], row["dz"], row["clears"]) == (None, None, None)


def test_max_move_is_inclusive_and_a_slot_of_the_exact_size_is_found(ifc_host, tmp_path):
    ceiling = {"Ceiling": ("IfcCovering", create_box((-8, -8, 2.43), (8, 8, 2.45)))}
    scene = Scene(ifc_host, tmp_path, structure=SLABS | BEAM | ceiling, services={"Duct": make_duct()})

    assert scene.suggest(max_move="49 mm")["reason"] == "No move of Duct within 49 mm clears it."
    row = scene.suggest(max_move="50 mm")
    assert scene.get_local_move(row) == (0, 0, -0.05)
    scene.assert_rerun_agrees(row)


@pytest.mark.revit
def test_the_cheaper_trade_moves_unless_the_order_is_overridden(host, tmp_path):
    pipes = {"Pipe": make_pipe((0, -3, 2.82), (0, 3, 2.82))}
    scene = Scene(host, tmp_path, ventilation={"Duct": make_duct()}, heating=pipes, structure=SLABS)

    row = scene.suggest()
    assert (scene.get_names(row["move_guids"]), scene.get_local_move(row)) == (["Pipe"], (0, 0, 0.03))
    for order in (["Ducts"], ["model:ventilation", "pipe"]):
        row = scene.suggest(trade_order=order)
        assert (scene.get_names(row["move_guids"]), scene.get_local_move(row)) == (["Duct"], (0, 0, -0.03))


def test_an_order_stored_with_the_test_outlasts_edits_and_yields_to_the_argument(host, tmp_path):
    pipes = {"Pipe": make_pipe((0, -3, 2.82), (0, 3, 2.82))}
    scene = Scene(host, tmp_path, ventilation={"Duct": make_duct()}, heating=pipes, structure=SLABS)
    agent = host.agent
    test_name = agent.fetch_rows("get_clashes")[0]["test"]

    assert "'cable'" in agent.expect_error("save_clash_test", name=test_name, trade_order=["cable"])["message"]
    agent.call("save_clash_test", name=test_name, trade_order=["duct"])
    agent.call("save_clash_test", name=test_name, tolerance="10 mm")
    assert scene.get_names(scene.suggest()["move_guids"]) == ["Duct"]
    assert scene.get_names(scene.suggest(trade_order=["pipe"])["move_guids"]) == ["Pipe"]
    agent.call("save_clash_test", name=test_name, trade_order=[])
    assert scene.get_names(scene.suggest()["move_guids"]) == ["Pipe"]


def test_the_setting_overrides_the_order_and_a_read_only_session_may_ask(tmp_path):
    paths = [
        write_meshes(tmp_path / f"{name}.ifc", {name: corners}, {name: ifc_class})
        for name, (ifc_class, corners) in {"Duct": make_duct(), "Pipe": make_pipe((0, -3, 2.82), (0, 3, 2.82))}.items()
    ]
    project = tmp_path / "project.nwdproj"
    with start_gateway(tmp_path / "home", "--open", paths[0], "--open", paths[1]) as agent:
        save_and_run_test(agent, a="model:Duct", b="model:Pipe")
        agent.call("save_file", path=str(project))
    with start_gateway(tmp_path / "home", "--read-only", "--open", project, NWD_MCP_TRADE_ORDER="duct, pipe") as agent:
        (row,) = agent.fetch_rows("suggest_fixes")
    assert row["description"] == "Move Duct 30 mm down: clears 1, creates 0."


def test_the_costlier_element_moves_if_the_cheaper_cannot(ifc_host, tmp_path):
    pipes = {"Pipe": make_pipe((0, -3, 3.2), (0, 3, 3.2))}
    scene = Scene(ifc_host, tmp_path, ventilation={"Duct": make_duct(bottom=2.88)}, heating=pipes, structure=SLABS)

    row = scene.suggest(max_move=0.2)

    assert (scene.get_names(row["move_guids"]), scene.get_local_move(row)) == (["Duct"], (0, 0, -0.03))


@in_both_frames
def test_a_drain_moves_only_sideways(ifc_host, tmp_path, frame):
    # Lowering it by 40 mm would clear the bracket, but would take the fall from the pipe that it runs into.
    bracket = {"Bracket": ("IfcBeam", create_box((-0.1, -0.2, 2.51), (0.1, 0.4, 3.25)))}
    drain = {"Pipe": make_pipe((-3, 0, 2.56), (3, 0, 2.44))}
    scene = Scene(ifc_host, tmp_path, frame, structure=SLABS | bracket, services=drain)

    row = scene.suggest()

    # The bracket's corner is 8 mm above the center line where that is highest.
    assert scene.get_local_move(row) == (0, -math.ceil(1000 * (0.2 + math.sqrt(0.05**2 - 0.008**2))) / 1000, 0)
    assert row["dz"] == 0
    assert scene.suggest(max_move=0.1)["reason"].endswith("A drain moves only sideways, to keep its fall.")
    scene.assert_rerun_agrees(row)


def test_a_bend_between_drains_is_a_drain(ifc_host, tmp_path):
    plumbing = {
        "Pipe 1": make_pipe((-3, 0, 2.88), (-0.1, 0, 2.82)),
        "Bend": ("IfcPipeFitting", create_box((-0.1, -0.05, 2.77), (0.05, 0.1, 2.87))),
        "Pipe 2": make_pipe((0, 0.1, 2.82), (0, 3, 2.76)),
    }
    stub = {"Duct": ("IfcDuctSegment", create_box((-0.05, -3, 2.5), (0.55, 0.05, 2.8)))}
    scene = Scene(ifc_host, tmp_path, ventilation=stub, plumbing=plumbing)

    row = scene.suggest()

    assert (scene.get_names(row["move_guids"]), scene.get_local_move(row)) == (["Duct"], (0, 0, -0.03))
    assert scene.suggest(trade_order=["drain"])["dz"] == 0


@in_both_frames
def test_a_new_opening_is_the_last_resort_and_is_reported(ifc_host, tmp_path, frame):
    def make_wall(opening_bottom):
        opening = trimesh.creation.box(bounds=[(1.9, -0.32, opening_bottom), (2.3, 0.32, 2.82)])
        wall = trimesh.creation.box(bounds=[(2, -8, 0), (2.2, 8, 3.25)]).difference(opening)
        return {"Wall": ("IfcWall", np.array(wall.triangles))}

    for opening_bottom, created_count in ((2.44, 0), (2.48, 1)):
        directory = tmp_path / str(created_count)
        directory.mkdir()
        structure = SLABS | BEAM | make_wall(opening_bottom)
        scene = Scene(ifc_host, directory, frame, structure=structure, services={"Duct": make_duct()})
        row = scene.suggest()
        assert (scene.get_local_move(row), row["clears"], row["creates"]) == ((0, 0, -0.05), 1, created_count)
        assert row["description"].endswith("It needs a new opening in Wall.") == bool(created_count)
        scene.assert_rerun_agrees(row)


def test_an_existing_penetration_is_no_obstacle_and_needs_an_opening(ifc_host, tmp_path):
    wall = {"Wall": ("IfcWall", create_box((2, -8, 0), (2.2, 8, 3.25)))}
    scene = Scene(ifc_host, tmp_path, structure=SLABS | BEAM | wall, services={"Duct": make_duct()})

    collision, penetration = scene.agent.fetch_rows("suggest_fixes")

    assert (scene.get_local_move(collision), collision["clears"], collision["creates"]) == ((0, 0, -0.05), 1, 0)
    assert penetration["reason"] == "No move of Duct within 500 mm clears it. It needs an opening."
    scene.assert_rerun_agrees(collision)


def test_a_clearance_test_gets_its_gap(host, tmp_path):
    test = {"type": "clearance", "tolerance": 0.04}
    scene = Scene(host, tmp_path, test=test, structure=SLABS | BEAM, services={"Duct": make_duct()})

    row = scene.suggest()

    assert scene.get_local_move(row) == (0, 0, -0.091)
    scene.assert_rerun_agrees(row)


def test_the_runs_of_one_issue_move_together(ifc_host, tmp_path):
    pipes = {f"Pipe {y}": make_pipe((-3, y, z), (3, y, z)) for y, z in ((0, 2.73), (0.2, 2.77))}
    pipes["Skew pipe"] = make_pipe((-1, 1, 2.72), (1, 2, 2.72))
    scene = Scene(ifc_host, tmp_path, structure=SLABS | BEAM, services=pipes)
    (group,) = scene.agent.fetch_rows("group_clashes", by="model")

    row = scene.suggest(clash_ids=[f"#{group['issue']}"])

    assert (row["issue"], row["id"], row["count"]) == (group["issue"], group["id"], 3)
    assert (scene.get_local_move(row), row["clears"]) == ((0, 0, -0.07), 3)
    scene.assert_rerun_agrees(row)


def test_insulation_moves_with_its_pipe(ifc_host, tmp_path):
    services = {
        "Pipe": make_pipe((-3, 0, 2.73), (3, 0, 2.73)),
        "Insulation": ("IfcCovering", create_cylinder(0.08, (-3, 0, 2.73), (3, 0, 2.73))),
    }
    scene = Scene(ifc_host, tmp_path, structure=SLABS | BEAM, services=services)
    clash = next(clash for clash in scene.agent.fetch_rows("get_clashes") if clash["b_name"] == "Pipe")

    row = scene.suggest(clash_ids=[clash["id"]])

    assert (scene.get_names(row["move_guids"]), scene.get_local_move(row)) == (["Insulation", "Pipe"], (0, 0, -0.06))
    scene.assert_rerun_agrees(row)


@in_both_frames
@pytest.mark.parametrize(
    ("service", "expected_move"),
    [
        (("IfcUnitaryEquipment", create_box((0.12, -0.5, 0), (1.5, 0.5, 1.2))), (0.08, 0, 0)),
        (make_pipe((0.17, 0, 2), (3, 0, 2)), (0.03, 0, 0)),
        (make_pipe((0, 0.22, -1), (0, 0.22, 5)), (0, 0.03, 0)),
    ],
    ids=["equipment", "free-end", "riser"],
)
def test_other_shapes_leave_a_column_by_the_shortest_way(ifc_host, tmp_path, frame, service, expected_move):
    scene = Scene(ifc_host, tmp_path, frame, structure=COLUMN, services={"Service": service}, slabs=SLABS)

    row = scene.suggest()

    assert scene.get_local_move(row) == expected_move
    scene.assert_rerun_agrees(row)


def test_structure_moves_only_if_the_order_lists_it(ifc_host, tmp_path):
    wall = {"Wall": ("IfcWall", create_box((0.16, -2, 0), (0.36, 2, 3.25)))}
    scene = Scene(ifc_host, tmp_path, structure=COLUMN, architecture=wall)

    assert scene.suggest()["reason"] == "Neither Column nor Wall is a service, or listed in trade_order."
    assert scene.get_local_move(scene.suggest(trade_order=["fabric"])) == (0.04, 0, 0)


def test_duplicates_stale_results_and_resolved_clashes_get_no_move(ifc_host, tmp_path):
    scene = Scene(ifc_host, tmp_path, first={"Duct": make_duct()}, second={"Copy": make_duct()})
    assert scene.suggest()["reason"] == "It is a duplicate: delete one of the two elements."

    scene = Scene(ifc_host, tmp_path, structure=BEAM, services={"Duct": make_duct()})
    row, path = scene.suggest(), scene.project.paths[1]
    translate_elements(path, path, get_translations(row))
    scene.project.replace_file(path.name, path)
    assert scene.suggest()["reason"] == "Its elements do not clash where they are now. Run the test again."
    (clash,) = scene.agent.fetch_rows("get_clashes")
    scene.agent.call("run_clash_tests")
    assert scene.suggest(clash_ids=[clash["id"]])["reason"] == "It is resolved."
    assert scene.agent.call("suggest_fixes")["total"] == 0


def test_invalid_arguments_are_refused_and_nothing_changes(agent):
    assert agent.expect_error("suggest_fixes")["message"] == "No clash test has been run."
    save_and_run_test(agent)
    before = agent.call("get_clashes"), agent.call("list_clash_tests"), agent.call("get_document_info")
    for arguments, code, text in (
        ({"max_move": 0}, "INVALID_ARGUMENT", "max_move must be from 1 mm to 10 m. Received 0 m."),
        ({"max_move": 300}, "INVALID_ARGUMENT", "Received 300 m."),
        ({"max_move": "3 kg"}, "INVALID_ARGUMENT", "max_move"),
        ({"trade_order": ["plumbers"]}, "INVALID_ARGUMENT", "unknown trade 'plumbers'"),
        ({"trade_order": ["model:absent"]}, "NOT_FOUND", "absent"),
        ({"clash_ids": ["#999"]}, "NOT_FOUND", "#999"),
    ):
        error = agent.expect_error("suggest_fixes", **arguments)
        assert error["code"] == code
        assert text in error["message"]

    reply = agent.call("suggest_fixes")

    assert len(reply["rows"]) == 5 < reply["total"]
    assert (agent.call("get_clashes"), agent.call("list_clash_tests"), agent.call("get_document_info")) == before


def test_the_duct_against_a_drain_in_a_real_building_is_cleared(ifc_host, tmp_path):
    trades = ("plumbing", "ventilation")
    paths = {trade: require_shared_file(f"data/ifc/digitalhub/{trade}-rev1.ifczip") for trade in trades}
    agent = ifc_host.open(*paths.values())
    save_and_run_test(agent, a="model:plumbing-rev1", b="model:ventilation-rev1")
    before = read_clashing_pairs(agent)
    (clash,) = agent.fetch_rows("get_clashes")

    (row,) = agent.fetch_rows("suggest_fixes", clash_ids=[clash["id"]])

    moved_path = tmp_path / "ventilation-rev1.ifc"
    assert translate_elements(paths["ventilation"], moved_path, get_translations(row))
    agent.call("update_models", action="replace", model="ventilation-rev1", path=str(moved_path), discard_changes=True)
    agent.call("run_clash_tests")
    after = read_clashing_pairs(agent)
    assert (len(before - after), len(after - before)) == (row["clears"], row["creates"]) == (1, 0)
    assert math.hypot(row["dx"], row["dy"], row["dz"]) < 0.02
