from benchmarks.case_context import CaseContext

COUNT_SCRIPTS = {
    "ifc": "sum(each.GlobalId.startswith('{}') for each in doc.by_type('IfcElement'))",
    "navisworks": "sum(each.DisplayName.startswith('{}') for each in items)",
}


def run_case(context: CaseContext) -> None:
    kind = context.host.kind
    subject = {"item_ids": context.find_sample_element()} if kind == "navisworks" else {}
    context.time_tool("get_document_info", "beside send_code")
    context.time_tool("send_code", "trivial Python", code="1 + 1")
    if kind == "navisworks":
        context.time_tool("send_code", "trivial C#", code="1 + 1", language="csharp")
    for digit in (1, 2, 3):
        context.call("send_code", code=COUNT_SCRIPTS[kind].format(digit), **subject)

    rows = context.time_tool("list_bake_suggestions")["rows"]
    count_id, trivial_id = (next(row[0] for row in rows if text in row[5]) for text in ("startswith", "1 + 1"))
    context.time_tool("create_bake_issue_draft", id=count_id)
    context.time_tool("dismiss_bake_suggestion", id=trivial_id, snooze_days=1e-9)
    context.time_tool_once("accept_bake_suggestion", id=count_id, name="count_named", overwrite=True)
    context.time_tool("list_baked_tools")
    context.time_tool("run_baked_tool", name="count_named", params={"startswith": "1"}, **subject)
