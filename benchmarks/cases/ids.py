from benchmarks.case_context import CaseContext
from tests.conformance.test_ids import SPECIFICATIONS, write_ids_file


def run_case(context: CaseContext) -> None:
    context.time_tool("check_ids", "six specifications", path=write_ids_file(context.directory, *SPECIFICATIONS))
