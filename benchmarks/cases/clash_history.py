from benchmarks.case_context import CaseContext

_NIGHT_COUNT = 5


def run_case(context: CaseContext) -> None:
    first, *others = (path.name for path in context.files)
    matrix = context.directory / "matrix.csv"
    matrix.write_text(f",{','.join(others)}\n{first}{',Hard 10 mm P1' * len(others)}\n", encoding="utf-8")
    context.time_tool("save_clash_test", "from a matrix", path=str(matrix))
    context.time_tool_once("run_clash_tests", "with its record")
    context.time_tool("check_federation", "with tests")
    for _ in range(_NIGHT_COUNT - 2):
        context.call("run_clash_tests")
    # Clashes that come and go make the comparison match the elements of both runs.
    matrix.write_text(matrix.read_text(encoding="utf-8").replace("10 mm", "100 mm"), encoding="utf-8")
    context.call("save_clash_test", path=str(matrix))
    context.call("run_clash_tests")
    context.time_tool("compare_clashes", "with causes")
    for extension in ("parquet", "csv"):
        path = str(context.directory / f"history.{extension}")
        note = f"clash_history of {_NIGHT_COUNT} runs to {extension}"
        context.time_tool("query", note, sql="SELECT * FROM clash_history", path=path, overwrite=True)
