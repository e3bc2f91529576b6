from datetime import datetime

import openpyxl
import pytest


def read_values(agent, item_ids, *columns):
    rows = agent.fetch_rows("batch_get_properties", item_ids=item_ids, columns=list(columns))
    return [[row[column] for column in columns] for row in rows]


def find_names_with_property(agent, category, name):
    """Return the names of the items with this property, or none if the property is unknown."""
    response = agent.request("find_items", filters=[{"category": category, "property": name, "operator": "exists"}])
    return [] if response.is_error else sorted(row[1] for row in response.body["rows"])


@pytest.fixture
def doors(agent):
    return agent.fetch_rows("find_items", filters=[{"property": "type", "operator": "equals", "value": "IfcDoor"}])[:3]


def test_values_of_each_kind_are_written_on_those_items_alone_and_undone_in_one_step(agent, doors):
    ids = [door["id"] for door in doors[:2]]
    values = {"By": "Zoë 'Z' \\ \"Ω\"", "Round": 3, "Ratio": 0.25, "Checked": True}
    reply = agent.call("set_properties", item_ids=ids, category="Review", values=values)
    assert (reply["items_changed"], reply["values_changed"]) == (2, 8)
    assert read_values(agent, ids, *(f"Review::{name}" for name in values)) == [list(values.values())] * 2
    assert find_names_with_property(agent, "Review", "By") == sorted(door["name"] for door in doors[:2])

    assert agent.call("undo")["undone"] == [reply["undo"]]
    assert find_names_with_property(agent, "Review", "By") == []
    agent.call("undo", redo=True)
    assert len(find_names_with_property(agent, "Review", "Checked")) == 2


def test_a_second_write_keeps_the_other_properties_tabs_and_items(agent, doors):
    first, second = (door["id"] for door in doors[:2])
    agent.call(
        "set_properties", item_ids=[first, second], values={"Other::Note": "kept", "Review::A": 1, "Review::B": 2}
    )
    agent.call("set_properties", item_ids=[first], category="review", values={"a": 5, "B": None, "C": "new"})
    columns = ("Other::Note", "Review::A", "Review::B", "Review::C")
    assert read_values(agent, [first, second], *columns) == [["kept", 5, None, "new"], ["kept", 1, 2, None]]

    agent.call("set_properties", item_ids=[first], category="Review", values={"A": None, "C": None})
    properties = str(agent.call("get_item_properties", item_id=first))
    assert "Other" in properties and "Review" not in properties


def test_a_dry_run_and_a_write_of_equal_values_change_nothing(agent, doors):
    arguments = {"item_ids": [doors[0]["id"]], "category": "Review", "values": {"By": "AB"}}
    preview = agent.call("set_properties", **arguments, dry_run=True)
    assert preview["first_changes"]["rows"] == [[doors[0]["id"], "Review::By", None, "AB"]]
    assert find_names_with_property(agent, "Review", "By") == []

    agent.call("set_properties", **arguments)
    repeated = agent.call("set_properties", **arguments)
    assert (repeated["items_changed"], repeated["values_unchanged"]) == (0, 1) and "undo" not in repeated
    agent.call("undo")
    assert find_names_with_property(agent, "Review", "By") == []


def test_a_csv_is_matched_by_guid_and_names_the_rows_that_match_nothing(agent, doors, tmp_path):
    first, second, _ = (door["guid"] for door in doors)
    lines = ["Door schedule", "GlobalId;name;Cost;Code;Fitted;Site::Zone", f"{first};x;1.250,5;007;TRUE;Süd"]
    lines += [f"{second};x;80;012;false;", "0000000000000000000000;x;1;1;true;", ";x;2;2;true;"]
    (table := tmp_path / "doors.csv").write_text("\r\n".join(lines), encoding="cp1252")
    reply = agent.call(
        "set_properties", path=str(table), category="Schedule", types={"cost": "number", "Schedule::Fitted": "boolean"}
    )
    assert "Süd".encode(reply["encoding"]) == "Süd".encode("cp1252")
    assert [row["line"] for row in reply["unmatched"]] == [5, 6]
    assert (reply["rows_read"], reply["items_changed"], reply["ignored_columns"]) == (4, 2, ["name"])
    columns = ("Schedule::Cost", "Schedule::Code", "Schedule::Fitted", "Site::Zone")
    assert read_values(agent, [first, second], *columns) == [[1250.5, "007", True, "Süd"], [80, "012", False, None]]
    agent.call("undo")
    assert find_names_with_property(agent, "Schedule", "Cost") == find_names_with_property(agent, "Site", "Zone") == []


def write_table(path, heading, items, cells, encoding="utf-8"):
    rows = [f'{item["guid"]},"{cell}"' for item, cell in zip(items, cells, strict=False)]
    path.write_text("\n".join([f"guid,{heading}", *rows]), encoding=encoding)
    return str(path)


@pytest.mark.parametrize("texts", [("1.1", "1.10", "2"), ("2L", "60m", "6'2"), ("1, 2", "true", "2027-03-01")])
def test_text_stays_text_in_a_new_property(agent, doors, tmp_path, texts):
    ids = [door["id"] for door in doors]
    agent.call("set_properties", path=write_table(tmp_path / "doors.csv", "Plan::Mark", doors, texts))
    assert read_values(agent, ids, "Plan::Mark") == [[text] for text in texts]
    agent.call("set_properties", item_ids=ids[:1], category="Other", values=dict(zip("ABC", texts, strict=True)))
    assert read_values(agent, ids[:1], "Other::A", "Other::B", "Other::C") == [list(texts)]


def test_an_existing_property_determines_the_type(agent, doors, tmp_path):
    ids, path = [door["id"] for door in doors], tmp_path / "doors.csv"
    initial = {"Cost": 1.5, "Fitted": False, "Mark": "A", "Due": "2027-01-01"}
    agent.call("set_properties", item_ids=ids[:2], category="Plan", values=initial, types={"Due": "date"})
    for name, cells in (("Cost", ["1.250,5", "80", "2,5"]), ("Fitted", ["Ja", "FALSCH"]), ("Mark", ["1.10", "007"])):
        agent.call("set_properties", path=write_table(path, f"Plan::{name}", doors, cells))
    expected = [[1250.5, True, "1.10"], [80, False, "007"], [2.5, None, None]]
    assert read_values(agent, ids, "Plan::Cost", "Plan::Fitted", "Plan::Mark") == expected

    write_table(path, "Plan::Due", doors, ["4/1/2027"])
    assert "date_order" in agent.expect_error("set_properties", path=str(path))["message"]
    assert agent.call("set_properties", path=str(path), date_order="dmy")["read_as"] == {"Due": {"date": 1}}
    assert read_values(agent, ids[:1], "Plan::Due")[0][0].startswith("2027-01-04")


def test_a_cell_that_does_not_fit_its_property_is_refused_unless_the_type_is_changed(agent, doors, tmp_path):
    ids = [door["id"] for door in doors[:2]]
    agent.call("set_properties", item_ids=ids, values={"Plan::Cost": 1.5})
    path = write_table(tmp_path / "doors.csv", "Plan::Cost", doors, ["2", "n/a"])
    error = agent.expect_error("set_properties", path=path)
    assert "Line 3" in error["message"] and "types" in error["hint"]
    assert read_values(agent, ids, "Plan::Cost") == [[1.5], [1.5]]
    agent.call("set_properties", path=path, types={"Cost": "text"})
    assert read_values(agent, ids, "Plan::Cost") == [["2"], ["n/a"]]


def test_the_encoding_argument_reaches_the_reader(agent, doors, tmp_path):
    path = write_table(tmp_path / "doors.csv", "Plan::Name", doors, ["门"], "gbk")
    assert agent.call("set_properties", path=path, encoding="gbk")["encoding"] == "gbk"
    assert read_values(agent, [doors[0]["id"]], "Plan::Name") == [["门"]]


def test_a_workbook_keeps_its_cells_types(agent, doors, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Element", "Due", "Leaves"])
    book.active.append([doors[0]["guid"], datetime(2027, 3, 4), 2])
    book.save(table := tmp_path / "doors.xlsx")
    agent.call("set_properties", path=str(table), category="Plan", key_column="Element")
    [[due, leaves]] = read_values(agent, [doors[0]["id"]], "Plan::Due", "Plan::Leaves")
    assert due.startswith("2027-03-04") and leaves == 2
    assert agent.call("set_properties", path=str(table), category="Plan", key_column="Element")["items_changed"] == 0


def test_an_export_written_back_unedited_changes_nothing(agent, doors, tmp_path):
    columns = ["Pset_DoorCommon::FireRating", "Pset_DoorCommon::IsExternal", "Qto_DoorBaseQuantities::NetVolume"]
    for name in ("doors.csv", "doors.xlsx"):
        agent.call("export_items", path=str(tmp_path / name), item_ids=[d["id"] for d in doors], columns=columns)
        reply = agent.call("set_properties", path=str(tmp_path / name))
        assert reply["items_changed"] == 0 and reply["values_unchanged"] >= 7


def test_only_the_edited_cells_and_added_columns_of_an_export_are_written(agent, doors, tmp_path):
    ids, path = [door["id"] for door in doors], tmp_path / "doors.csv"
    agent.call("set_properties", item_ids=ids, values={"Plan::Ratio": 1.234})
    agent.call("export_items", path=str(path), item_ids=ids, columns=["FireRating", "volume", "Plan::Ratio"])
    header, first, *other_lines = path.read_text("utf-8-sig").splitlines()
    edited = [f"{header},By", f"{first.removesuffix('1.234')}2.345,AB", *other_lines]
    path.write_text("\n".join(edited), "utf-8")
    reply = agent.call("set_properties", path=str(path), category="Review")
    assert [row[1:] for row in reply["first_changes"]["rows"]] == [
        ["Plan::Ratio", 1.234, 2.345],
        ["Review::By", None, "AB"],
    ]


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ({"values": {"A": 1}}, "no category"),
        ({"category": "Review"}, "item_ids with values"),
        ({"category": "Review", "values": {"A": 1, "a": 2}}, "twice"),
        ({"category": "Review", "values": {"A": 1, "B": [1]}}, "not a valid property value"),
        ({"category": "Review", "values": {"A": 1, " ": 1}}, "not a valid property name"),
        ({"category": "Review", "values": {"A": 1}, "types": {"B": "text"}}, "types names 'B'"),
        ({"category": "Review", "values": {"A": "x"}, "types": {"A": "number"}}, "takes a number"),
        ({"values": {"Review::A": 1, "Item::Name": "renamed"}}, "Item"),
    ],
)
def test_bad_values_are_refused_and_nothing_is_written(agent, doors, arguments, expected_text):
    error = agent.expect_error("set_properties", item_ids=[doors[0]["id"]], **arguments)
    assert error["code"] == "INVALID_ARGUMENT" and expected_text in error["message"]
    assert find_names_with_property(agent, "Review", "A") == []


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("guid,A\n{0},1\n{0},2\n", "second, different"),
        ("Mark,A\n1,2\n", "no header row"),
        ("guid\n{0}\n", "no column"),
        ("guid,A\n{0},#DIV/0!\n", "Line 2"),
    ],
)
def test_a_bad_table_is_refused(agent, doors, tmp_path, text, expected_text):
    (table := tmp_path / "bad.csv").write_text(text.format(doors[0]["guid"]), encoding="utf-8")
    error = agent.expect_error("set_properties", path=str(table), category="Review")
    assert error["code"] == "INVALID_FILE" and expected_text in error["message"]
