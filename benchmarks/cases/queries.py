from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    samples = context.samples
    for tool in ("get_document_info", "list_available_targets", "get_current_target", "get_model_tree"):
        context.time_tool(tool)
    context.time_tool("switch_target", target=context.call("get_current_target")["target"]["id"])
    element = context.time_tool("find_items_by_name", name=samples.names[0])["rows"][0][0]
    context.time_tool("get_item_properties", item_id=element)
    context.time_tool("get_model_statistics")
    members = context.time_tool("find_items", "by type", filters=samples.build_type_filters())["handle"]
    context.time_tool("find_items", "by property", filters=[{"property": samples.text_property, "value": samples.text}])
    context.time_tool("find_items", "near an item", filters=samples.build_type_filters(), near=element, radius=7)
    context.time_tool("batch_get_properties", "all properties", item_ids=members)
