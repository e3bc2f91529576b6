"""A working call of every tool that the IFC host supports, on the document of the `sample` fixture."""

import threading
from dataclasses import replace

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.server.dispatch import get_initial_outcome, start_call
from tests.support.clash_models import make_type_filter

DOORS = {"item_ids": "set:Doors"}
HIDE_DOORS = ("hide_items", DOORS)
SELECT_DOORS = ("select_items", DOORS)
PAINT_DOORS = ("set_appearance", DOORS | {"color": "red"})
RENAME_PROJECT = "doc.by_type('IfcProject')[0].Name += 'x'"
OVERWRITE = {"overwrite": True}

WITHOUT_ARGUMENTS = """list_available_targets get_current_target health_check list_recent_files get_document_info
get_model_statistics list_properties summarize_items get_current_selection list_sets list_viewpoints
get_current_viewpoint list_baked_tools list_bake_suggestions list_clash_tests get_clashes check_federation list_tasks
get_instances get_host_state list_commands list_openings suggest_fixes"""

# A case is the arguments of a call, or a list of preparing calls that ends with them. `@name` is a file.
CASES = {
    **{name: [{}] for name in WITHOUT_ARGUMENTS.split()},
    "compare_clashes": [{"before": "$snapshot"}],
    "switch_target": [{"target": "ifc-annotations"}],
    "get_job": [{"job_id": "$job", "wait_s": 0}],
    "cancel_job": [{"job_id": "$job"}],
    "get_model_tree": [{}, {"output": "file"}],
    "get_item_properties": [{"item_id": "model:services"}],
    "batch_get_properties": [DOORS, DOORS | {"output": "file"}],
    "find_items": [{"filters": [make_type_filter("IfcDoor")]}],
    "find_items_by_name": [{"name": "Door"}, {"name": "Door", "output": "file"}],
    "query": [{"sql": "select count(*) from items"}, {"sql": "select 1 as n", "path": "@marks.csv"} | OVERWRITE],
    "measure": [{"a": "set:Doors", "b": "model:services"}],
    "get_selection_set_items": [{"name": "Doors"}],
    "execute_search_set": [{"name": "Doors", "select": True}],
    "capture_image": [
        DOORS | {"width": 64, "height": 64},
        [
            ("capture_image", {"path": "@plan.png", "width": 64, "height": 64}),
            {"level": "Level 1", "path": "@plan.png"} | OVERWRITE,
        ],
    ],
    "create_bake_issue_draft": [{"id": "$suggestion"}],
    "check_ids": [{"path": "$ids", "report": "html"}],
    "check_geometry": [{"rules": [{"name": "Doors", "kind": "headroom", "scope": "set:Doors", "min_height": 2.4}]}],
    "compare_models": [{"before": "snapshot:first"}, {"save_as": "second"}],
    "clear_selection": [[SELECT_DOORS, {}]],
    "select_items": [DOORS],
    "select_items_by_search": [{"filters": [make_type_filter("IfcDoor")]}],
    "set_view": [{"preset": "plan", "level": "Level 2"}],
    "open_file": [{"path": "@services.ifc"}],
    "import_model": [{"path": "@services.ifc"}],
    "save_file": [[HIDE_DOORS, {}]],
    "close_file": [{}],
    "update_models": [{"action": "remove", "model": "#1"}],
    "undo": [[HIDE_DOORS, PAINT_DOORS, {}]],
    "export_model": [[("export_model", {"path": "@a.stl"}), DOORS | {"path": "@a.stl"} | OVERWRITE]],
    "export_items": [{"path": "@marks.csv"} | OVERWRITE],
    "set_properties": [
        [("set_properties", DOORS | {"values": {"Site::Mark": "A"}}), DOORS | {"values": {"Site::Mark": "B"}}]
    ],
    "save_set": [{"name": "Doors", "filters": [make_type_filter("IfcWall")]} | OVERWRITE],
    "edit_saved_item": [{"name": "Doors", "delete": True}],
    "goto_viewpoint": [[HIDE_DOORS, {"name": "Plan"}]],
    "save_viewpoint": [[("set_view", {"preset": "plan", "level": "Level 2"}), {"name": "Plan"} | OVERWRITE]],
    "hide_items": [DOORS, [HIDE_DOORS, DOORS | {"hidden": False}]],
    "unhide_all": [[HIDE_DOORS, {}]],
    "isolate_items": [[HIDE_DOORS, DOORS]],
    "set_appearance": [[PAINT_DOORS, DOORS | {"color": "#123456"}]],
    "send_code": [{"code": RENAME_PROJECT}],
    "run_baked_tool": [{"name": "rename", "params": {"suffix": "x"}}],
    "accept_bake_suggestion": [{"id": "$suggestion", "name": "baked"} | OVERWRITE],
    "dismiss_bake_suggestion": [{"id": "$suggestion"}],
    "save_clash_test": [{"name": "Test", "tolerance": "50 mm"}],
    "run_clash_tests": [{}],
    "group_clashes": [{"test": "Test", "by": "none"}, {"test": "Test", "by": "element"}],
    "update_clashes": [{"level": "Level 1", "assignee": "Ana", "comment": "Again"}],
    "restore_clash_reviews": [
        [
            ("run_clash_tests", {}),
            ("update_clashes", {"level": "Level 1", "assignee": "Ana"}),
            OVERWRITE | {"source": "$snapshot"},
        ]
    ],
    "export_clashes": [{"path": "@marks.csv"} | OVERWRITE],
    "import_clashes": [{"path": "@reply.bcf"}],
    "import_schedule": [{"path": "@revised.csv"}],
    "show_schedule": [[("show_schedule", {"date": "2027-03-02"}), {"date": "2027-03-30"}]],
    "import_xml": [
        [
            ("save_set", {"name": "Doors", "filters": [make_type_filter("IfcWall")]} | OVERWRITE),
            {"path": "@exchange.xml"} | OVERWRITE,
        ]
    ],
    "export_xml": [{"path": "@plan.xml", "kind": "set"} | OVERWRITE],
    "edit_instances": [
        {"model": "structure", "edits": [{"action": "set", "id": "$door", "attributes": {"Name": "A"}}]}
    ],
    "run_command": [
        {"name": "root.remove_product", "model": "structure", "arguments": {"product": "$door"}},
        {"name": "root.create_entity", "model": "structure", "arguments": {"ifc_class": "IfcWall"}},
    ],
    "set_option": [
        [("set_option", {"name": "toast_seconds", "value": "30"}), {"name": "toast_seconds", "value": "60"}]
    ],
}


def start_endless_job(session):
    def wait_for_cancellation(_):
        while not threading.Event().wait(0.01):
            raise_if_cancelled()

    session.tools["nwd_endless"] = replace(session.tools["nwd_get_document_info"], function=wait_for_cancellation)
    return get_initial_outcome(session, start_call(session, "nwd_endless", {})).body["job_id"]


def expand_placeholders(sample, value):
    lookups = {
        "$job": lambda: start_endless_job(sample.session),
        "$suggestion": lambda: sample.get_column("list_bake_suggestions", "id")[0],
        "$snapshot": lambda: sample.get_column("compare_clashes", "snapshot", list_snapshots=True)[0],
        "$door": lambda: sample.get_column("get_selection_set_items", "guid", name="Doors")[0],
        "$ids": lambda: next(sample.directory.glob("*.ids")),
    }
    if isinstance(value, dict):
        return {key: expand_placeholders(sample, entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [expand_placeholders(sample, entry) for entry in value]
    if isinstance(value, str) and value.startswith(("$", "@")):
        return lookups[value]() if value.startswith("$") else sample.directory / value[1:]
    return value


def prepare_case(sample, case):
    """Reset `sample`, make the preparatory calls of `case`, and return the arguments of the call under test."""
    *preparation, arguments = case if isinstance(case, list) else [case]
    sample.reset()
    for tool, tool_arguments in preparation:
        sample.call(tool, **expand_placeholders(sample, tool_arguments))
    return expand_placeholders(sample, arguments)
