from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.time_tool_once("save_clash_test", name="Hard", **context.get_clash_sides())
    context.time_tool("run_clash_tests")
    context.time_tool("list_clash_tests")
    page = context.time_tool("get_clashes")
    level = page["rows"][0][page["columns"].index("level")]
    context.time_tool("get_clashes", "by property", filters=context.samples.build_type_filters(), level=level)
    context.time_tool_once("get_clashes", "by kind", kind="collision")
    context.time_tool("group_clashes", "preview", dry_run=True)
    context.time_tool_once("group_clashes")
    context.time_tool_once(
        "update_clashes",
        filters=context.samples.build_type_filters(),
        status="reviewed",
        assignee="Ana",
        comment="Drop the duct",
    )
    context.time_tool("compare_clashes")
    context.time_tool("restore_clash_reviews", "preview", dry_run=True)
