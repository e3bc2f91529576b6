from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.call("save_clash_test", name="Hard", **context.get_clash_sides())
    context.call("run_clash_tests")
    top = context.time_tool("suggest_fixes", "top issues")
    if top["rows"]:
        context.time_tool("suggest_fixes", "one clash", clash_ids=[top["rows"][0][top["columns"].index("id")]])
