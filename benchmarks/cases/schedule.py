from datetime import date, timedelta

from benchmarks.case_context import CaseContext

ELEMENTS_PER_TASK = 10
FIRST_DAY = date(2027, 1, 4)
DURATION_DAYS = 360


def run_case(context: CaseContext) -> None:
    """Time a schedule with a row for each of the first 30,000 elements, as a 4D program exports it."""
    elements = context.call("query", sql="select guid from items where is_element", max_items=30_000)
    guids = [row[0] for row in elements["rows"]]
    lines = ["ID,Name,Start,Finish,GUID"]
    for index, guid in enumerate(guids):
        task = index // ELEMENTS_PER_TASK
        start = FIRST_DAY + timedelta(task * ELEMENTS_PER_TASK * DURATION_DAYS // len(guids))
        lines.append(f"A{task},Task {task},{start},{start + timedelta(20)},{guid}")
    path = context.directory / "schedule.csv"
    path.write_text("\n".join(lines), "utf-8")
    context.time_tool_once("import_schedule", path=str(path))
    context.time_tool("import_schedule", "again", path=str(path))
    context.time_tool("list_tasks")
    context.time_tool("list_tasks", "four weeks", start="2027-06-01", end="2027-06-28")
    context.time_tool("show_schedule", date="2027-06-14")
