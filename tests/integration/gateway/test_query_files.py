"""`nwd_query` with `path`."""

import csv
from datetime import date, datetime

import openpyxl
import pyarrow.parquet
import pytest

from nwd_gateway.server.app import TOOLS
from nwd_gateway.server.mcp_server import describe_tool
from nwd_host.contract.primitive import Access
from tests.support.harness import start_gateway

SQL = """
SELECT range AS n, '=1+1' AS text, 1.5 AS n, NULL AS nothing, DATE '2027-01-08' AS day,
    TIMESTAMP '2027-01-08 02:30:00' AS time, sum(2) OVER () AS total, [1, 2] AS list, 'Tür' AS name
FROM range(250); -- more than a page
"""
COLUMNS = ["n", "text", "n_", "nothing", "day", "time", "total", "list", "name"]
TIME = datetime.fromisoformat("2027-01-08 02:30")


@pytest.fixture
def agent(ifc_host, building):
    return ifc_host.open(building.structure)


def read_rows(path):
    if path.suffix == ".parquet":
        table = pyarrow.parquet.read_table(path)
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert sheet["B2"].data_type == "s"
        return list(map(list, sheet.values))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("name", "last_row"),
    [
        ("r.parquet", [249, "=1+1", 1.5, None, date(2027, 1, 8), TIME, 500, "[1,2]", "Tür"]),
        ("r.xlsx", [249, "=1+1", 1.5, None, datetime.fromisoformat("2027-01-08"), TIME, 500, "[1,2]", "Tür"]),
        ("r.csv", ["249", "'=1+1", "1.5", "", "2027-01-08", "2027-01-08 02:30:00", "500", "[1,2]", "Tür"]),
    ],
)
def test_the_file_has_every_row_with_its_types(agent, tmp_path, name, last_row):
    reply = agent.call("query", sql=SQL, path=str(path := tmp_path / name))
    rows = read_rows(path)
    assert (reply["total"], len(rows), rows[0], rows[-1]) == (250, 251, COLUMNS, last_row)


def test_an_existing_file_survives_until_a_successful_overwrite(agent, tmp_path):
    (path := tmp_path / "r.csv").write_text("old", encoding="utf-8")
    assert agent.expect_error("query", sql="SELECT 1", path=str(path))["code"] == "FILE_EXISTS"
    for sql in ("SELECT missing FROM items", "SELECT DATE '20000-01-01'"):
        assert agent.expect_error("query", sql=sql, path=str(path), overwrite=True)["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("query", sql="SELECT 1", path=str(tmp_path / "r.exe"))["code"] == "INVALID_ARGUMENT"
    assert path.read_text(encoding="utf-8") == "old"
    agent.call("query", sql="SELECT run FROM clash_history", path=str(path), overwrite=True)
    assert read_rows(path) == [["run"]]


def test_a_read_only_session_writes_no_file(home, building, tmp_path):
    with start_gateway(home, "--read-only", "--open", building.structure) as agent:
        reply = agent.call("query", sql="SELECT 7 AS n", path=str(path := tmp_path / "r.csv"))
    assert (reply["rows"], reply["read_only_enforced"], path.exists()) == ([[7]], True, False)


@pytest.mark.parametrize("access", Access)
def test_the_annotations_follow_the_access_level(access):
    annotations, can_write = describe_tool(TOOLS["nwd_query"], access).annotations, access == Access.WRITE
    assert (annotations.read_only_hint, annotations.destructive_hint) == (not can_write, can_write)
