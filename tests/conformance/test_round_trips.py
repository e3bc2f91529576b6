"""Property tests: importing what was exported is the identity."""

import itertools
import zipfile
from datetime import date

import ifcopenshell
import pytest
from hypothesis import strategies as st
from lxml import etree

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from nwd_host.contract.clash import STATUSES
from tests.conformance.test_sets import list_member_ids
from tests.fuzz.fuzz_settings import check_examples
from tests.support import report_files
from tests.support.clash_models import GRAY, save_and_run_test
from tests.support.report_files import edit_markups

FRAGMENTS = [
    *("1.10", "007", "2L", "60m", "1, 2", "6'2", "true", "27-01-05", "1E5", "#N/A", "=1+1", "-", "@", "'", '"'),
    *(";", ",", "|", " ", "\n", "\t", "<r>", "&", "]]>", "[x] ", "_x000D_", "Tür", "门", "𠮷", "Done"),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=3).map("".join)
NAMES = TEXTS.map(lambda text: " ".join(text.split())).filter(bool)
REALS = st.sampled_from([1.23456789, 1.234, 1e-9, 123456789012.34567]) | st.floats(-1e9, 1e9)
SCALARS = st.one_of(
    st.tuples(st.just("IfcText"), TEXTS),
    st.tuples(st.sampled_from(["IfcReal", "IfcLengthMeasure", "IfcAreaMeasure", "IfcPowerMeasure"]), REALS),
    st.tuples(st.just("IfcInteger"), st.integers(-(2**31) + 1, 2**31 - 1)),
    st.tuples(st.just("IfcBoolean"), st.booleans()),
    st.tuples(st.just("IfcDate"), st.dates(date(1990, 1, 1), date(2090, 1, 1)).map(str)),
)
PROPERTIES = st.tuples(st.sampled_from(["single", "single", "list", "range"]), SCALARS)


def write_model(path, rows):
    """Write a wall for each row of properties. The first two walls share a GlobalId."""
    writer = IfcWriter(path.stem, millimeters=True, guid_seed="round trip")
    storey, walls = writer.add_storey("Level", 0), []
    for index, row in enumerate(rows):
        walls.append(
            writer.add_product("IfcWall", f"Wall {index}", storey, Solid((index, 0, 0), "z", 1, 0.5, 0.5, GRAY))
        )
        properties = []
        for name, (form, (ifc_type, data)) in zip("ABC", row, strict=True):
            first, second = writer.create_entity(ifc_type, data), writer.create_entity(ifc_type, data)
            ifc_class, *attributes = {
                "single": ("IfcPropertySingleValue", first),
                "list": ("IfcPropertyListValue", [first, second]),
                "range": ("IfcPropertyBoundedValue", first, second),
            }[form]
            properties.append(writer.create_entity(ifc_class, name, None, *attributes))
        definition = writer.create_entity("IfcPropertySet", ifcopenshell.guid.new(), None, "Data", None, properties)
        writer.create_entity(
            "IfcRelDefinesByProperties", ifcopenshell.guid.new(), None, None, None, walls[-1:], definition
        )
    walls[1].GlobalId = walls[0].GlobalId
    return writer.write(path)


def test_items(host, tmp_path):
    counter = itertools.count()

    def check_example(rows):
        model = write_model(tmp_path / f"model{next(counter)}.ifc", rows)
        agent = host.open(model)
        paths = [str(tmp_path / name) for name in ("items.csv", "items.xlsx")]
        for path in paths:
            columns = ["Data::A", "Data::B", "C", "Data::B|Data::A", "source_id", "bbox"]
            agent.call("export_items", path=path, columns=columns, overwrite=True)
        for _ in range(2):  # The second time, the exported ids are stale.
            for path in paths:
                reply = agent.call("set_properties", path=path)
                assert (reply["first_changes"]["rows"], reply["rows_read"], reply["rows_unmatched"]) == ([], 12, 0)
            host.open(model)

    check_examples(st.lists(st.tuples(PROPERTIES, PROPERTIES, PROPERTIES), min_size=12, max_size=12), 8, check_example)


REVIEWS = st.fixed_dictionaries(
    {
        "status": st.sampled_from(STATUSES),
        "assignee": NAMES,
        # Without its baseline, a topic's Normal (3) is the default that other programs fill in.
        "priority": st.sampled_from([1, 2, 4, 5, 9]),
        "due": st.dates(date(2020, 1, 1), date(2040, 1, 1)).map(str),
        "comment": TEXTS.filter(str.strip),
    }
)


def remove_baseline(path):
    if path.suffix == ".bcf":
        edit_markups(path, lambda markup: etree.strip_elements(markup, "ReferenceLink"))
    elif path.suffix == ".xlsx":
        parts = report_files.read_zip_members(path)
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content.replace(b"nwd-mcp:issue?", b""))
    elif path.suffix == ".csv":
        path.write_bytes(path.read_bytes().replace(b"nwd-mcp:issue?", b""))


@pytest.mark.parametrize(
    ("name", "version"), [("t.xlsx", None), ("t.csv", None), ("t.bcf", "2.1"), ("t.bcf", "3.0"), ("t.xml", None)]
)
def test_reviews(agent, tmp_path, name, version):
    save_and_run_test(agent)
    clash_ids, path = [row["id"] for row in agent.fetch_rows("get_clashes")[:3]], tmp_path / name

    def read_reviews():
        rows = agent.fetch_rows("get_clashes", clash_ids=clash_ids)
        return {row["id"]: [row.get(field) for field in ("status", "assignee", "priority", "due")] for row in rows}

    def check_example(reviews):
        for clash_id, review in zip(clash_ids, reviews, strict=True):
            agent.call("update_clashes", clash_ids=clash_id, **review)
        expected = read_reviews()
        arguments = {"clash_ids": clash_ids, "bcf_version": version, "max_pictures": 0, "overwrite": True}
        agent.call("export_clashes", path=str(path), **arguments)
        reply = agent.call("import_clashes", path=str(path))
        assert (reply["matched"], reply["changes"], reply["conflicts"], reply.get("left_out")) == (3, {}, 0, None)

        # With no baseline, every field of the file applies, and must restore the exported reviews.
        agent.call("update_clashes", clash_ids=clash_ids, status="active", assignee="X", priority=7, due="2019-01-01")
        remove_baseline(path)
        assert "comments" not in agent.call("import_clashes", path=str(path), prefer="file")["changes"]
        assert read_reviews() == expected

    check_examples(st.tuples(REVIEWS, REVIEWS, REVIEWS), 6, check_example)


FILTERS = st.one_of(
    st.fixed_dictionaries(
        {
            "operator": st.sampled_from(["contains", "not_contains", "equals", "starts_with", "ends_with"]),
            "value": st.sampled_from(["Door", "Duct 1", "A1", "L02"]) | NAMES,
        }
    ),
    st.fixed_dictionaries(
        {
            "property": st.just("Qto_BeamBaseQuantities::Length"),
            "operator": st.sampled_from(["gt", "lte"]),
            "value": st.floats(0, 9).map(lambda length: round(length, 3)),
        }
    ),
)
POINTS = st.tuples(*[st.integers(-(10**6), 10**6).map(lambda millimeters: millimeters / 1000)] * 3)
SAVED_ITEMS = st.fixed_dictionaries(
    {
        "name": st.lists(NAMES.map("x{}".format), min_size=1, max_size=2).map("/".join),
        "filters": st.lists(FILTERS, min_size=1, max_size=2),
        "position": POINTS,
        "type": st.sampled_from(["hard", "clearance", "duplicate"]),
        "tolerance": st.integers(1, 500).map(lambda millimeters: millimeters / 1000),
        "units": st.sampled_from(["m", "mm", "ft", "in"]),
    }
)


def test_navisworks_xml(host, building, tmp_path):
    agent, path = host.agent, str(tmp_path / "saved.xml")

    def read_state(name):
        item_ids = [item_id[5:] for item_id in list_member_ids(agent, name)]
        camera = agent.call("get_current_viewpoint", name=name)["camera"]
        return item_ids, camera, agent.fetch_rows("list_sets"), agent.fetch_rows("list_clash_tests")

    def check_example(example):
        name = example["name"]
        host.open(*building)
        agent.call("save_set", name=name, filters=example["filters"])
        agent.call("set_view", camera={"position": example["position"], "target": [0.0005, 3, 1]})
        agent.call("save_viewpoint", name=name)
        definition = {field: example[field] for field in ("type", "tolerance")}
        agent.call("save_clash_test", name=name, a=f"set:{name}", b="model:services.ifc", **definition)
        expected = read_state(name)
        assert agent.call("export_xml", path=path, units=example["units"], overwrite=True)["rows"] == []
        assert host.open(*building).call("import_xml", path=path)["rows"] == []
        assert read_state(name) == expected

    check_examples(SAVED_ITEMS, 6, check_example)


def test_an_edited_list_or_range_keeps_its_form(ifc_host, tmp_path):
    row = (("list", ("IfcLengthMeasure", 100.0)), ("range", ("IfcReal", 1.5)), ("single", ("IfcReal", 5.0)))
    agent, path = ifc_host.open(write_model(tmp_path / "model.ifc", [row] * 3)), tmp_path / "items.csv"
    arguments = {"item_ids": agent.find_item_id("Wall 2"), "columns": ["Data::A", "Data::B", "Data::C"]}
    agent.call("export_items", path=str(path), **arguments)
    path.write_bytes(path.read_bytes().replace(b"0.1; 0.1", b"0.2; 0.3").replace(b"1.5 to 1.5", b"1 to 2"))
    assert agent.call("set_properties", path=str(path))["values_changed"] == 2
    (item,) = agent.fetch_rows("batch_get_properties", **arguments)
    assert [item[column] for column in arguments["columns"]] == [[0.2, 0.3], "1 to 2", 5]
