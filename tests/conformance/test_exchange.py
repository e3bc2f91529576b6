"""Import and export of Navisworks XML, on both hosts."""

import re

import pytest
from lxml import etree

from tests.conformance.test_sets import DOORS, DUCTS, SEARCHES, build_filter, list_member_ids, list_set_paths
from tests.support.harness import require_shared_file


def get_sample_path(name):
    return str(require_shared_file(f"data/navisworks-xml/{name}.xml"))


def list_losses(reply):
    return [(path, lost) for _, path, lost in reply["rows"]]


def write_exchange_file(directory, body, units="ft"):
    path = directory / "as given.XML"
    path.write_text(f'<exchange units="{units}">{body}</exchange>', encoding="utf-8")
    return str(path)


def format_search_set(
    name, test="contains", data="Door", kind="wstring", names=("Item", "Name"), flags=10, locator="/"
):
    return (
        f'<selectionset name="{name}"><findspec mode="all" disjoint="0"><conditions>'
        f'<condition test="{test}" flags="{flags}"><category><name internal="">{names[0]}</name></category>'
        f'<property><name internal="">{names[1]}</name></property><value><data type="{kind}">{data}</data></value>'
        f"</condition></conditions><locator>{locator}</locator></findspec></selectionset>"
    )


def write_sets_file(directory, *sets):
    return write_exchange_file(directory, f"<selectionsets>{''.join(sets)}</selectionsets>")


def assert_round_trip(host, building, directory, **options):
    """Export, import into a fresh document, and check that this exports the same."""
    first, second = directory / "out.xml", directory / "again" / "out.xml"
    second.parent.mkdir()
    exported = host.agent.call("export_xml", path=str(first), **options)
    agent = host.open(*building)
    assert list_losses(agent.call("import_xml", path=str(first))) == []
    agent.call("export_xml", path=str(second), **options)
    before, after = (re.split(r"(-?\d+\.\d+)", path.read_text(encoding="utf-8")) for path in (first, second))
    assert after[::2] == before[::2]
    assert list(map(float, after[1::2])) == pytest.approx(list(map(float, before[1::2])), rel=1e-11, abs=2e-10)
    return exported


@pytest.mark.parametrize(
    ("name", "imported"),
    [("searchsets-revit-sample", {"sets": 5}), ("searchsets-folders-generated", {"sets": 9, "folders": 3})],
)
def test_real_search_sets_import_and_export_with_the_same_conditions(agent, tmp_path, name, imported):
    reply = agent.call("import_xml", path=get_sample_path(name))
    assert (reply["imported"], list_losses(reply)) == (imported, [])
    agent.call("export_xml", path=str(tmp_path / "out.xml"), units="ft")

    def read_set_nodes(path):
        nodes = etree.parse(path).find("selectionsets").iter()
        return [(node.tag, dict(node.attrib), (node.text or "").strip()) for node in nodes if node.tag != "locator"]

    assert read_set_nodes(tmp_path / "out.xml") == read_set_nodes(get_sample_path(name))
    agent.call("undo")
    assert list_set_paths(agent) == []


def test_a_real_viewpoint_imports_with_its_camera(agent):
    assert agent.call("import_xml", path=get_sample_path("viewpoints-2019-excerpt"))["imported"] == {"viewpoints": 1}
    agent.call("goto_viewpoint", name="View1")
    camera = agent.call("get_current_viewpoint")["camera"]
    assert camera["position"] == pytest.approx([854.0686, 243.8876, 967.6408])
    assert camera["field_of_view"] == pytest.approx(45)
    assert camera["target"] == pytest.approx([1594.44, 1321.75, 134.91], abs=0.5)


def test_real_clash_tests_import_and_find_the_sets_that_exist(agent):
    agent.call("import_xml", path=get_sample_path("searchsets-folders-generated"))
    reply = agent.call("import_xml", path=get_sample_path("clashtests-generated"))
    assert (reply["imported"], reply["left_out"]) == ({"clash_tests": 10}, 0)
    assert ("MEP vs Elec", "its right side, which is left empty: no set is called 'Elec'") in list_losses(reply)
    test = next(row for row in agent.fetch_rows("list_clash_tests") if row["name"] == "MEP vs Str")
    assert (test["a"], test["b"], test["tolerance"]) == (["set:MEP"], ["set:Str"], pytest.approx(0.01))


def test_the_tests_of_a_report_import_without_their_results(agent):
    reply = agent.call("import_xml", path=get_sample_path("report-2015-paths-and-rules"))
    lost = " ".join(reason for _, reason in list_losses(reply))
    assert "nwd_import_clashes" in lost
    assert "Items in same layer" in lost
    assert agent.call("list_clash_tests")["total"] == reply["imported"]["clash_tests"] > 0


def test_search_sets_round_trip_with_the_same_items(host, agent, building, tmp_path):
    agent.call("save_set", name="Plant/Air & <water>\\/ß ", filters=[DUCTS])
    agent.call("save_set", name="Upstairs", filters=[{"value": " 2."}], scope="set:Plant")
    agent.call("save_set", sets=[{"name": f"Checks/{name}", **search} for name, search in SEARCHES.items()])

    def read_state():
        sets = agent.fetch_rows("list_sets")
        return sets, [[item_id[5:] for item_id in list_member_ids(agent, row["id"])] for row in sets]

    before = read_state()
    assert list_losses(assert_round_trip(host, building, tmp_path, units="ft")) == []
    assert read_state() == before


def test_viewpoints_round_trip_with_their_cameras_and_sections(host, agent, building, tmp_path):
    door = agent.find_item_id("Door 2.B2")
    for name, view in {
        "Plans/Level 2": {"preset": "plan", "level": "Level 2"},
        "Door": {"preset": "isometric", "item_ids": door, "section_box": True},
    }.items():
        agent.call("set_view", **view)
        agent.call("save_viewpoint", name=name)

    def read_state():
        views = []
        for name in ("Plans/Level 2", "Door"):
            view = agent.call("goto_viewpoint", name=name)
            views.append((view["id"], view["camera"], view["section"]))
        return views

    before = read_state()
    assert [list(section) for _, _, section in before] == [["planes"], ["box"]]
    assert_round_trip(host, building, tmp_path, units="mm")
    assert read_state() == before


def test_clash_tests_round_trip_with_their_sets_and_rules(host, agent, building, tmp_path):
    agent.call("save_set", name="MEP/Ducts", filters=[DUCTS])
    agent.call("save_set", name="Frame/Steel beams", filters=[build_filter("type", "equals", "IfcBeam")])
    ignore = ["same_file", "same_set:Steel beams"]
    agent.call("save_clash_test", name="Ducts", a="set:MEP", b="set:Steel beams", tolerance="5 mm", ignore=ignore)
    agent.call("save_clash_test", name="Files", a="model:structure.ifc", b="model:services.ifc", type="clearance")
    agent.call("edit_saved_item", name="Files", folder="Weekly")
    before = agent.fetch_rows("list_clash_tests")
    exported = assert_round_trip(host, building, tmp_path, kind="clash_test", units="in")
    assert exported["exported"] == {"clash_tests": 2, "sets": 2}
    assert agent.fetch_rows("list_clash_tests") == before
    agent.call("run_clash_tests", tests="Ducts")
    assert agent.call("get_clashes", test="Ducts")["total"] == 15


def test_an_export_lists_what_the_format_cannot_hold(agent, tmp_path):
    out = tmp_path / "out.xml"
    agent.call("save_set", name="Picked", item_ids=agent.find_item_id("Door 1.A1"))
    assert "no selection sets" in agent.expect_error("export_xml", path=str(out))["message"]
    assert not out.exists()
    agent.call("save_set", name="Doors", filters=[DOORS])
    agent.call("save_set", name="Downstairs", filters=[DOORS], scope=agent.find_item_id("Level 1"))
    agent.call("hide_items", item_ids="set:Doors")
    agent.call("save_viewpoint", name="No doors")
    reply = agent.call("export_xml", path=str(out))
    assert (reply["exported"], reply["left_out"]) == ({"sets": 1, "viewpoints": 1}, 2)
    assert [path for path, _ in list_losses(reply)] == ["Picked", "Downstairs", "No doors"]
    assert agent.expect_error("export_xml", path=str(out))["code"] == "FILE_EXISTS"
    assert agent.call("export_xml", path=str(out), names="Doors", overwrite=True)["exported"] == {"sets": 1}


def test_lengths_are_read_in_the_units_of_the_file(agent, tmp_path):
    length = ("Qto_BeamBaseQuantities", "Length")
    sets = [format_search_set(f"Over {feet} ft", "greater_than", feet, "linear", length) for feet in (18, 19)]
    agent.call("import_xml", path=write_sets_file(tmp_path, *sets))
    assert [row["count"] for row in agent.fetch_rows("list_sets", counts=True)] == [72, 0]


def test_condition_flags_have_the_semantics_of_navisworks(agent, tmp_path):
    rating = ("Pset_DoorCommon", "FireRating")
    sets = (
        format_search_set("Exact case", data="door"),
        format_search_set("Any case", data="door", flags=26),
        format_search_set("Any accent", data="Dóor", flags=138),
        format_search_set("Other", "not_equals", "EI30", names=rating),
        format_search_set("Negated", "equals", "EI30", names=rating, flags=42),
        format_search_set("Has the tab", "attrib", names=rating),
    )
    agent.call("import_xml", path=write_sets_file(tmp_path, *sets))
    rated, thirty = (
        agent.call("find_items", filters=[build_filter("::".join(rating), *test)])["total"]
        for test in (("exists",), ("equals", "EI30"))
    )
    total_count = agent.call("find_items")["total"]
    counts = [row["count"] for row in agent.fetch_rows("list_sets", counts=True)]
    assert counts == [0, 27, 27, rated - thirty, total_count - thirty, 27]


def test_importing_again_adds_nothing_and_replaces_only_with_overwrite(agent, tmp_path):
    agent.call(
        "import_xml",
        path=write_sets_file(tmp_path, format_search_set("Twin"), format_search_set("Twin", data="Duct 1")),
    )
    before = agent.fetch_rows("list_sets", counts=True)
    assert [row["count"] for row in before] == [27, 9]
    changed = write_sets_file(
        tmp_path, format_search_set("Twin", data="Door 1"), format_search_set("Twin", data="Duct")
    )
    assert agent.call("import_xml", path=changed)["left_out"] == 2
    assert agent.call("import_xml", path=changed, overwrite=True, dry_run=True)["imported"]["replaced"] == 2
    assert agent.fetch_rows("list_sets", counts=True) == before
    agent.call("import_xml", path=changed, overwrite=True)
    after = agent.fetch_rows("list_sets", counts=True)
    assert [(row["id"], row["count"]) for row in after] == [(before[0]["id"], 9), (before[1]["id"], 27)]


def test_an_unresolvable_scope_never_widens_a_search(agent, tmp_path):
    tree = "lcop_selection_set_tree/"
    sets = (
        format_search_set("Forward", data="1.A1", locator=f"{tree}Doors"),
        format_search_set("Doors"),
        format_search_set("Lost", locator=f"{tree}Windows"),
        format_search_set("Circle", locator=f"{tree}Circle"),
        format_search_set("Odd", test="sounds_like"),
    )
    reply = agent.call("import_xml", path=write_sets_file(tmp_path, *sets))
    assert sorted(path for path, _ in list_losses(reply)) == ["Circle", "Lost", "Odd"]
    counts = [(row["path"], row["count"]) for row in agent.fetch_rows("list_sets", counts=True)]
    assert counts == [("Forward", 1), ("Doors", 27), ("Lost", 0), ("Circle", 0)]


def test_an_invalid_file_imports_nothing(agent, tmp_path):
    valid_set, length = format_search_set("Good"), ("Qto", "Length")
    for body, units, expected_message in (
        (f"<selectionsets>{valid_set}", "m", "not well-formed"),
        ("<dbreadlink/>", "m", "holds no Navisworks"),
        (
            f"<selectionsets>{valid_set}{format_search_set('X', 'equals', '1,5', 'linear', length)}</selectionsets>",
            "m",
            "not a number",
        ),
        (
            f"<selectionsets>{valid_set}{format_search_set('X', 'equals', 1, 'linear', length)}</selectionsets>",
            "ell",
            "unknown unit",
        ),
        (f"<selectionsets>{'<viewfolder>' * 40}{valid_set}{'</viewfolder>' * 40}</selectionsets>", "m", "nested"),
        (f"<selectionsets>{'<viewfolder/>' * 10_001}</selectionsets>", "m", "more than 10,000"),
        (f"<selectionsets>{valid_set}</selectionsets><viewpoints><view/></viewpoints>", "m", "without viewpoint"),
    ):
        error = agent.expect_error("import_xml", path=write_exchange_file(tmp_path, body, units))
        assert (error["code"], expected_message in error["message"]) == ("INVALID_FILE", True), error
    assert list_set_paths(agent) == []


@pytest.mark.parametrize("locator", ["lcop_property_tree/Item/Name/Door", "lcop_property_tree/Item/Name/structure", ""])
def test_an_unknown_scope_stays_empty_through_a_round_trip(host, agent, building, tmp_path, locator):
    agent.call("import_xml", path=write_sets_file(tmp_path, format_search_set("Doors", locator=locator)))
    assert list_member_ids(agent, "Doors") == []
    assert "scope" in list_losses(agent.call("export_xml", path=str(tmp_path / "out.xml")))[0][1]
    host.open(*building).call("import_xml", path=str(tmp_path / "out.xml"))
    assert list_member_ids(agent, "Doors") == []


@pytest.mark.parametrize("flag", ["0", "1"])
def test_merge_composites_survives_a_round_trip(agent, tmp_path, flag):
    test = f'<clashtest name="T" test_type="hard" merge_composites="{flag}"/>'
    agent.call(
        "import_xml", path=write_exchange_file(tmp_path, f"<batchtest><clashtests>{test}</clashtests></batchtest>")
    )
    agent.call("export_xml", path=str(tmp_path / "out.xml"))
    assert etree.parse(tmp_path / "out.xml").find(".//clashtest").get("merge_composites") == flag
