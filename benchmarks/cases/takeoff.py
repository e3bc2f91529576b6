from benchmarks.case_context import CaseContext

_LENGTH_QUERY = """SELECT i.level, sum(p.number) FROM items i JOIN properties p ON p.item_id = i.id
              WHERE p.name = 'Length' GROUP BY 1"""


def run_case(context: CaseContext) -> None:
    volume = context.samples.quantity
    context.time_tool("list_properties")
    summary = context.time_tool("summarize_items", "volume by level", group_by="level", measures=f"sum:{volume}")
    context.time_tool("query", "length by level", sql=_LENGTH_QUERY)
    for extension in ("csv", "xlsx", "parquet"):
        path = str(context.directory / f"items.{extension}")
        context.time_tool_once("export_items", f".{extension}", path=path, columns=volume)
    context.time_tool_once("get_model_tree", "as a file", output="file")
    context.time_tool_once("batch_get_properties", "as a file", item_ids=summary["handle"], output="file")
    context.time_tool_once("import_model", path=context.host.prepare_file(context.files[-1]))
