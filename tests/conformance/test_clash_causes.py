"""The causes of clashes, the trend and `clash_history`, against planted changes."""

import csv
import math

import ifcopenshell
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.clash_models import (
    GRAY,
    TEST_NAME,
    Project,
    make_beam,
    make_duct,
    run_clash_test,
    save_and_run_test,
    write_bars,
)
from tests.support.polling import wait_until

BEAMS = {f"B{index}": make_beam(5.0 * index) for index in range(10, 16)}
DUCTS = {f"D{index}": make_duct(60, index - 2, depth=-0.03) for index in (1, 2, 3)}
"""They pass 30 mm below B12."""
OTHER_DUCTS = {
    "D4": make_duct(50),
    "D5": make_duct(55, depth=-0.5),
    "D7": make_duct(70, depth=-0.5),
    "D6": make_duct(65),
}
"""D4 and D6 clash with B10 and B13."""


def translate_bar(bar, *offsets):
    ifc_class, solid = bar
    return ifc_class, solid._replace(start=tuple(a + b for a, b in zip(solid.start, offsets, strict=True)))


class Site:
    """A structure and its services, placed at `origin` and rotated by `degrees`, with one test that has run."""

    def __init__(
        self, host, directory, structure=BEAMS, services=DUCTS | OTHER_DUCTS, degrees=0, origin=(0.0, 0.0, 0.0)
    ):
        self._directory, self._degrees, self._origin = directory, degrees, origin
        self._project = Project(host, directory, self._write("structure", structure), self._write("services", services))
        self.agent = self._project.agent
        save_and_run_test(self.agent)

    def rerun(self, seed="first", **bars_by_file):
        """Overwrite the files in place, with the GlobalIds of `seed`, and run the test."""
        for name, bars in bars_by_file.items():
            self._project.replace_file(f"{name}.ifc", self._write(name, bars, seed))
        run_clash_test(self.agent)

    def get_causes(self, **arguments):
        rows = self.agent.fetch_rows("compare_clashes", **arguments)
        return sorted((row["change"], row["cause"]) for row in rows if row["change"] != "persisting" or row["cause"])

    def _write(self, name, bars, seed="first"):
        path = write_bars(self._directory / f"{name}.ifc", bars, seed)
        file, angle = ifcopenshell.open(path), math.radians(self._degrees)
        placements = file.by_type("IfcLocalPlacement")
        direction = file.createIfcDirection((math.cos(angle), math.sin(angle), 0.0))
        axes = file.createIfcAxis2Placement3D(
            file.createIfcCartesianPoint(self._origin), file.createIfcDirection((0.0, 0.0, 1.0)), direction
        )
        parent = file.createIfcLocalPlacement(None, axes)
        for placement in placements:
            placement.PlacementRelTo = parent
        file.write(path)
        return path


@pytest.mark.revit
@pytest.mark.parametrize(
    ("seed", "placement"),
    [("first", {}), ("second", {"degrees": 31, "origin": (412_000.0, 5_630_000.0, 90.0)})],
    ids=["same GlobalIds", "new GlobalIds, rotated and far from the origin"],
)
def test_a_lowered_beam_is_the_cause(host, tmp_path, seed, placement):
    site = Site(host, tmp_path, **placement)
    site.rerun(seed, structure=BEAMS | {"B12": translate_bar(BEAMS["B12"], 0, 0, -0.08)})
    reply = site.agent.call("compare_clashes")
    assert reply["causes"] == ["3 new clashes come from beam B12, lowered 80 mm"]
    assert site.get_causes() == [("new", "beam B12, lowered 80 mm")] * 3


def test_each_kind_of_change_is_named(host, tmp_path):
    site = Site(host, tmp_path)
    deeper_beam = ("IfcBeam", BEAMS["B12"][1]._replace(height=0.7))
    services = DUCTS | {
        "D4": translate_bar(OTHER_DUCTS["D4"], 0, 0.25, -0.2),
        "D5": translate_bar(OTHER_DUCTS["D5"], 0, 0, 0.6),
        "D8": make_duct(75, y=1),
    }
    # B11 slides along itself and B15 sideways, but D5 and D8 would clash with them anyway.
    moved = {"B11": translate_bar(BEAMS["B11"], 0, 0.1, 0), "B15": translate_bar(BEAMS["B15"], 0.1, 0, 0)}
    site.rerun(structure=BEAMS | moved | {"B12": deeper_beam}, services=services)
    assert site.get_causes() == [
        ("fixed", "duct segment D4, lowered 200 mm and moved 250 mm in +y"),
        *[("new", "beam B12, reshaped (extent in z 500 to 700 mm)")] * 3,
        ("new", "duct segment D5, raised 600 mm"),
        ("new", "duct segment D8, added"),
        ("vanished", "duct segment D6, removed"),
    ]


def test_both_elements_are_named_if_neither_change_suffices(ifc_host, tmp_path):
    site = Site(ifc_host, tmp_path)
    raised = {name: translate_bar(duct, 0, 0, 0.03) for name, duct in DUCTS.items()}
    site.rerun(structure=BEAMS | {"B12": translate_bar(BEAMS["B12"], 0, 0, -0.03)}, services=OTHER_DUCTS | raised)
    assert site.agent.call("compare_clashes")["causes"] == [
        "3 new clashes come from beam B12, lowered 30 mm; "
        "duct segment D1 and 2 more elements of services.ifc, raised 30 mm"
    ]


def test_a_closed_opening_is_found_although_the_box_is_the_same(ifc_host, tmp_path):
    wall = {"W1": ("IfcWall", Solid((0, -2, 2), "y", 4, 0.3, 4, GRAY))}
    structure = write_bars(
        tmp_path / "structure.ifc", wall | {"O1": ("IfcOpeningElement", Solid((-1, 0, 2.65), "x", 2, 0.8, 0.5, GRAY))}
    )
    file = ifcopenshell.open(structure)
    file.createIfcRelVoidsElement(
        ifcopenshell.guid.new(), None, None, None, *file.by_type("IfcWall"), *file.by_type("IfcOpeningElement")
    )
    file.write(structure)
    project = Project(ifc_host, tmp_path, structure, write_bars(tmp_path / "services.ifc", {"D1": make_duct()}))
    assert save_and_run_test(project.agent)["total"] == 0
    project.replace_file("structure.ifc", write_bars(structure, wall))
    run_clash_test(project.agent)
    expected = "1 new clash comes from wall W1, reshaped within the same extents"
    assert project.agent.call("compare_clashes")["causes"] == [expected]


def test_a_merged_assembly_is_not_blamed_on_the_service(ifc_host, tmp_path):
    site = Site(ifc_host, tmp_path, {"Truss": {"Chord": make_beam()}}, {"D1": make_duct()})
    merged = ("IfcElementAssembly", make_beam()[1])
    site.rerun(structure={"Truss": merged}, services={"D1": translate_bar(make_duct(), 0.3, 0, 0)})
    assert site.get_causes(show="new") == [("new", "element assembly Truss, exported as one piece instead of as parts")]


def test_a_changed_test_is_not_blamed_on_an_element(ifc_host, tmp_path):
    site = Site(ifc_host, tmp_path)
    site.agent.call("save_clash_test", name=TEST_NAME, type="clearance", tolerance="40 mm")
    site.rerun()
    assert site.get_causes(show="new") == [("new", "the test was changed")] * 3


def test_an_element_that_enters_a_side_is_not_called_added(ifc_host, tmp_path):
    site = Site(ifc_host, tmp_path)
    site.agent.call("save_clash_test", name="One beam", a=site.agent.find_item_id("B10"), b="model:services")
    run_clash_test(site.agent, "One beam")
    site.agent.call("save_clash_test", name="One beam", a="model:structure")
    run_clash_test(site.agent, "One beam")
    assert site.get_causes(tests="One beam") == [("new", "beam B13, newly tested")]


@pytest.mark.parametrize("pattern", ["*.run.gz", "*.outline.gz"])
def test_damaged_records_leave_the_comparison_without_causes(ifc_host, tmp_path, pattern):
    site = Site(ifc_host, tmp_path)
    site.rerun(structure=BEAMS | {"B12": translate_bar(BEAMS["B12"], 0, 0, -0.08)})
    originals = {path: path.read_bytes() for path in (ifc_host.home / "snapshots").glob(pattern)}
    for path, content in originals.items():
        path.write_bytes(content[:40])
    reply = site.agent.call("compare_clashes")
    for path, content in originals.items():
        path.write_bytes(content)
    assert (reply["counts"]["new"], "causes" in reply) == (3, False)
    assert TEST_NAME in reply["causes_note"]


def test_history_has_a_row_per_clash_per_run(host, tmp_path):
    site = Site(host, tmp_path)
    lowered = BEAMS | {"B12": translate_bar(BEAMS["B12"], 0, 0, -0.08)}
    site.rerun(structure=lowered)
    site.rerun("second", structure=lowered)
    site.rerun("second", structure=BEAMS)
    sql = "SELECT run, change, cause, count(*) AS n FROM clash_history GROUP BY ALL ORDER BY ALL"
    expected = [
        [1, "new", None, 2],
        [2, "new", "beam B12, lowered 80 mm", 3],
        [2, "persisting", None, 2],
        [3, "persisting", None, 5],
        [4, "fixed", "beam B12, raised 80 mm", 3],
        [4, "persisting", None, 2],
    ]
    assert site.agent.call("query", sql=sql)["rows"] == expected
    assert site.agent.call("query", sql="SELECT count(DISTINCT first_id) FROM clash_history")["rows"] == [[5]]
    path = tmp_path / "trend.csv"
    assert site.agent.call("query", sql=sql, path=str(path))["total"] == 6
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [[str(cell or "") for cell in row] for row in expected]


def test_history_omits_a_run_that_was_not_saved(ifc_host, tmp_path):
    site = Site(ifc_host, tmp_path)
    site.agent.call("save_file", path=str(project := tmp_path / "site.nwdproj"))
    saved_run = site.agent.fetch_rows("list_clash_tests")[0]["last_run"]

    def run_at_a_later_time():
        site.rerun()
        return site.agent.fetch_rows("list_clash_tests")[0]["last_run"] > saved_run

    wait_until(run_at_a_later_time)
    site.agent.call("open_file", path=str(project), discard_changes=True)
    sql = "SELECT run, change, count(*) FROM clash_history GROUP BY ALL ORDER BY ALL"
    before = site.agent.call("query", sql=sql)["rows"]
    site.rerun()
    assert before[0] == [1, "new", 2]
    assert site.agent.call("query", sql=sql)["rows"] == [*before, [len(before) + 1, "persisting", 2]]
