from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    members = context.call("find_items", filters=context.samples.build_type_filters())
    item_id, handle = members["rows"][0][0], members["handle"]
    context.time_tool("set_view", "one item", item_ids=item_id, section_box=True)
    context.time_tool("set_view", "everything", preset="isometric", section_box=False)
    context.time_tool("get_current_viewpoint")
    context.time_tool("capture_image", "the whole model")
    context.time_tool("capture_image", "one item, boxed", item_ids=item_id, section_box=True)
    for level in context.call("get_model_statistics").get("levels", [])[:1]:
        context.time_tool("capture_image", "a level's plan", level=level["name"])
    context.time_tool_once("hide_items", "one type", item_ids=handle)
    context.time_tool_once("isolate_items", "one type", item_ids=handle)
    context.time_tool_once("unhide_all")
    context.time_tool_once("set_appearance", "one type", item_ids=handle, color="red")
    context.time_tool_once("set_appearance", "everything by type", color_by="type")
    context.time_tool("save_viewpoint", "with those colours", name="Review/Types", overwrite=True)
    context.time_tool("list_viewpoints")
    context.time_tool_once("set_appearance", "reset", reset="mine")
    context.time_tool("goto_viewpoint", name="Review/Types")
