"""One undo reverts whatever a tool writes to the document, and one redo restores it."""

import pytest

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from nwd_host.contract.primitive import Access
from tests.support.clash_models import make_type_filter

DOORS = ["set:Doors"]
WRITES = {
    "import_model": lambda sample: {"path": copy_services_model(sample, "extra.ifc")},
    "update_models": lambda sample: {
        "action": "replace",
        "model": "services",
        "path": copy_services_model(sample, "next.ifc"),
    },
    "set_properties": {"path": "marks.csv"},
    "save_set": {"path": "sets.csv"},
    "edit_saved_item": {"name": "Trades", "delete": True},
    "goto_viewpoint": {"name": "Hiding"},
    "save_viewpoint": {"name": "Views/New"},
    "hide_items": {"item_ids": DOORS},
    "unhide_all": {},
    "isolate_items": {"item_ids": DOORS},
    "set_appearance": {"color_by": "type"},
    "save_clash_test": {"name": "Another", "a": DOORS, "b": "model:services"},
    "run_clash_tests": {},
    "group_clashes": {"test": "Test", "by": "system"},
    "update_clashes": {"test": "Test", "status": "reviewed", "assignee": "Ann", "comment": "Look"},
    "export_clashes": {"viewpoints": "Clashes"},
    "import_clashes": {"path": "clashes.csv"},
    "import_schedule": {"path": "plan.xml"},
    "show_schedule": {"date": "2027-03-02"},
    "import_xml": {"path": "exchange.xml"},
}
NON_EDITING_TOOLS = {
    *("launch_target", "open_file", "close_file", "save_file", "undo", "export_model", "export_items", "export_xml"),
    *("accept_bake_suggestion", "dismiss_bake_suggestion", "set_option", "answer_prompt"),
}
SCRIPT_TOOLS = {"send_code", "run_baked_tool", "run_command"}
SEPARATELY_TESTED_TOOLS = {"edit_instances", "restore_clash_reviews"}


def copy_services_model(sample, name):
    (copy := sample.directory / name).write_bytes((sample.directory / "services.ifc").read_bytes())
    return sample.standin.prepare_scene(copy) if sample.standin else copy


def read_contents(sample):
    """Return the document of `sample` as tools report it, without the ids and handles that a tree change expires."""
    marks = sample.request(
        "find_items", {"filters": [make_type_filter("IfcDoor")], "columns": ["Site::Mark|Item::Name"]}
    )
    list_calls = {"list_sets": {"counts": True}, "list_viewpoints": {}, "list_clash_tests": {}, "list_tasks": {}}
    contents = {tool: sample.call(tool, **arguments)["rows"] for tool, arguments in list_calls.items()}
    contents["marks"] = [row[1:] for row in marks.body["rows"]]
    contents["files"] = [file["name"] for file in sample.call("get_document_info")["files"]]
    contents["clashes"] = [sample.get_column("get_clashes", name) for name in ("name", "status", "group", "assignee")]
    contents["image"] = sample.request("capture_image", {"preset": "isometric", "width": 200, "height": 200}).image
    return contents


def test_every_write_is_accounted_for():
    writes = {name.removeprefix(TOOL_PREFIX) for name, tool in TOOLS.items() if tool.access == Access.WRITE}
    assert writes == WRITES.keys() | NON_EDITING_TOOLS | SCRIPT_TOOLS | SEPARATELY_TESTED_TOOLS


def test_a_name_cannot_join_two_calls(sample):
    sample.reset()
    for name in ("Core", "Core (continued)"):
        sample.call("save_viewpoint", name=name)
    sample.call("undo")
    assert sample.get_column("list_viewpoints", "path") == ["Plan", "Core"]


@pytest.mark.parametrize("tool", WRITES)
def test_a_write_undoes_in_one_step(sample, tool):
    sample.reset()
    if tool in ("goto_viewpoint", "unhide_all"):
        sample.call("hide_items", item_ids="model:structure")
    if tool == "goto_viewpoint":
        sample.call("save_viewpoint", name="Hiding", overrides=True)
        sample.call("unhide_all")
    if tool == "run_clash_tests":
        sample.call("save_clash_test", name="Second", a="model:structure", b="model:services", ignore="same_file")
    if tool == "import_clashes":
        table = sample.directory / "clashes.csv"
        table.write_text(table.read_text(encoding="utf-8").replace("Zoë", "Ann"), encoding="utf-8")
    if tool == "import_xml":
        sample.call("edit_saved_item", name="Trades", delete=True)
    before = read_contents(sample)
    reply = sample.call(tool, **(WRITES[tool](sample) if callable(WRITES[tool]) else WRITES[tool]))
    after = read_contents(sample)
    assert after != before
    assert sample.call("undo")["undone"] == [reply["undo"]]
    assert read_contents(sample) == before
    if not (tool in ("update_models", "import_model") and sample.standin):
        sample.call("undo", redo=True)
        assert read_contents(sample) == after
