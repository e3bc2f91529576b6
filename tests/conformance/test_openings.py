"""The opening schedule, its exports and its tracker, on planted penetrations."""

import ifcopenshell
import ifcopenshell.geom
import ifcopenshell.util.element
import ifcopenshell.validate
import numpy as np
import openpyxl
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_host.geometry.map_conversion import build_z_rotation
from tests.support.clash_models import GRAY, Project, run_clash_test, save_and_run_test
from tests.support.opening_models import (
    IDENTITY,
    TEST_NAME,
    cut_openings,
    make_riser,
    make_wall_duct,
    make_wall_pipe,
    write_fabric,
    write_services,
)
from tests.support.report_files import edit_tracker_row, read_tracker_rows

SERVICES = {
    "Duct": make_wall_duct(5),
    "Riser": make_riser(13, 3.5),
    "Flow": make_wall_pipe(8),
    "Return": make_wall_pipe(8.25),
    "Pipe": make_wall_pipe(1),
    "Embedded": ("IfcPipeSegment", Solid((15, 0, 1), "x", 2, 0.04, None, GRAY)),
}
EXPECTED_HOLES = [
    ("rectangular", 0.7, 0.4, 0.3, (5, 0, 3)),
    ("rectangular", 0.6, 0.3, 0.25, (13, 3.5, 3.875)),
    ("rectangular", 0.45, 0.2, 0.3, (8.125, 0, 2)),
    ("round", 0.2, 0.2, 0.3, (1, 0, 2)),
]
DUCT_ROW, PAIR_ROW, PIPE_ROW = 0, 2, 3
TURNED_AND_FAR = build_z_rotation(37)
TURNED_AND_FAR[:2, 3] = 451_234.5, 5_712_345.6


class OpeningProject(Project):
    def __init__(self, host, directory, services=SERVICES, motion=IDENTITY):
        fabric = write_fabric(directory / "structure.ifc", motion)
        super().__init__(host, directory, fabric, write_services(directory / "services.ifc", services, motion))
        save_and_run_test(self.agent, TEST_NAME)

    def list_openings(self, **arguments):
        return self.agent.fetch_rows("list_openings", **arguments)

    def export_file(self, name="openings.xlsx", **arguments):
        path = self.directory / name
        self.agent.call("export_clashes", content="openings", path=str(path), overwrite=True, **arguments)
        return path

    def import_file(self, path, **arguments):
        return self.agent.call("import_clashes", path=str(path), **arguments)

    def answer_rows(self, statuses, name="openings.xlsx"):
        """Export a tracker, set `statuses` by row index in it, and return its path."""
        path = self.export_file(name)
        for row_index, status in statuses.items():
            edit_tracker_row(path, "Openings", row_index, Status=status)
        return path

    def revise_services(self, seed="first", **changes):
        services = {name: service for name, service in (SERVICES | changes).items() if service}
        self.replace_file("services.ifc", write_services(self.directory / "services.ifc", services, seed=seed))
        run_clash_test(self.agent, TEST_NAME)

    def cut_rows(self, rows, growth=0.0):
        path = self.directory / "structure.ifc"
        self.replace_file(path.name, cut_openings(path, rows, path, growth))
        run_clash_test(self.agent, TEST_NAME)

    def list_open_services(self):
        return sorted(row["b_name"] for row in self.agent.fetch_rows("get_clashes", status=["new", "active"]))


@pytest.fixture
def project(host, tmp_path):
    return OpeningProject(host, tmp_path)


@pytest.fixture
def ifc_project(ifc_host, tmp_path):
    return OpeningProject(ifc_host, tmp_path)


def get_column(rows, name):
    return [row[name] for row in rows]


def assert_expected_holes(rows, motion=IDENTITY):
    assert [[row[name] for name in ("shape", "width", "height", "depth", "x", "y", "z")] for row in rows] == [
        pytest.approx([*sizes, *(motion @ (*center, 1))[:3]], abs=0.0011) for *sizes, center in EXPECTED_HOLES
    ]


@pytest.mark.revit
@pytest.mark.parametrize("motion", [IDENTITY, TURNED_AND_FAR], ids=["origin", "turned and far"])
def test_cutting_the_listed_holes_removes_the_penetrations(host, tmp_path, motion):
    project = OpeningProject(host, tmp_path, motion=motion)
    rows = project.list_openings()
    assert_expected_holes(rows, motion)
    assert [len(guids) for guids in get_column(rows, "service_guids")] == [1, 1, 2, 1]
    assert get_column(rows, "level") == ["Ground", "First", "Ground", "Ground"]
    services = project.list_open_services()
    project.cut_rows(rows)
    assert project.list_openings() == []
    # The stand-in's Clash Detective tests bounding boxes, which a hole does not change.
    if not host.standin:
        assert (services, project.list_open_services()) == (sorted(SERVICES), ["Embedded"])


def test_a_row_describes_its_host_and_its_grid_offsets(project):
    if project.host.standin:
        project.host.standin.run_command("set_grid", xs=list("ABC"), ys=list("12"), spacing=6)
    duct, riser, *_ = project.list_openings()
    assert (duct["grid_offsets"], riser["grid_offsets"]) == ("B -1.000, 1 +0.000", "C +1.000, 2 -2.500")
    assert (duct["host_name"], duct["fire_rating"], duct["load_bearing"]) == ("Wall", "REI 90", True)
    assert (riser["host_name"], riser["fire_rating"], riser["load_bearing"]) == ("Slab", None, None)


def test_listing_stores_nothing_and_follows_its_arguments(ifc_project, tmp_path):
    agent = ifc_project.agent
    agent.call("save_file", path=str(tmp_path / "project.nwdproj"))
    rows = ifc_project.list_openings(margin="20 mm", merge_distance=0)
    assert get_column(rows, "width") == [0.64, 0.54, 0.14, 0.14, 0.14]
    assert agent.call("get_document_info")["unsaved_changes"] is False
    ifc_project.export_file(margin="20 mm", merge_distance=0)
    assert ifc_project.list_openings() == rows


def test_a_hole_covers_the_services_of_every_test(ifc_host, tmp_path):
    paths = [write_services(tmp_path / f"{name}.ifc", {name: SERVICES[name]}) for name in ("Flow", "Return", "Duct")]
    agent = ifc_host.open(write_fabric(tmp_path / "structure.ifc"), *paths)
    for path in paths:
        save_and_run_test(agent, path.stem, b=f"model:{path.stem}")
    (row,) = agent.fetch_rows("list_openings", tests="Return")
    assert (row["width"], row["clashes"]) == (0.45, 2)


def test_existing_openings_are_recognized(project):
    duct, riser, *_ = project.list_openings()
    project.cut_rows([duct], growth=-0.16)
    project.cut_rows([riser], growth=-0.1)
    rows = project.list_openings()
    assert [(row["width"], row["existing"]) for row in rows] == [(0.7, "opening"), (0.45, None), (0.2, None)]
    assert rows[0]["id"] == duct["id"]


@pytest.mark.revit
def test_a_sleeve_sets_the_size_of_its_hole(host, tmp_path):
    sleeve = "IfcBuildingElementProxy", Solid((1, -0.2, 2), "y", 0.4, 0.16, None, GRAY)
    services = {"Pipe": make_wall_pipe(1), "Wall sleeve": sleeve, "Other": make_wall_pipe(3)}
    project = OpeningProject(host, tmp_path, services)
    rows = project.list_openings()
    assert [(row["shape"], row["width"], row["existing"]) for row in rows] == [
        ("round", 0.2, None),
        ("round", 0.16, "sleeve"),
    ]


@pytest.mark.filterwarnings("ignore:unclosed file.*ifcopenshell:ResourceWarning")
def test_the_ifc_file_is_valid_and_lies_in_the_federation(host, tmp_path):
    project = OpeningProject(host, tmp_path, motion=TURNED_AND_FAR)
    rows, path = project.list_openings(), project.export_file("openings.ifc")
    file, logger = ifcopenshell.open(path), ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(file, logger, express_rules=host.kind == "ifc")
    assert logger.statements == []
    settings = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    for row, proxy in zip(rows, file.by_type("IfcBuildingElementProxy"), strict=True):
        assert (proxy.Name, proxy.PredefinedType) == (row["id"], "PROVISIONFORVOID")
        assert ifcopenshell.util.element.get_container(proxy).Name == row["level"]
        sizes = ifcopenshell.util.element.get_pset(proxy, "Pset_BuildingElementProxyProvisionForVoid")
        assert sizes.get("Width", sizes.get("Diameter")) == row["width"]
        shape = ifcopenshell.geom.create_shape(settings, proxy)
        axes = np.array([row["width_axis"], np.cross(row["normal"], row["width_axis"]), row["normal"]])
        vertices = (np.reshape(shape.geometry.verts, (-1, 3)) - (row["x"], row["y"], row["z"])) @ axes.T
        half_sizes = np.array([row["width"], row["height"], row["depth"] + 0.02]) / 2
        assert np.array([vertices.max(axis=0), -vertices.min(axis=0)]) == pytest.approx(
            np.array([half_sizes] * 2), abs=0.002
        )


def test_exported_provisions_keep_the_map_conversion_and_are_recognized(ifc_host, tmp_path):
    paths = write_fabric(tmp_path / "structure.ifc"), write_services(tmp_path / "services.ifc", SERVICES)
    file = ifcopenshell.open(paths[0])
    system = file.createIfcProjectedCRS("EPSG:25832", MapUnit=file.createIfcSIUnit(None, "LENGTHUNIT", None, "METRE"))
    context = file.by_type("IfcGeometricRepresentationContext")[0]
    file.createIfcMapConversion(context, system, 451_000.0, 5_712_000.0, 80.0, 0.8, 0.6, 0.001)
    file.write(paths[0])
    agent = ifc_host.open(*paths)
    save_and_run_test(agent, TEST_NAME)
    agent.call("export_clashes", content="openings", path=str(tmp_path / "voids.ifc"))
    exported = ifcopenshell.open(tmp_path / "voids.ifc")
    (conversion,) = exported.by_type("IfcMapConversion")
    assert tuple(conversion)[2:] == pytest.approx((451_000, 5_712_000, 80, 0.8, 0.6, 1))
    agent.call("import_model", path=str(tmp_path / "voids.ifc"))
    rows = agent.fetch_rows("list_openings")
    assert get_column(rows, "existing") == ["provision"] * 4
    assert_expected_holes(rows)


def test_answers_are_stored_with_the_document(project):
    path = project.answer_rows({DUCT_ROW: "approved ", PIPE_ROW: "Not approved", PAIR_ROW: "perhaps"})
    edit_tracker_row(path, "Openings", PIPE_ROW, Reply="Move it 200 mm", Assignee="Ana", Due="2027-05-31")
    assert project.import_file(path, dry_run=True)["applied"] is False
    assert get_column(project.list_openings(), "status") == ["new"] * 4
    reply = project.import_file(path)
    assert reply["changes"] == {"status": 2, "assignee": 1, "due": 1, "comments": 1}
    assert "'perhaps' is no status" in reply["left_out"]["first"][0]
    assert project.import_file(path)["changes"] == {}
    document = str(project.directory / ("project.nwf" if project.host.standin else "project.nwdproj"))
    project.agent.call("save_clash_test", name=TEST_NAME, tolerance="5 mm")
    project.agent.call("save_file", path=document)
    project.agent.call("close_file")
    project.agent.call("open_file", path=document)
    rows = project.list_openings()
    assert get_column(rows, "status") == ["approved", "new", "new", "rejected"]
    assert [rows[PIPE_ROW][name] for name in ("assignee", "due", "last_comment")] == [
        "Ana",
        "2027-05-31",
        "Move it 200 mm",
    ]
    (row,) = read_tracker_rows(openpyxl.load_workbook(project.export_file(status="approved")), "Openings")
    assert [row[name].value for name in ("Key", "Status", "Width (mm)")] == [rows[DUCT_ROW]["id"], "Approved", 700]


@pytest.mark.revit
@pytest.mark.parametrize("seed", ["first", "new GUIDs"])
def test_an_opening_keeps_its_id_and_reopens_when_its_service_moves(project, seed):
    project.import_file(project.answer_rows(dict.fromkeys(range(4), "Approved")))
    ids = get_column(project.list_openings(), "id")
    project.revise_services(seed, Duct=make_wall_duct(5.08), Added=make_wall_pipe(1.21))
    by_id = {row["id"]: (row["status"], row["remark"]) for row in project.list_openings()}
    assert list(map(by_id.pop, ids)) == [
        ("reopened", "moved 80 mm since it was approved"),
        ("approved", None),
        ("approved", None),
        ("reopened", "moved 105 mm and changed from Ø200 to 410 x 200 mm since it was approved"),
    ]
    assert by_id == {}


def test_small_moves_accumulate_against_the_approved_hole(ifc_project):
    ifc_project.import_file(ifc_project.answer_rows({DUCT_ROW: "Approved"}))
    statuses = []
    for offset in (0.0015, 0.003):
        ifc_project.revise_services(Duct=make_wall_duct(5 + offset))
        ifc_project.export_file()
        statuses.append(ifc_project.list_openings()[DUCT_ROW]["status"])
    assert statuses == ["approved", "reopened"]


def test_conflicts_are_listed_before_anything_changes(project):
    late = project.answer_rows({DUCT_ROW: "Approved", PAIR_ROW: "Approved", PIPE_ROW: "Approved"}, "late.xlsx")
    project.import_file(project.answer_rows({PIPE_ROW: "Rejected"}))
    project.revise_services(Duct=make_wall_duct(5.08))
    project.export_file()
    conflicts = project.agent.fetch_rows("import_clashes", path=str(late))
    assert get_column(conflicts, "document") == ["new, and moved 80 mm since it was sent", "rejected"]
    assert get_column(project.list_openings(), "status") == ["new", "new", "new", "rejected"]
    project.import_file(late, prefer="document")
    assert get_column(project.list_openings(), "status") == ["new", "new", "approved", "rejected"]
    project.import_file(late, prefer="file")
    assert get_column(project.list_openings(), "status") == ["approved", "new", "approved", "approved"]


def test_openings_that_are_no_longer_needed_close_with_a_reason(ifc_project):
    path = ifc_project.answer_rows({DUCT_ROW: "Approved"})
    duct, riser, _, pipe = ifc_project.list_openings()
    ifc_project.cut_rows([duct])
    ifc_project.revise_services(Riser=make_riser(30, 3), Pipe=None)
    assert ifc_project.agent.call("list_openings")["by_status"] == {"new": 1, "closed": 3}
    expected = {
        duct["id"]: "a service still runs here, and is no longer a penetration",
        riser["id"]: "its services have moved away",
        pipe["id"]: "its services are no longer among the results",
    }
    assert {row["id"]: row["remark"] for row in ifc_project.list_openings(status="closed")} == expected
    reply = ifc_project.import_file(path)
    assert (reply["matched"], reply["left_out"]["count"]) == (1, 3)
    rows = read_tracker_rows(openpyxl.load_workbook(ifc_project.export_file()), "Closed")
    assert {row["Opening"].value: row["Reason"].value for row in rows} == expected


def test_a_tracker_is_read_by_a_document_that_was_not_saved_after_the_export(ifc_project):
    path = ifc_project.export_file(margin="20 mm")
    ifc_project.agent.call("undo")
    edit_tracker_row(path, "Openings", DUCT_ROW, Status="Approved")
    assert ifc_project.import_file(path)["conflicts"] == 0
    row = ifc_project.list_openings()[DUCT_ROW]
    assert (row["status"], row["width"]) == ("approved", 0.64)


def test_outdated_results_are_reported(ifc_project):
    path = write_services(ifc_project.directory / "services.ifc", SERVICES | {"Riser": make_riser(30, 3)})
    ifc_project.replace_file("services.ifc", path)
    reply = ifc_project.agent.call("list_openings")
    assert (reply["total"], reply["outdated_tests"]) == (3, [TEST_NAME])


def test_bad_input_is_refused(ifc_project, tmp_path):
    agent, path = ifc_project.agent, str(tmp_path / "refused.xlsx")
    cases = [
        ("list_openings", {"margin": 50}, "50 mm"),
        ("list_openings", {"merge_distance": "-1 mm"}, "-0.001"),
        ("list_openings", {"tests": "Absent"}, "Absent"),
        ("export_clashes", {"content": "openings", "path": str(tmp_path / "refused.bcf")}, ".ifc"),
        ("export_clashes", {"content": "openings", "viewpoints": "Openings"}, "viewpoints='Openings'"),
        ("export_clashes", {"content": "openings", "path": path, "level": "Roof"}, "No opening matches level="),
        ("export_clashes", {"path": path, "margin": 0.02}, "content='openings'"),
    ]
    for tool, arguments, expected in cases:
        error = agent.expect_error(tool, **arguments)
        assert expected in error["message"] + error["hint"]
    assert not list(tmp_path.glob("refused*"))
    agent.call("open_file", path=str(tmp_path / "structure.ifc"), discard_changes=True)
    assert "no clash test" in agent.expect_error("list_openings")["message"]


def test_a_service_that_moves_within_a_merged_hole_reopens_it(ifc_project):
    neighbors = {"Flow": make_wall_pipe(8, diameter=0.2), "Return": make_wall_pipe(8.4, diameter=0.2)}
    merged_row, statuses = 1, []
    ifc_project.revise_services(**neighbors, Middle=make_wall_pipe(8.2, diameter=0.05))
    ifc_project.import_file(ifc_project.answer_rows(dict.fromkeys(range(4), "Approved")))
    for z in (2.0015, 2.03):
        ifc_project.revise_services(**neighbors, Middle=make_wall_pipe(8.2, z, 0.05))
        ifc_project.export_file()
        statuses.append(
            (ifc_project.list_openings()[merged_row]["status"], ifc_project.list_openings()[merged_row]["remark"])
        )
    assert statuses == [("approved", None), ("reopened", "a service moved 30 mm since it was approved")]
    ifc_project.import_file(ifc_project.answer_rows({merged_row: "Approved"}))
    assert ifc_project.list_openings()[merged_row]["status"] == "approved"


def test_openings_keep_their_status_while_a_file_is_missing(ifc_project, tmp_path):
    agent, project_path = ifc_project.agent, str(tmp_path / "week.nwdproj")
    ifc_project.import_file(ifc_project.answer_rows({DUCT_ROW: "Approved"}))
    expected = {row["id"]: row["status"] for row in ifc_project.list_openings()}
    agent.call("save_file", path=project_path)
    agent.call("close_file")
    (ifc_project.directory / "services.ifc").rename(tmp_path / "offline")
    agent.call("open_file", path=project_path)
    assert agent.call("list_openings")["by_status"] == {"approved": 1, "new": 3}
    assert {row["id"]: row["status"] for row in ifc_project.list_openings()} == expected
