"""One check per toolset, which compares the host's replies with the known content of the scratch building."""

import csv
from pathlib import Path

from nwd_gateway.cli.selftest.check_context import (
    BAY_COUNT,
    STOREY_COUNT,
    Check,
    CheckContext,
    Mismatch,
    NotApplicable,
    build_type_filters,
    expect_equal,
)

ROOM_COUNT = BAY_COUNT**2 * STOREY_COUNT
"""Each room has one door, one duct and one pipe."""
CLASH_COUNT = (BAY_COUNT**2 + 1) // 2 * STOREY_COUNT

_NAMED_DOORS_IDS = """<?xml version="1.0" encoding="UTF-8"?>
<ids xmlns="http://standards.buildingsmart.org/IDS">
  <info><title>Self-test</title></info>
  <specifications>
    <specification name="Doors are named" ifcVersion="IFC4">
      <applicability minOccurs="1" maxOccurs="unbounded">
        <entity><name><simpleValue>IFCDOOR</simpleValue></name></entity>
      </applicability>
      <requirements><attribute><name><simpleValue>Name</simpleValue></name></attribute></requirements>
    </specification>
  </specifications>
</ids>"""


def check_targets(context: CheckContext) -> None:
    """Check the current target, and that gateway and plug-in have the same build."""
    expect_equal("the current target", context.call("get_current_target")["target"]["id"], context.host["id"])
    expect_equal("gateway and plug-in agree", context.call("health_check")["versions_agree"], True)


def check_jobs(context: CheckContext) -> None:
    """Check the error for an unknown job."""
    expect_equal("asking for an unknown job", context.get_error_code("get_job", job_id="none"), "NOT_FOUND")


def check_query(context: CheckContext) -> None:
    """Check searches, properties and SQL."""
    expect_equal("doors", context.find_by_type("IfcDoor")["total"], ROOM_COUNT)
    expect_equal(
        "levels",
        len({row["level"] for row in context.fetch_rows("find_items", filters=build_type_filters("IfcDoor"))}),
        STOREY_COUNT,
    )
    door = context.fetch_rows("find_items_by_name", name="Door 1.A1", exact=True)[0]
    expect_equal(
        "its fire rating is listed", "EI30" in context.request("get_item_properties", item_id=door["guid"]).text, True
    )
    expect_equal("ducts by SQL", context.call("query", sql=_build_count_sql("IfcDuctSegment"))["rows"], [[ROOM_COUNT]])


def _build_count_sql(ifc_class: str) -> str:
    return f"SELECT count(*) FROM items WHERE is_element AND type = '{ifc_class}'"


def check_selection(context: CheckContext) -> None:
    """Check that a selection is set and cleared."""
    context.call("select_items", item_ids=context.find_by_type("IfcDoor")["handle"])
    expect_equal("selected", context.call("get_current_selection")["total"], ROOM_COUNT)
    context.call("clear_selection")
    expect_equal("selected after clearing", context.call("get_current_selection")["total"], 0)


def check_sets(context: CheckContext) -> None:
    """Check selection sets and search sets."""
    context.call("save_set", name="Checks/Pipes", item_ids=context.find_by_type("IfcPipeSegment")["handle"])
    expect_equal(
        "items of a selection set", context.call("get_selection_set_items", name="Checks/Pipes")["total"], ROOM_COUNT
    )
    context.call("save_set", name="Checks/Doors", filters=[{"value": "Door "}])
    expect_equal("items of a search set", context.call("execute_search_set", name="Checks/Doors")["total"], ROOM_COUNT)


def check_exchange(context: CheckContext) -> None:
    """Check that a search set survives an XML export and import."""
    context.call("save_set", name="Ducts", filters=[{"value": "Duct "}])
    context.call("export_xml", path=context.prepare_file("sets.xml"), kind="set", names="Ducts")
    context.call("edit_saved_item", name="Ducts", kind="set", delete=True)
    context.call("import_xml", path=context.prepare_file("sets.xml"))
    expect_equal("items of the imported set", context.call("execute_search_set", name="Ducts")["total"], ROOM_COUNT)


def check_views(context: CheckContext) -> None:
    """Check the camera, saved viewpoints and image capture."""

    def read_position() -> list[float]:
        return [round(coordinate, 2) for coordinate in context.call("get_current_viewpoint")["camera"]["position"]]

    context.call("set_view", preset="plan")
    plan_position = read_position()
    context.call("save_viewpoint", name="Plan")
    context.call("set_view", preset="front")
    expect_equal("the camera moved", read_position() != plan_position, True)
    context.call("goto_viewpoint", name="Plan")
    expect_equal("the recalled camera", read_position(), plan_position)
    images = {context.request("capture_image", preset=preset).png for preset in ("isometric", "front")}
    expect_equal("different images from two sides", len(images - {None}), 2)
    expect_equal("the camera after the captures", read_position(), plan_position)


def check_visibility(context: CheckContext) -> None:
    """Check that isolation and color overrides change the image."""

    def capture_image() -> bytes | None:
        return context.request("capture_image", preset="isometric").png

    unmodified, ducts = capture_image(), context.find_by_type("IfcDuctSegment")["handle"]
    context.call("isolate_items", item_ids=ducts)
    isolated = capture_image()
    expect_equal("isolating changes the image", isolated != unmodified, True)
    context.call("set_appearance", item_ids=ducts, color="red")
    expect_equal("colouring changes the image", capture_image() != isolated, True)
    context.call("set_appearance", reset="mine")
    context.call("unhide_all")


def check_data(context: CheckContext) -> None:
    """Check that a custom property is written, found and exported."""
    doors = context.find_by_type("IfcDoor")["handle"]
    context.call("set_properties", category="Self-test", item_ids=doors, values={"Checked": "yes"})
    checked = [{"category": "Self-test", "property": "Checked", "operator": "equals", "value": "yes"}]
    expect_equal("items with the new property", context.call("find_items", filters=checked)["total"], ROOM_COUNT)
    context.call("export_items", path=context.prepare_file("doors.csv"), item_ids=doors, columns="Self-test::Checked")
    rows = csv.reader(Path(context.prepare_file("doors.csv")).read_text(encoding="utf-8-sig").splitlines())
    expect_equal("exported values", sum(row[-1] == "yes" for row in rows), ROOM_COUNT)


def check_clash(context: CheckContext) -> None:
    """Check that clashes are found, and that their reviews survive grouping and a second run."""
    if "Simulate" in context.host["product"]:
        raise NotApplicable("Navisworks Simulate has no Clash Detective.")
    sides = {"a": context.find_by_type("IfcDuctSegment")["handle"], "b": context.find_by_type("IfcBeam")["handle"]}
    context.call("save_clash_test", name="Ducts and beams", **sides)
    context.call("run_clash_tests")
    clashes = context.fetch_rows("get_clashes")
    expect_equal("clashes", len(clashes), CLASH_COUNT)
    context.call(
        "update_clashes", clash_ids=clashes[0]["id"], status="approved", assignee="Services", comment="Sleeved"
    )
    context.call("group_clashes", by="level")
    context.call("run_clash_tests")
    regrouped = context.fetch_rows("get_clashes")
    expect_equal("groups", len({row["group"] for row in regrouped}), STOREY_COUNT)
    expect_equal("approved after grouping and a second run", [row["status"] for row in regrouped].count("approved"), 1)
    context.call("export_clashes", path=context.prepare_file("clashes.bcf"))


def check_audit(context: CheckContext) -> None:
    """Check an IDS validation and the federation report."""
    [checked] = context.fetch_rows("check_ids", path=context.prepare_file("doors.ids", _NAMED_DOORS_IDS))
    expect_equal("doors that meet the IDS", (checked["status"], checked["passed"]), ("pass", ROOM_COUNT))
    expect_equal("a report on the federation", "rows" in context.call("check_federation"), True)


def check_schedule(context: CheckContext) -> None:
    """Check that a schedule is imported and its tasks have their items."""
    door = context.fetch_rows("find_items", filters=build_type_filters("IfcDoor"))[0]["guid"]
    schedule_csv = f"Code,Name,Start,End,GUID\nA1,Hang a door,2027-03-01,2027-03-05,{door}\n"
    context.call("import_schedule", path=context.prepare_file("programme.csv", schedule_csv))
    expect_equal("tasks", [row["name"] for row in context.fetch_rows("list_tasks")], ["Hang a door"])
    expect_equal(
        "the task's items", [row["guid"] for row in context.fetch_rows("find_items", scope="task:A1")][:1], [door]
    )
    context.call("show_schedule", date="2027-03-02")
    context.call("show_schedule")


def check_code(context: CheckContext) -> None:
    """Check Python scripts, and C# scripts in Navisworks."""
    doors = context.find_by_type("IfcDoor")["handle"]
    expect_equal("items in Python", context.run_script("len(items)", doors), ROOM_COUNT)
    expect_equal("a failing script", context.get_error_code("send_code", code="1 / 0"), "SCRIPT_ERROR")
    if context.in_navisworks:
        reply = context.call("send_code", code="return doc.Models.Count;", language="csharp")
        expect_equal("models in C#", reply["result"], len(context.building))


def check_toolbaker(context: CheckContext) -> None:
    """Check that a repeated script is suggested and runs as a baked tool."""
    for number in (1, 2, 3):
        context.run_script(f"number = {number}\nsum(range(number))")
    suggested = [row for row in context.fetch_rows("list_bake_suggestions") if "range" in str(row)]
    if not suggested:
        raise Mismatch("a script that ran three times was not suggested")
    context.call("accept_bake_suggestion", id=suggested[0]["id"], name="triangle")
    expect_equal(
        "the baked tool's result", context.call("run_baked_tool", name="triangle", params={"number": 5})["result"], 10
    )


def check_ifc(context: CheckContext) -> None:
    """Check raw entities on the IFC host, and their refusal in Navisworks."""
    if context.in_navisworks:
        expect_equal("raw entities in Navisworks", context.get_error_code("get_instances"), "UNSUPPORTED")
        return
    door = context.fetch_rows("find_items", filters=build_type_filters("IfcDoor"))[-1]["guid"]
    expect_equal("door entities", context.call("get_instances", type="IfcDoor")["total"], ROOM_COUNT)
    context.call("edit_instances", edits=[{"action": "set", "id": door, "attributes": {"Name": "Renamed"}}], model="#1")
    expect_equal("renamed doors", context.call("find_items_by_name", name="Renamed")["total"], 1)
    context.call("undo")


def check_commands(context: CheckContext) -> str:
    """Check that no dialog is open, and report the number of commands."""
    expect_equal("an open dialog", context.call("get_host_state")["dialog"], None)
    return f"{context.call('list_commands')['total']} commands."


def check_files(context: CheckContext) -> None:
    """Check that a set survives undo, redo, saving and reopening."""

    def has_set() -> bool:
        return context.get_error_code("get_selection_set_items", name="Kept") is None

    context.call("save_set", name="Kept", item_ids=context.find_by_type("IfcDoor")["handle"])
    context.call("undo")
    expect_equal("the set after undo", has_set(), False)
    context.call("undo", redo=True)
    saved = context.prepare_file("scratch.nwf" if context.in_navisworks else "scratch.nwdproj")
    context.call("save_file", path=saved)
    context.call("close_file", discard_changes=True)
    context.call("open_file", path=saved)
    expect_equal("the set after saving and opening", has_set(), True)


CHECKS: list[Check] = [
    *(
        check_targets,
        check_jobs,
        check_query,
        check_selection,
        check_sets,
        check_exchange,
        check_views,
        check_visibility,
        check_data,
    ),
    *(check_clash, check_audit, check_schedule, check_code, check_toolbaker, check_ifc, check_commands, check_files),
]
