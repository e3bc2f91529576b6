from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    first, second, third = (
        context.call("find_items", filters=context.samples.build_type_filters(index)) for index in range(3)
    )
    context.time_tool("measure", "two items", a=first["rows"][0][0], b=second["rows"][-1][0])
    context.time_tool("measure", "one type to another", a=first["handle"], b=second["handle"])
    context.time_tool("measure", "headroom below one type", a=second["handle"], b=third["handle"], mode="clearance")
    for extension in ("glb", "obj", "stl"):
        path = str(context.directory / f"type.{extension}")
        context.time_tool_once("export_model", f"one type as .{extension}", path=path, item_ids=first["handle"])
    if context.host.kind == "navisworks":
        context.call("set_view", preset="isometric")  # the stand-in opens looking at the ground
    context.time_tool_once("export_model", "the view", path=str(context.directory / "view.png"))
