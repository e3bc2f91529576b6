from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.call("save_clash_test", name="Hard", **context.get_clash_sides())
    context.call("run_clash_tests")
    context.call("group_clashes")
    for extension in ("xlsx", "html", "bcf", "csv", "xml"):
        path = str(context.directory / f"clashes.{extension}")
        context.time_tool("export_clashes", f".{extension}, no pictures", path=path, max_pictures=0, overwrite=True)
        if extension != "html":
            context.time_tool("import_clashes", f".{extension}", path=path)
    context.time_tool_once(
        "export_clashes", ".html, 10 pictures", path=str(context.directory / "pictures.html"), max_pictures=10
    )
    context.time_tool_once("export_clashes", ".pdf, 10 issues", path=str(context.directory / "pack.pdf"), top=10)
    group_ids = [row[1] for row in context.call("get_clashes", as_groups=True, max_items=20)["rows"]]
    context.time_tool_once("export_clashes", "20 viewpoints", viewpoints="Issues", clash_ids=group_ids)
