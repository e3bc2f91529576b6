from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.time_tool("health_check")
