import pytest

from tests.support.harness import require_shared_file
from tests.unit.gateway.formats.schedules.test_primavera import XER, XML

HEADER = "Activity ID,Name,Task Type,Start,Finish,GUID\n"


@pytest.fixture
def write_schedule(tmp_path):
    def write_csv(text):
        path = tmp_path / "schedule.csv"
        path.write_text(text, "utf-8")
        return str(path)

    return write_csv


def find_guid(agent, name):
    return agent.fetch_rows("find_items_by_name", name=name, exact=True)[0]["guid"]


def list_item_names(agent, reference):
    return sorted(row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids=reference, columns="model"))


def list_tasks(agent, *columns, **arguments):
    return [tuple(row[column] for column in columns) for row in agent.fetch_rows("list_tasks", **arguments)]


def find_hidden_names(agent):
    """Detect a hidden item by hiding it, which then changes nothing."""
    hidden_names = []
    for name in ("Beam 1.A1 east", "Column 1.A1", "Door 1.A1", "Slab 1.A1"):
        if agent.call("hide_items", item_ids=agent.find_item_id(name))["changed"]:
            agent.call("undo")
        else:
            hidden_names.append(name)
    return hidden_names


@pytest.fixture
def import_reply(agent, write_schedule):
    """A column is built in March, and a beam in April. A door is demolished in April."""
    column, beam, door = (find_guid(agent, name) for name in ("Column 1.A1", "Beam 1.A1 east", "Door 1.A1"))
    path = write_schedule(
        f"{HEADER}A1,Columns,,2027-03-01,2027-03-12,{column}\nA2,Beams,construct,2027-04-01,2027-04-09,{beam}\n"
        f"A3,Strip out,Demolish,2027-04-05,2027-04-05,{door}\nA4,Handover,,2027-05-03,2027-05-03,\n"
    )
    return agent.call("import_schedule", path=path)


@pytest.mark.revit
def test_an_import_attaches_by_guid_and_reports_the_gaps(agent, import_reply):
    assert (import_reply["added"], import_reply["attached_items"]) == (4, 3)
    assert import_reply["tasks_without_items"] == {"count": 1, "first": ["A4 Handover"]}
    unattached = list_item_names(agent, import_reply["elements_without_task"]["handle"])
    assert "Column 1.B1" in unattached and "Column 1.A1" not in unattached
    assert list_tasks(agent, "code", "type", "start", "end", "items") == [
        ("A1", "Construct", "2027-03-01", "2027-03-12", 1),
        ("A2", "Construct", "2027-04-01", "2027-04-09", 1),
        ("A3", "Demolish", "2027-04-05", "2027-04-05", 1),
        ("A4", "Construct", "2027-05-03", "2027-05-03", 0),
    ]
    assert list_item_names(agent, "task:a2") == ["Beam 1.A1 east"]


def test_a_window_gives_a_handle_for_all_its_pages(agent, import_reply):
    reply = agent.call("list_tasks", start="2027-03-12", end="2027-04-01", max_items=1)
    assert reply["total"] == 2
    assert list_item_names(agent, reply["handle"]) == ["Beam 1.A1 east", "Column 1.A1"]
    assert agent.expect_error("list_tasks", start="2027-04-02", end="2027-04-01")["code"] == "INVALID_ARGUMENT"
    assert "Beams" in agent.expect_error("list_tasks", task="Baems")["message"]


def test_a_second_import_updates_and_keeps_fields_that_the_file_omits(agent, import_reply, write_schedule):
    path = write_schedule(
        "Activity ID,Name,Start,Finish\nA1,Columns,2027-03-01,2027-03-12\nA5,Cure,2027-03-13,2027-03-20\n"
        "A3,Strip out doors,2027-04-06,2027-04-07\n"
    )
    assert agent.call("import_schedule", path=path, dry_run=True)["added"] == 1
    assert len(list_tasks(agent, "code")) == 4
    reply = agent.call("import_schedule", path=path)
    assert (reply["added"], reply["updated"], reply["tasks_not_in_file"]["count"]) == (1, 1, 2)
    assert list_tasks(agent, "name", "type", "items") == [
        ("Columns", "Construct", 1),
        ("Cure", "Construct", 0),
        ("Beams", "Construct", 1),
        ("Strip out doors", "Demolish", 1),
        ("Handover", "Construct", 0),
    ]
    assert "undo" not in agent.call("import_schedule", path=path)
    assert agent.call("import_schedule", path=path, remove_missing=True)["removed"] == 2
    assert list_tasks(agent, "code") == [("A1",), ("A5",), ("A3",)]
    agent.call("undo")
    assert len(list_tasks(agent, "code")) == 5


def test_a_property_attaches_by_code_and_reports_codes_without_a_task(agent, write_schedule):
    path = write_schedule(
        "Code,Name,Start,End\nsupply air,Ducts,2027-03-01,2027-03-05\nX,Heating,2027-03-08,2027-03-12\n"
    )
    reply = agent.call("import_schedule", path=path, attach_by="Services::System")
    assert list_tasks(agent, "name", "items") == [("Ducts", 27), ("Heating", 18)]
    unmatched = reply["codes_without_task"]
    assert (unmatched["first"], len(list_item_names(agent, unmatched["handle"]))) == (["Chilled water"], 9)
    assert agent.expect_error("import_schedule", path=path, attach_by="Services::Sytsem")["code"] == "NOT_FOUND"


@pytest.mark.revit
def test_a_task_follows_its_set(agent, write_schedule):
    agent.call("save_set", name="Trades/Doors", item_ids=agent.find_item_id("Door 1.A1"))
    agent.call("save_set", name="Ducts", filters=[{"value": "Duct 1."}])
    path = write_schedule("Name,Start,Set\nJoinery,2027-03-01,Trades/Doors\nDucts,2027-03-02,\nRoof,2027-03-03,Tiles\n")
    assert agent.call("import_schedule", path=path, attach_by="sets")["unknown_sets"]["first"] == ["Tiles"]
    agent.call("save_set", name="Trades/Doors", item_ids=agent.find_item_id("Door 2.A1"), overwrite=True)
    assert list_item_names(agent, "task:Joinery") == ["Door 2.A1"]
    assert list_tasks(agent, "items") == [(1,), (9,), (0,)]


def test_ambiguous_dates_require_date_order(agent, write_schedule):
    path = write_schedule("Name,Start,Finish\nPour,03/04/2027,05/06/2027\n")
    assert "date_order" in agent.expect_error("import_schedule", path=path)["hint"]
    assert list_tasks(agent, "name") == []
    agent.call("import_schedule", path=path, date_order="dmy")
    assert list_tasks(agent, "start", "end") == [("2027-04-03", "2027-06-05")]


@pytest.mark.revit
def test_showing_a_date_hides_and_colors_only_scheduled_items(agent, import_reply):
    def show_date(date):
        reply = agent.call("show_schedule", date=date)
        return {name: row[1:3] for row in reply["rows"] for name in list_item_names(agent, row[4])}

    agent.call("hide_items", item_ids=agent.find_item_id("Slab 1.A1"))
    assert show_date("2027-03-12") == {
        "Column 1.A1": ["in progress", "#2EAA50"],
        "Beam 1.A1 east": ["not started", "hidden"],
        "Door 1.A1": ["not started", "model"],
    }
    assert find_hidden_names(agent) == ["Beam 1.A1 east", "Slab 1.A1"]
    assert show_date("2027-04-06") == {
        "Column 1.A1": ["finished", "model"],
        "Beam 1.A1 east": ["in progress", "#2EAA50"],
        "Door 1.A1": ["finished", "hidden"],
    }
    assert find_hidden_names(agent) == ["Door 1.A1", "Slab 1.A1"]
    agent.call("show_schedule")
    assert find_hidden_names(agent) == ["Slab 1.A1"]


def test_showing_needs_tasks_with_items(agent):
    assert agent.expect_error("show_schedule", date="2027-03-01")["code"] == "NOT_FOUND"
    assert agent.expect_error("show_schedule", date="03/01/2027")["code"] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("navisworks-sdk-scheduledb.csv", 10, ("PLASTER_RENDER_M20", "2001-09-10T08:00", "2001-09-12T12:00")),
        ("schependomlaan-element-tasks.csv", 73, ("Stellen bruggetjes", "2015-02-26", "2015-02-27")),
        ("schependomlaan-msproject.xml", 157, ("Onwerkbare dagen", "2015-02-19T08:00", "2015-02-19T08:00")),
    ],
)
def test_real_schedules_import_once(agent, name, count, first):
    path = str(require_shared_file(f"data/schedules/{name}"))
    assert agent.call("import_schedule", path=path)["added"] == count
    second_reply = agent.call("import_schedule", path=path)
    assert (second_reply["added"], second_reply["updated"]) == (0, 0)
    listed = list_tasks(agent, "name", "start", "end")
    assert (len(listed), listed[0]) == (count, first)


def test_a_primavera_project_imports_from_xer_and_is_unchanged_by_its_xml(agent, tmp_path):
    (tmp_path / "p.xer").write_text(XER, "cp1252")
    (tmp_path / "p.xml").write_text(XML, "utf-8")
    reply = agent.call("import_schedule", path=str(tmp_path / "p.xer"), encoding="latin-1")
    assert (reply["added"], reply["encoding"]) == (5, "latin-1")
    rows = agent.fetch_rows("list_tasks")
    assert [row["outline"] for row in rows] == ["1", "1.1", "1.2", "2", "2.1"]
    assert (rows[2]["actual_start"], rows[2]["progress"], rows[1]["type"]) == ("2027-03-09T08:00", 75, "Demolish")
    reply = agent.call("import_schedule", path=str(tmp_path / "p.xml"))
    assert (reply["added"], reply["updated"], reply["removed"]) == (0, 0, 0)


def test_a_started_task_is_listed_from_its_actual_start(agent, tmp_path):
    (path := tmp_path / "p.csv").write_text("Activity ID,Name,Start,Finish\nA1,Dig,02-Mar-27 A,26-Mar-27", "utf-8")
    agent.call("import_schedule", path=str(path))
    (row,) = agent.fetch_rows("list_tasks", start="2027-03-03", end="2027-03-04")
    assert (row["start"], row["actual_start"], row["end"]) == (None, "2027-03-02", "2027-03-26")
