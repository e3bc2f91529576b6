"""IDS checks, on both hosts, and against buildingSMART's test suite."""

import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest

from tests.standin import scenes
from tests.support.harness import require_shared_file
from tests.support.ifc_text import format_property_set, format_single_value, write_ifc

MARKUP_NAME = "=1+1 <img src=x>"


def format_value(tag, text):
    return f"<{tag}><simpleValue>{text}</simpleValue></{tag}>"


def format_restriction(tag, *parts):
    inner = "".join(f'<xs:{name} value="{text}"/>' for name, text in parts)
    return f"<{tag}><xs:restriction>{inner}</xs:restriction></{tag}>"


def format_property(category, name, constraint="", attributes=""):
    names = format_value("propertySet", category) + format_value("baseName", name)
    return f"<property {attributes}>{names}{constraint}</property>"


def format_specification(name, ifc_class, requirements, occurs=""):
    return f"""<specification name="{name}" ifcVersion="IFC4">
        <applicability {occurs}><entity>{format_value("name", ifc_class)}</entity></applicability>
        <requirements>{requirements}</requirements></specification>"""


def write_ids_file(directory, *specifications):
    (path := directory / "project.ids").write_text(
        f"""<ids xmlns="http://standards.buildingsmart.org/IDS" xmlns:xs="http://www.w3.org/2001/XMLSchema">
        <info><title>Project</title></info><specifications>{"".join(specifications)}</specifications></ids>""",
        encoding="utf-8",
    )
    return str(path)


RATED = format_property(
    "Pset_DoorCommon", "FireRating", format_restriction("value", ("pattern", "EI6\\d"), ("pattern", "EI9\\d"))
)
SPECIFICATIONS = [
    format_specification(MARKUP_NAME.replace("<", "&lt;"), "IFCDOOR", RATED),
    format_specification(
        "Beams", "IfcBeam", format_property("Qto_BeamBaseQuantities", "Length", format_value("value", "5.6"))
    ),
    format_specification(
        "Typed", "IFCSLAB", format_property("Pset_SlabCommon", "FireRating", attributes='dataType="IFCLABEL"')
    ),
    format_specification(
        "Placed", "IFCWALL", f"<partOf><entity>{format_value('name', 'IFCBUILDINGSTOREY')}</entity></partOf>"
    ),
    format_specification("No columns", "IFCCOLUMN", "", 'minOccurs="0" maxOccurs="0"'),
    format_specification("A roof", "IFCROOF", ""),
]


def get_verdicts(reply):
    return [tuple(row[1:6]) for row in reply["rows"]]


def test_each_specification_has_counts_reasons_and_a_handle(agent, tmp_path):
    reply = agent.call("check_ids", path=write_ids_file(tmp_path, *SPECIFICATIONS), report="xlsx")
    assert get_verdicts(reply) == [
        ("fail", 27, 7, 20, 0),
        ("pass", 72, 72, 0, 0),
        ("pass", 27, 27, 0, 0),
        ("pass", 27, 27, 0, 0),
        ("fail", 48, 0, 48, 0),
        ("fail", 0, 0, 0, 0),
    ]
    *_, reasons, handle = reply["rows"][0]
    assert any(reason.startswith("7×") and "EI30" in reason for reason in reasons)
    ratings = agent.fetch_rows("summarize_items", scope=handle, group_by="Pset_DoorCommon::FireRating")
    assert {row["Pset_DoorCommon::FireRating"] for row in ratings} == {"EI30", "", None}
    findings = list(openpyxl.load_workbook(reply["report"])["Findings"].iter_rows(min_row=2))
    assert (len(findings), findings[0][0].value, findings[0][0].data_type) == (68, MARKUP_NAME, "s")


def test_the_html_report_escapes_markup(ifc_host, building, tmp_path):
    reply = ifc_host.open(*building).call("check_ids", path=write_ids_file(tmp_path, *SPECIFICATIONS), report="html")
    page = Path(reply["report"]).read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
    assert "Door 1.A1" in page


def test_without_the_ifc_file_an_unknown_verdict_is_not_a_pass(navisworks_host, building, tmp_path):
    agent = navisworks_host.open(copy := Path(shutil.copy(building.structure, tmp_path)))
    copy.unlink()
    reply = agent.call("check_ids", path=write_ids_file(tmp_path, *SPECIFICATIONS))
    assert get_verdicts(reply) == [
        ("fail", 27, 7, 20, 0),
        ("pass", 72, 72, 0, 0),
        ("not_checkable", 27, 0, 0, 27),
        ("not_checkable", 27, 0, 0, 27),
        ("fail", 48, 0, 48, 0),
        ("not_checkable", 0, 0, 0, 0),
    ]
    assert "partOf IFCBUILDINGSTOREY" in reply["rows"][3][6][0]
    assert "index" in reply["judged_by"]["structure.ifc"]


@pytest.mark.parametrize(
    ("requirement", "cause"),
    [
        ("<colour/>", "not a facet"),
        (f"<property>{format_value('baseName', 'A')}</property>", "lacks propertySet"),
        (format_property("A", "B", format_restriction("value", ("pattern", "(a"))), "line 4"),
        (format_property("A", "B", format_restriction("value", ("totalDigits", "3"))), "totalDigits"),
        (format_property("A", "B", attributes='cardinality="maybe"'), "cardinality"),
        ("<property>", "well-formed"),
    ],
)
def test_an_invalid_ids_file_reports_the_cause(ifc_host, tmp_path, requirement, cause):
    error = ifc_host.agent.expect_error(
        "check_ids", path=write_ids_file(tmp_path, format_specification("Bad", "IFCDOOR", requirement))
    )
    assert (error["code"], cause in error["message"]) == ("INVALID_FILE", True), error


def extract_suite(directory):
    with zipfile.ZipFile(require_shared_file("data/ids/buildingsmart-ids-testcases-later.zip")) as archive:
        archive.extractall(directory)
    return sorted(directory.rglob("*.ids"))


def test_every_case_of_the_buildingsmart_suite(ifc_host, tmp_path):
    cases, mismatches = extract_suite(tmp_path), []
    for case in cases:
        statuses = set(ifc_host.open(case.with_suffix(".ifc")).call("check_ids", path=str(case))["specifications"])
        if not (statuses == {"pass"} if case.name.startswith("pass") else "fail" in statuses):
            mismatches.append(case.stem)
    # These IDS files are invalid, but unambiguous: they write 42.0 for an integer, or IfcWall for IFCWALL.
    assert (len(cases), mismatches) == (
        318,
        [
            "invalid-integers_cannot_be_expressed_as_floating_point_numbers_2_2",
            "invalid-entities_must_be_specified_as_uppercase_strings",
            "invalid-integer_values_cannot_be_stored_with_decimal_2_4",
            "invalid-integer_values_cannot_be_stored_with_decimal_3_4",
        ],
    )


def test_index_never_contradicts_the_buildingsmart_suite(navisworks_host, tmp_path):
    decided, mismatches = [], []
    for case in extract_suite(tmp_path):
        if case.name.startswith(("pass", "fail")):
            agent = navisworks_host.open(model := case.with_suffix(".ifc"))
            model.unlink()
            statuses = set(agent.call("check_ids", path=str(case))["specifications"])
            if "fail" in statuses or statuses == {"pass"}:
                (decided if case.name.startswith("fail") == ("fail" in statuses) else mismatches).append(case.stem)
    assert mismatches == []
    assert len(decided) >= 90


@pytest.mark.parametrize(
    "name", ["ArcDox", "SimpleBIM_examples", "StructuralSafety", "demo_BIM-basis-ILS", "ucms_prefab_pipes_IFC2x3"]
)
def test_real_files_count_as_ifctester_counts(ifc_host, name):
    import ifcopenshell
    import ifctester

    path, model = (
        require_shared_file(f"data/ids/IDS_{name}.ids"),
        require_shared_file("data/ifc/bcf-testcase-architectural.ifc"),
    )
    (reference := ifctester.open(str(path))).validate(ifcopenshell.open(model))
    rows = ifc_host.open(model).fetch_rows("check_ids", path=str(path))
    assert [(row["applicable"], row["failed"], row["status"] == "pass") for row in rows] == [
        (len(outcome.applicable_entities), len(outcome.failed_entities), outcome.status)
        for outcome in reference.specifications
    ]


def test_a_second_check_sees_an_edit_and_an_amended_specification(ifc_host, building, tmp_path):
    agent, path = ifc_host.open(*building), write_ids_file(tmp_path, SPECIFICATIONS[0])
    before = agent.call("check_ids", path=path)
    assert agent.call("check_ids", path=path) == before
    failing = agent.fetch_rows("find_items", scope=before["rows"][0][-1], topmost_only=True)[0]["id"]
    agent.call("set_properties", item_ids=failing, values={"Pset_DoorCommon::FireRating": "EI90"})
    assert get_verdicts(agent.call("check_ids", path=path)) == [("fail", 27, 8, 19, 0)]
    write_ids_file(tmp_path, SPECIFICATIONS[0].replace("EI9", "EI8"), SPECIFICATIONS[0])
    assert get_verdicts(agent.call("check_ids", path=path)) == [("fail", 27, 7, 20, 0), ("fail", 27, 8, 19, 0)]


def test_a_second_check_reads_the_changed_source_file(navisworks_host, building, tmp_path):
    agent = navisworks_host.open(copy := Path(shutil.copy(building.structure, tmp_path)))
    path = write_ids_file(tmp_path, SPECIFICATIONS[0])
    assert get_verdicts(agent.call("check_ids", path=path)) == [("fail", 27, 7, 20, 0)]
    copy.write_bytes(copy.read_bytes().replace(b"'EI30'", b"'EI90'") + b"\n")
    assert get_verdicts(agent.call("check_ids", path=path)) == [("fail", 27, 14, 13, 0)]
    copy.unlink()
    assert "index" in agent.call("check_ids", path=path)["judged_by"]["structure.ifc"]


def test_each_file_of_a_federation_is_evaluated_separately_and_none_becomes_a_recent_file(
    start_navisworks, building, tmp_path
):
    navisworks_host = start_navisworks()
    sources = {"first": building.structure, "broken": building.structure, "ducts": building.services}
    copies = [Path(shutil.copy(source, tmp_path / f"{name}.ifc")) for name, source in sources.items()]
    agent = navisworks_host.open(*copies, Path(shutil.copy(building.structure, tmp_path / "last.ifc")))
    copies[1].write_text("no IFC")
    reply = agent.call("check_ids", path=write_ids_file(tmp_path, SPECIFICATIONS[0]))
    assert [method.partition(",")[0] for method in reply["judged_by"].values()] == [
        "the IFC data",
        "the index",
        "the IFC data",
        "the IFC data",
    ]
    assert get_verdicts(reply) == [("fail", 3 * 27, 3 * 7, 3 * 20, 0)]
    assert not (navisworks_host.home / "recent.json").exists()


def test_blank_property_is_reported_as_blank_from_the_file_and_from_the_index(host, building, tmp_path):
    agent = host.open(copy := Path(shutil.copy(building.structure, tmp_path)))
    copy.unlink()
    (row,) = agent.fetch_rows("check_ids", path=write_ids_file(tmp_path, SPECIFICATIONS[0]))
    assert {reason.rpartition(": ")[2] for reason in row["reasons"]} == {"is blank", "is missing", "is 'EI30'"}


def test_index_does_not_evaluate_a_measure_of_unknown_unit_or_entities_outside_the_tree(navisworks_host, tmp_path):
    power = format_property_set(20, "P", format_single_value("Power", "IFCPOWERMEASURE(2.)"))
    agent = navisworks_host.open(model := write_ifc(tmp_path / "power.ifc", power))
    model.unlink()
    name_facet = f"<attribute>{format_value('name', 'Name')}</attribute>"
    specifications = [
        format_specification("Power", "IFCWALL", format_property("P", "Power", format_value("value", "2000"))),
        format_specification("Walls", "IFCWALL", name_facet),
        format_specification("And types", "@", name_facet).replace(
            format_value("name", "@"), format_restriction("name", ("pattern", "IFCWALL.*"))
        ),
    ]
    rows = agent.fetch_rows("check_ids", path=write_ids_file(tmp_path, *specifications))
    assert [row["status"] for row in rows] == ["not_checkable", "pass", "not_checkable"]


def test_revit_elements_are_counted_once_and_never_pass_or_fail_on_their_class(navisworks_host, tmp_path):
    first, second = (
        scenes.generate_scene(tmp_path / f"{name}.nwc", "revit", count) for name, count in (("a", 10), ("b", 25))
    )
    agent = navisworks_host.agent
    agent.call(
        "open_file", path=str(scenes.federate_scenes(tmp_path / "site.nwd", first, second)), discard_changes=True
    )
    path = write_ids_file(tmp_path, SPECIFICATIONS[0], SPECIFICATIONS[4])
    assert get_verdicts(agent.call("check_ids", path=path)) == [("not_checkable", 35, 0, 0, 35)] * 2
    assert get_verdicts(agent.call("check_ids", path=path, models="b.nwc")) == [("not_checkable", 25, 0, 0, 25)] * 2
