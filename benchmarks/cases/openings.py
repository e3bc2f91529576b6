from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.call("save_clash_test", name="Hard", **context.get_clash_sides())
    context.time_tool_once("run_clash_tests")
    # Only the first call classifies the clashes and measures the crossings.
    if context.time_tool("list_openings")["total"]:
        for extension in ("ifc", "xlsx"):
            path = str(context.directory / f"openings.{extension}")
            context.time_tool("export_clashes", f"openings .{extension}", content="openings", path=path, overwrite=True)
        context.time_tool("import_clashes", "openings .xlsx", path=path)
