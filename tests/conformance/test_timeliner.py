"""Features that only Navisworks has: tasks edited in TimeLiner, and the Quantification workbook."""

import uuid

import pytest
from ifcopenshell.guid import expand

from tests.standin import YEARS

TAKEOFF = """select i.name, count(*) as takeoffs, sum(o.volume) as volume, any_value(o.volume_unit) as unit,
    max(o.model_length) as length, count(o.weight) as weighed
    from quantification_objects o join quantification_items i on o.parent_id = i.id group by all"""


@pytest.fixture
def host(navisworks_host):
    return navisworks_host


def test_a_planners_task_keeps_its_search_fields_and_type(host, agent, tmp_path):
    agent.call("list_tasks")
    host.standin.run_command("add_task", name="Door", start="2027-03-01", item="Door 1.A1", user1="Crew 4")
    (tmp_path / "next.csv").write_text("ID,Name,Start,End\nD1,Door,2027-04-01,2027-04-02\n", "utf-8")
    assert agent.call("import_schedule", path=str(tmp_path / "next.csv"))["updated"] == 1
    (stored,) = host.standin.run_command("tasks")
    assert (stored["user1"], stored["has_search"]) == ("Crew 4", True)
    (legend_row,) = agent.fetch_rows("show_schedule", date="2027-05-01")
    assert (legend_row["type"], legend_row["phase"], legend_row["shown_as"], legend_row["elements"]) == (
        "Deliver",
        "finished",
        "#0000FF",
        1,
    )


def test_a_long_outline_is_read_completely_across_slices(host, agent, tmp_path):
    rows = [f"{index},Task {index},{1 + index % 3},2027-03-01" for index in range(900)]
    (tmp_path / "long.csv").write_text("\n".join(["ID,Name,Outline Level,Start", *rows]), "utf-8")
    agent.call("import_schedule", path=str(tmp_path / "long.csv"))
    listed = agent.fetch_rows("list_tasks", max_items=1000)
    assert [row["code"] for row in listed] == list(map(str, range(900)))
    assert listed[-1]["outline"] == "300.1.1"
    assert {task["subtasks"] for task in host.standin.run_command("tasks")} == {1}


@pytest.mark.parametrize("year", [YEARS[0], YEARS[-1]])
def test_the_oldest_and_newest_year_attach_a_set(start_navisworks, building, tmp_path, year):
    host = start_navisworks(year)
    agent = host.open(*building)
    agent.call("save_set", name="Ducts", filters=[{"value": "Duct 1."}])
    (tmp_path / "plan.csv").write_text("Name,Start,Labor Cost\nDucts,2027-03-01,1200.50\n", "utf-8")
    agent.call("import_schedule", path=str(tmp_path / "plan.csv"), attach_by="sets")
    assert host.standin.run_command("tasks")[0]["has_sets"]
    assert [(row["items"], row["cost"]) for row in agent.fetch_rows("list_tasks")] == [(9, 1200.5)]


def test_quantification_is_read_in_meters_and_joins_the_model(host, agent):
    assert "not set up" in agent.expect_error("query", sql=TAKEOFF)["message"]
    column = agent.fetch_rows("find_items_by_name", name="Column 1.A1", exact=True)[0]
    guids = [str(uuid.UUID(expand(column["guid"]))), *[""] * 249]
    host.standin.run_command("take_off", item="Concrete", guids=guids, feet=10, cubicYards=2)
    assert agent.call("query", sql=TAKEOFF)["rows"] == [
        ["Concrete", 250, pytest.approx(500 * 0.9144**3), "m3", 3.048, 0]
    ]
    joined = "select m.name, o.object from quantification_objects o join items m on m.id = o.item_id"
    assert agent.call("query", sql=joined)["rows"] == [["Column 1.A1", "Concrete"]]
    hint = agent.expect_error("query", sql="from quantification")["hint"]
    for table in hint.partition(": ")[2].rstrip(".").split(", "):
        assert agent.call("query", sql=f"from {table}")["columns"][0] == "id"


def test_the_ifc_host_does_not_support_quantification(ifc_host, building):
    assert ifc_host.open(*building).expect_error("query", sql=TAKEOFF)["code"] == "UNSUPPORTED"
