from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    samples = context.samples
    by_text = [{"property": samples.text_property, "operator": "in", "value": [samples.text, "Other"]}]
    members = context.time_tool("select_items_by_search", filters=context.samples.build_type_filters())["handle"]
    context.time_tool("get_current_selection")
    context.time_tool("select_items", item_ids=members)
    context.time_tool("save_set", "by filters", name="Review/Filtered", filters=by_text, overwrite=True)
    context.time_tool("save_set", "by items", name="Review/All", item_ids=members, overwrite=True)
    definitions = [
        {"name": f"Named/{index}", "filters": [{"value": samples.names[index % len(samples.names)]}]}
        for index in range(100)
    ]
    context.time_tool_once("save_set", "100 at once", sets=definitions)
    context.time_tool("list_sets")
    context.time_tool("get_selection_set_items", name="Review/All")
    context.time_tool("execute_search_set", name="Review/Filtered", select=True)
    context.time_tool("clear_selection")
    context.time_tool_once("edit_saved_item", name="Review/All", new_name="Every one")
    path = str(context.directory / "sets.xml")
    context.time_tool("export_xml", "101 sets", path=path, kind="set", overwrite=True)
    context.time_tool("import_xml", "101 sets", path=path, overwrite=True)
