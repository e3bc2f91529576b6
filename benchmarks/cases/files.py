import shutil

from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    on_ifc_host, first = context.host.kind == "ifc", context.files[0]
    members = context.call("find_items", filters=context.samples.build_type_filters())["handle"]
    context.call("save_set", name="One type", item_ids=members)
    context.time_tool_once(
        "set_properties", "on one element", item_ids=[context.find_sample_element()], values={"A::B": 1}
    )
    context.time_tool_once(
        "set_properties", "on one type", item_ids=members, values={"Review::By": "AB", "Review::Round": 1}
    )
    context.time_tool_once("undo", "that")
    context.time_tool_once("undo", "redo it", redo=True)

    table = context.directory / "costs.csv"
    context.call("export_items", path=str(table), overwrite=True)
    lines = table.read_text(encoding="utf-8-sig").splitlines()
    table.write_text("\n".join(f"{line},{index or 'Cost'}" for index, line in enumerate(lines)), encoding="utf-8")
    context.time_tool(
        "set_properties", "dry run, a CSV row per element", path=str(table), category="Costs", dry_run=True
    )
    context.time_tool_once("set_properties", "a CSV row per element", path=str(table), category="Costs")
    context.time_tool_once("undo", "a CSV row per element")

    project = str(context.directory / ("week.nwdproj" if on_ifc_host else "week.nwf"))
    context.time_tool("save_file", path=project, overwrite=True)
    if on_ifc_host:
        context.time_tool_once("show_window", "start the server")
        context.time_tool_once("show_window", "stop it", visible=False)
        context.time_tool("get_instances", "the types")
        element = context.time_tool("get_instances", "of a type", type=context.samples.types[0], model=first.name)[
            "rows"
        ][0][0]
        rename = {"action": "set", "id": element, "attributes": {"Name": "Renamed"}}
        context.time_tool_once("edit_instances", "set an attribute", model=first.name, edits=[rename])
        context.time_tool_once(
            "edit_instances", "delete an element", model=first.name, edits=[{"action": "delete", "id": element}]
        )
        context.time_tool_once(
            "save_file", "an edited IFC file", path=str(context.directory / "edited.ifc"), model=first.name
        )
    else:
        context.time_tool("save_file", "as NWD", path=str(context.directory / "week.nwd"), overwrite=True)
        context.time_tool("show_window")
    context.time_tool("list_recent_files")
    context.time_tool("update_models", "nothing to refresh", model=context.files[-1].name)
    context.time_tool_once("close_file", discard_changes=True)
    context.time_tool_once("open_file", "a saved federation", path=project)
    successor = context.host.prepare_file(shutil.copy(first, context.directory / "next.ifc"))
    context.time_tool_once(
        "update_models", "replace, with a set to follow", action="replace", model=first.name, path=successor
    )
