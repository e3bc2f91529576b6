"""Totals, the property catalog, SQL and item files, on both hosts."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid

GREY = (0.5, 0.5, 0.5)
FIRE_RATING = "Pset_DoorCommon::FireRating"
FORMULA = '=HYPERLINK("x","Tür")'


def build_type_filter(name):
    return {"property": "type", "operator": "equals", "value": name}


@pytest.fixture(scope="module")
def trusses(tmp_path_factory):
    """Three assemblies: parts that add up to theirs, parts that repeat theirs, and one with no quantity."""
    model = IfcWriter("trusses", millimeters=True, guid_seed="test")
    storey = model.add_storey("Ground", 0)
    for truss_index, (assembly_volume, parts) in enumerate([(10.0, [6.0, 4.0]), (5.0, [5.0, 5.0]), (None, [1.0, 2.0])]):
        truss = model.add_product("IfcElementAssembly", f"Truss {truss_index}", storey, None)
        if assembly_volume:
            model.add_quantities(truss, "Base", {"NetVolume": assembly_volume})
        for part_index, volume in enumerate(parts):
            name = FORMULA if (truss_index, part_index) == (0, 0) else f"Chord {truss_index}.{part_index}"
            part = model.add_product(
                "IfcMember", name, truss, Solid((0, truss_index, part_index), "x", 1, 0.1, 0.1, GREY)
            )
            model.add_quantities(part, "Base", {"NetVolume": volume})
            model.add_properties(part, "Notes", {"Mass ": ["12.5", "heavy"][part_index]})
    return model.write(tmp_path_factory.mktemp("trusses") / "trusses.ifc")


@pytest.mark.revit
def test_system_is_an_alias_of_the_system_property(agent):
    short, full = (agent.call("summarize_items", group_by=name)["rows"] for name in ("system", "Services::System"))
    assert short == full and len(full) > 2


@pytest.mark.revit
def test_volume_by_level_counts_each_element_once(agent):
    measure = "sum:Qto_ColumnBaseQuantities::NetVolume"
    reply = agent.call(
        "summarize_items", filters=build_type_filter("IfcColumn"), group_by="level", measures=["count", measure]
    )
    assert reply["columns"] == ["level", "count", measure]
    assert reply["rows"] == [[f"Level {n}", 16, pytest.approx(16 * 0.52)] for n in (1, 2, 3)]
    assert (reply["units"], reply["totals"]["count"]) == ({measure: "m3"}, 48)


@pytest.mark.revit
def test_files_in_different_units_add_up_with_each_models_share(agent):
    reply = agent.call("summarize_items", measures=["sum:*::Length", "max:*::Length", "avg:*::Length"])
    structure, services = 48 * 3.25 + 72 * 5.6 + 27 * (6 + 4.6 + 1), 54 * 6
    assert reply["rows"] == [pytest.approx([structure + services, 6, (structure + services) / 255])]
    shares = {name: totals["sum:*::Length"] for name, totals in reply["by_model"].items()}
    assert shares == pytest.approx({"structure.ifc": structure, "services.ifc": services})


@pytest.mark.revit
def test_elements_that_lack_a_value_are_counted_separately(agent):
    reply = agent.call("summarize_items", filters=build_type_filter("IfcDoor"), group_by=FIRE_RATING)
    assert dict(map(tuple, reply["rows"])) == {"EI30": 7, "EI60": 7, "": 7, None: 6}
    measured = agent.call("summarize_items", measures="sum:Qto_DoorBaseQuantities::Length")["measured"]
    notes = measured["Qto_DoorBaseQuantities::Length"]
    assert notes["missing"] == 228 == agent.call("batch_get_properties", item_ids=notes["missing_handle"])["total"]


def test_spaces_count_only_when_nothing_else_matches(agent):
    assert agent.call("summarize_items")["rows"] == [[255]]
    reply = agent.call("summarize_items", filters=build_type_filter("IfcSpace"), measures="sum:NetArea")
    assert reply["rows"] == [[pytest.approx(27 * 5.8**2)]]


def test_an_assembly_and_its_parts_count_once(host, trusses):
    reply = host.open(trusses).call("summarize_items", group_by="type", measures=["sum:NetVolume", "sum:Notes::Mass"])
    assert reply["rows"] == [["IfcMember", 13, 37.5], ["IfcElementAssembly", 5, None]]
    assert reply["measured"]["NetVolume"]["counted_in_assembly_or_parts"] == 3
    assert reply["measured"]["Notes::Mass"]["no_number_or_no_unit"] == 3


def test_an_invalid_measure_is_rejected(agent):
    assert "sum:" in agent.expect_error("summarize_items", measures="total NetVolume")["hint"]
    assert agent.expect_error("summarize_items", measures="sum:NetVolum")["code"] == "NOT_FOUND"
    assert (
        "m and m3"
        in agent.expect_error("summarize_items", measures="sum:Qto_DoorBaseQuantities::Length|*::NetVolume")["message"]
    )


@pytest.mark.revit
def test_the_catalog_lists_type_unit_count_and_values(agent):
    (rating,) = agent.fetch_rows("list_properties", search="door fire")
    assert (rating["property"], rating["type"], rating["items"]) == (FIRE_RATING, "text", 21)
    assert sorted(rating["commonest"]) == [["", 7], ["EI30", 7], ["EI60", 7]]
    lengths = agent.fetch_rows("list_properties", search="::length", scope="model:services.ifc")
    assert [(row["type"], row["unit"], row["items"]) for row in lengths] == [("number", "m", 27)] * 2


@pytest.mark.revit
def test_sql_joins_items_and_properties(agent):
    sql = """SELECT i.level, sum(p.number) AS length FROM items i JOIN properties p ON p.item_id = i.id
             WHERE p.name = 'Length' AND i.type = 'IfcPipeSegment' AND p.unit = 'm' GROUP BY 1 ORDER BY 1"""
    assert agent.call("query", sql=sql)["rows"] == [["Level 1", 54], ["Level 2", 54], ["Level 3", 54]]
    assert agent.call("query", sql="SELECT count(*) FROM items WHERE is_element AND min_z > 6.9")["rows"] == [[76]]
    assert len(agent.fetch_rows("query", sql="SELECT * FROM items WHERE is_element")) == 255


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM properties WHERE name = 'Size' OR value = 'EI30'",
        "SELECT count(*) FROM properties p LEFT JOIN items i ON p.name = 'Size' AND i.id = p.item_id",
        "SELECT count(*) FROM properties WHERE name = 'Size' "
        "AND item_id IN (SELECT item_id FROM properties WHERE value = 'Heating')",
        "SELECT count(*) FROM properties a JOIN properties b USING (item_id) "
        "WHERE a.name IN ('Size', 'size') AND b.name = 'System'",
    ],
)
def test_reading_only_the_named_properties_changes_no_result(agent, sql):
    unrestricted_sql = f"SELECT ({sql}) WHERE EXISTS (SELECT 1 FROM properties)"
    rows = agent.call("query", sql=sql)["rows"]
    assert rows == agent.call("query", sql=unrestricted_sql)["rows"] != [[0]]


def test_sql_reaches_no_file_and_no_setting(ifc_host, building, tmp_path):
    agent = ifc_host.open(building.services)
    (secret := tmp_path / "secret.csv").write_text("word\nswordfish\n", encoding="utf-8")
    for sql in (
        f"SELECT * FROM read_csv('{secret}')",
        f"SELECT * FROM '{secret}'",
        f"COPY items TO '{tmp_path / 'out.csv'}'",
        f"ATTACH '{tmp_path / 'new.db'}'",
        "SELECT 1; SET enable_external_access = true",
        "SELECT * FROM query('SELECT 1')",
        "LOAD httpfs",
        "CREATE TABLE kept AS SELECT 1",
        "SELECT repeat('x', 4000000000)",
        "SELEC 1",
    ):
        error = agent.expect_error("query", sql=sql)
        assert error["code"] == "INVALID_ARGUMENT", sql
        assert "swordfish" not in str(error)
        assert str(tmp_path) not in str(error)
    assert [path.name for path in tmp_path.iterdir()] == ["secret.csv"]
    assert agent.call("query", sql="SELECT count(*) FROM items WHERE is_element")["rows"] == [[54]]


def test_exports_keep_text_as_text_and_numbers_as_numbers(host, trusses, tmp_path):
    agent = host.open(trusses)
    for extension in ("csv", "xlsx", "parquet"):
        reply = agent.call("export_items", path=str(tmp_path / f"out.{extension}"), columns="Base::NetVolume")
        assert (reply["total"], reply["units"]) == (9, {"Base::NetVolume": "m3"})

    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as text:
        assert {row["name"]: row["Base::NetVolume"] for row in csv.DictReader(text)}[f"'{FORMULA}"] == "6"
    cells = {row[1].value: row for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()}
    assert (cells[FORMULA][1].data_type, cells[FORMULA][5].value) == ("s", 6)
    rows = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert {row["name"]: row["Base::NetVolume"] for row in rows}[FORMULA] == 6.0


def test_an_export_replaces_a_file_only_with_overwrite(agent, tmp_path):
    (path := tmp_path / "out.csv").write_text("mine", encoding="utf-8")
    assert agent.expect_error("export_items", path=str(path))["code"] == "FILE_EXISTS"
    assert agent.expect_error("export_items", path=str(path), columns="No::Such", overwrite=True)["code"] == "NOT_FOUND"
    assert agent.expect_error("export_items", path=str(tmp_path / "out.exe"))["code"] == "INVALID_ARGUMENT"
    assert path.read_text(encoding="utf-8") == "mine"
    assert agent.call("export_items", path=f'"{path}"', overwrite=True)["total"] == 255


def test_output_file_contains_every_row(agent):
    def count_nodes(nodes):
        return sum(1 + count_nodes(node["children"]) for node in nodes)

    tree = agent.call("get_model_tree", output="file")
    roots = json.loads(Path(tree["path"]).read_bytes())
    assert [root["name"] for root in roots] == ["structure.ifc", "services.ifc"]
    assert count_nodes(roots) == tree["total"] == agent.call("get_model_statistics")["items"]

    spill = agent.call("find_items_by_name", name="Beam", output="file")
    lines = [json.loads(line) for line in Path(spill["path"]).read_bytes().splitlines()]
    assert lines == agent.fetch_rows("find_items_by_name", name="Beam")
    assert spill["preview"] == lines[:3]

    for columns in ([], ["Qto_BeamBaseQuantities::Length"]):
        database_spill = agent.call("batch_get_properties", item_ids=spill["handle"], columns=columns, output="file")
        with closing(sqlite3.connect(database_spill["path"])) as database:
            totals = database.execute("SELECT sum(number), unit FROM properties WHERE name = 'Length'").fetchall()
        assert totals == [(pytest.approx(72 * 5.6), "m")]
