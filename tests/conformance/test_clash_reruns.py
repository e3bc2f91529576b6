"""What a run does to earlier results: growth, fixes, untested elements and changed files."""

import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.clash_models import (
    GRAY,
    TEST_NAME,
    Project,
    get_clashes_by_pair,
    make_beam,
    make_duct,
    run_clash_test,
    save_and_run_test,
    write_bars,
)
from tests.support.harness import require_shared_file


def make_pipe(depth, x=0.0):
    """Return a pipe of 0.1 by 0.1 m that ends `depth` meters inside the underside of the block at `x`."""
    return "IfcPipeSegment", Solid((x, 0, depth - 1), "z", 1, 0.1, 0.1, GRAY)


def make_block(x=0.0):
    return "IfcSlab", Solid((x, 0, 0), "z", 2, 2, 2, GRAY)


class BlockProject:
    """Blocks at x = 0 and x = 5, against services that a test exports again with the same GlobalIds."""

    def __init__(self, host, directory, services, **definition):
        self.directory = directory
        frame = write_bars(directory / "frame.ifc", {"West": make_block(), "East": make_block(5)})
        self.project = Project(host, directory, frame, write_bars(directory / "services.ifc", services))
        self.agent = self.project.agent
        save_and_run_test(self.agent, a="model:frame", b="model:services", **definition)

    def export(self, **services):
        self.project.replace_file("services.ifc", write_bars(self.directory / "services.ifc", services))


def get_changes(agent, **arguments):
    return [(row["change"], row["remark"]) for row in agent.fetch_rows("compare_clashes", **arguments)]


def get_latest_snapshot(agent):
    return agent.fetch_rows("compare_clashes", tests=TEST_NAME, list_snapshots=True)[0]["snapshot"]


def test_an_approved_clash_that_grows_is_reopened_and_counted(host, tmp_path):
    blocks = BlockProject(host, tmp_path, {"Grows": make_pipe(0.02), "Stays": make_pipe(0.02, 5)})
    agent = blocks.agent
    agent.call("update_clashes", test=TEST_NAME, status="approved", assignee="Ana", save_rule="Sleeves")
    blocks.export(Grows=make_pipe(0.5), Stays=make_pipe(0.02, 5))

    reply = agent.call("run_clash_tests")

    assert (reply["reopened"], reply["rows"][0][reply["columns"].index("reopened")]) == (1, 1)
    rows = get_clashes_by_pair(agent)
    assert (rows["West", "Grows"]["status"], rows["West", "Grows"]["assignee"]) == ("active", "Ana")
    assert "480 mm deeper" in rows["West", "Grows"]["comments"][0][0]
    assert rows["East", "Stays"]["status"] == "approved"
    assert get_changes(agent) == [("reopened", "480 mm deeper"), ("persisting", None)]
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    assert [run_clash_test(agent)[name] for name in ("approved", "reopened")] == [2, 0]


def test_growth_is_measured_from_the_approval(host, tmp_path):
    blocks = BlockProject(host, tmp_path, {"Pipe": make_pipe(0.02)})
    blocks.agent.call("update_clashes", test=TEST_NAME, status="approved")
    reopened_counts = []
    for depth in (0.012, 0.02, 0.0215, 0.023):
        blocks.export(Pipe=make_pipe(depth))
        reopened_counts.append(run_clash_test(blocks.agent)["reopened"])
    assert reopened_counts == [0, 0, 0, 1]


def test_growth_in_a_run_of_clash_detective_is_found_by_the_next_run(navisworks_host, tmp_path):
    blocks = BlockProject(navisworks_host, tmp_path, {"Pipe": make_pipe(0.02)})
    blocks.agent.call("update_clashes", test=TEST_NAME, status="approved")
    run_clash_test(blocks.agent)
    blocks.export(Pipe=make_pipe(0.5))
    navisworks_host.standin.run_command("run_clash_test", test=TEST_NAME)
    assert run_clash_test(blocks.agent)["reopened"] == 1


def test_overlap_volume_tells_a_wider_duct_from_a_longer_one(ifc_host, tmp_path):
    def make_bar(x, length, width):
        return "IfcDuctSegment", Solid((x - length / 2, 0, 1), "x", length, width, 0.2, GRAY)

    wall = "IfcWall", Solid((0, -4, 1), "y", 8, 0.2, 8, GRAY)
    project = Project(
        ifc_host, tmp_path, write_bars(tmp_path / "bars.ifc", {"Wall": wall, "Duct": make_bar(0, 1, 0.4)})
    )
    agent = project.agent
    save_and_run_test(agent, a="model:bars", b=None)
    reply = agent.call("get_clashes")
    assert (reply["rows"][0][reply["columns"].index("overlap_volume")], reply["units"]["overlap_volume"]) == (
        0.016,
        "m³",
    )
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    reopened_counts = []
    for length, width in ((2, 0.4), (1, 0.8)):
        project.replace_file(
            "bars.ifc", write_bars(tmp_path / "bars.ifc", {"Wall": wall, "Duct": make_bar(0, length, width)})
        )
        reopened_counts.append(run_clash_test(agent)["reopened"])
    assert reopened_counts == [0, 1]
    assert get_changes(agent) == [("reopened", "100% larger")]


@pytest.mark.parametrize(
    ("depth", "expected"),
    [(0.008, ("vanished", "the elements still overlap")), (0, ("fixed", None)), (-0.1, ("fixed", None))],
)
def test_a_clash_is_fixed_only_if_the_elements_are_clear(host, tmp_path, depth, expected):
    blocks = BlockProject(host, tmp_path, {"Pipe": make_pipe(0.05), "Other": make_pipe(0.05, 5)})
    agent, first_snapshot = blocks.agent, get_latest_snapshot(blocks.agent)
    blocks.export(Pipe=make_pipe(depth), Other=make_pipe(0.05, 5))
    assert run_clash_test(agent)["resolved"] == 1
    assert get_changes(agent)[0] == expected
    assert get_changes(agent, before=first_snapshot, after=get_latest_snapshot(agent))[0] == expected


@pytest.mark.parametrize(
    ("kind", "depth", "reason"),
    [("hard", 0.05, "the elements still overlap"), ("clearance", -0.03, "the elements are still too close")],
)
def test_a_clash_resolved_by_hand_is_not_fixed(host, tmp_path, kind, depth, reason):
    agent = BlockProject(host, tmp_path, {"Pipe": make_pipe(depth)}, type=kind).agent
    run_clash_test(agent)
    agent.call("update_clashes", test=TEST_NAME, status="resolved")
    assert get_changes(agent) == [("vanished", reason)]


def test_reviews_survive_a_missing_file(ifc_host, tmp_path):
    files = {"frame": {"Beam": make_beam()}, "air": {"Supply": make_duct(y=-1)}, "smoke": {"Flue": make_duct(y=1)}}
    agent = ifc_host.open(*(write_bars(tmp_path / f"{name}.ifc", bars) for name, bars in files.items()))
    save_and_run_test(agent, a="model:frame", b=["model:air", "model:smoke"])
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    agent.call("save_file", path=str(tmp_path / "week.nwdproj"))
    agent.call("close_file")
    (tmp_path / "smoke.ifc").rename(tmp_path / "offline")
    agent.call("open_file", path=str(tmp_path / "week.nwdproj"))

    reply = agent.call("run_clash_tests")

    assert reply["not_tested"] == {"reason": "smoke.ifc is missing", "results": 1}
    assert {pair[1]: (row["status"], row["not_tested"]) for pair, row in get_clashes_by_pair(agent).items()} == {
        "Supply": ("approved", None),
        "Flue": ("approved", "smoke.ifc is missing"),
    }
    assert get_changes(agent) == [("not_tested", "smoke.ifc is missing"), ("persisting", None)]
    (tmp_path / "offline").rename(tmp_path / "smoke.ifc")
    agent.call("update_models")
    assert [run_clash_test(agent)[name] for name in ("total", "approved", "not_tested")] == [2, 2, 0]
    assert "not_tested" not in agent.call("get_clashes")["columns"]


def test_an_approval_returns_with_an_element_that_one_export_left_out(host, tmp_path):
    services = {"Stays": make_pipe(0.05), "Omitted": make_pipe(0.05, 5)}
    blocks = BlockProject(host, tmp_path, services)
    blocks.agent.call("update_clashes", test=TEST_NAME, status="approved")
    blocks.export(Stays=services["Stays"])
    assert run_clash_test(blocks.agent)["resolved"] == 1
    blocks.export(**services)
    assert run_clash_test(blocks.agent)["approved"] == 2


def test_the_result_of_an_element_without_a_mesh_is_not_tested(ifc_host, tmp_path):
    blocks = BlockProject(ifc_host, tmp_path, {"Pipe": make_pipe(0.05), "Other": make_pipe(0.05, 5)})
    blocks.export(Pipe=("IfcPipeSegment", None), Other=make_pipe(0.05, 5))
    not_tested = blocks.agent.call("run_clash_tests")["not_tested"]
    assert (not_tested["reason"], not_tested["results"], not_tested["examples"]) == ("no mesh", 1, ["Pipe"])
    assert get_changes(blocks.agent) == [("not_tested", "no mesh"), ("persisting", None)]


def test_a_run_names_a_source_that_changed_on_disk(host, tmp_path):
    blocks = BlockProject(host, tmp_path, {"Pipe": make_pipe(0.05)})
    assert "changed_on_disk" not in blocks.agent.call("run_clash_tests")
    host.prepare_file(write_bars(tmp_path / "services.ifc", {"Pipe": make_pipe(0.125)}))
    assert blocks.agent.call("run_clash_tests")["changed_on_disk"] == ["services.ifc"]
    blocks.agent.call("update_models")
    assert "changed_on_disk" not in blocks.agent.call("run_clash_tests")


def test_a_rerun_tests_only_the_changed_elements(ifc_host, tmp_path):
    blocks = BlockProject(ifc_host, tmp_path, {"Moves": make_pipe(0.05), "Stays": make_pipe(0.05, 5)})
    blocks.export(Moves=make_pipe(0.07), Stays=make_pipe(0.05, 5), Twin=make_pipe(0.05, 5))
    assert blocks.agent.call("run_clash_tests")["unchanged_elements"] == 3
    assert {pair: row["distance"] for pair, row in get_clashes_by_pair(blocks.agent).items()} == {
        ("West", "Moves"): -0.07,
        ("East", "Stays"): -0.05,
        ("East", "Twin"): -0.05,
    }
    blocks.agent.call("save_clash_test", name=TEST_NAME, tolerance="60 mm")
    assert run_clash_test(blocks.agent)["resolved"] == 2


def test_a_virtual_element_never_clashes(ifc_host, tmp_path):
    services = {"Pipe": make_pipe(0.05), "Boundary": ("IfcVirtualElement", make_pipe(0.05, 5)[1])}
    assert list(get_clashes_by_pair(BlockProject(ifc_host, tmp_path, services).agent)) == [("West", "Pipe")]


def test_a_room_is_found_by_its_shape_and_not_its_box(host, tmp_path):
    """The diagonal corridor's box covers the clash, and its shape is 2 m away."""
    import ifcopenshell

    spaces = {
        "Corridor": ("IfcSpace", Solid((0, 0, 0), "z", 2.5, 20, 1, GRAY)),
        "Toilet": ("IfcSpace", Solid((3, -3, 0), "z", 2.5, 2, 2, GRAY)),
    }
    path = write_bars(tmp_path / "bars.ifc", spaces | {"Beam": make_beam(3), "Duct": make_duct(3, -1.6)})
    file = ifcopenshell.open(path)
    corridor = next(space for space in file.by_type("IfcSpace") if space.Name == "Corridor")
    placement = corridor.ObjectPlacement.RelativePlacement
    corridor.ObjectPlacement.RelativePlacement = file.createIfcAxis2Placement3D(
        placement.Location, file.createIfcDirection((0.0, 0.0, 1.0)), file.createIfcDirection((1.0, 1.0, 0.0))
    )
    file.write(path)
    agent = host.open(path)
    save_and_run_test(agent, a=agent.find_item_id("Beam"), b=agent.find_item_id("Duct"))
    assert [row["room"] for row in agent.fetch_rows("get_clashes")] == ["Toilet"]


def test_a_real_revision_fixes_no_pair_that_still_overlaps(ifc_host):
    trades = ("architecture", "ventilation")
    agent = ifc_host.open(*(require_shared_file(f"data/ifc/digitalhub/{trade}-rev1.ifczip") for trade in trades))
    first_total = save_and_run_test(agent, a="model:architecture-rev1", b="model:ventilation-rev1")["total"]
    for trade in trades:
        path = require_shared_file(f"data/ifc/digitalhub/{trade}-rev2.ifczip")
        agent.call("update_models", action="replace", model=f"{trade}-rev1", path=str(path), discard_changes=True)
    run_clash_test(agent)

    counts = agent.call("compare_clashes")["counts"]

    # The second revision keeps the layout, so nearly every clash is still there.
    assert counts["persisting"] > 0.95 * first_total
    resolved = {row["id"]: row for row in agent.fetch_rows("get_clashes", status="resolved")}
    for row in (resolved[change["id"]] for change in agent.fetch_rows("compare_clashes", show="fixed")):
        assert agent.call("measure", a=row["a_id"], b=row["b_id"])["distance"] > 0


def test_the_rooms_of_a_real_riser_are_the_toilets_beside_it(ifc_host):
    agent = ifc_host.open(
        *(require_shared_file(f"data/ifc/digitalhub/{trade}-rev1.ifczip") for trade in ("architecture", "plumbing"))
    )
    save_and_run_test(agent, a="model:architecture-rev1", b="model:plumbing-rev1")
    rooms = [row["room"] for row in agent.fetch_rows("get_clashes", within=[51.9, 16.4, 0, 52.5, 16.9, 7])]
    assert any("WC Herren Ost" in room for room in rooms)
    assert all("WC" in room for room in rooms), rooms
