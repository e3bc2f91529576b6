"""Every tool, with generated arguments: no traceback, no hang, and no change by a call that failed."""

import pytest

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from tests.fuzz.arguments import ArgumentGenerator, build_value_pools
from tests.fuzz.fuzz_settings import check_examples

TOOLSETS = sorted({tool.toolset for tool in TOOLS.values()})
PROCESS_STARTING_TOOLS = ("nwd_check_ids", "nwd_compare_models")


def find_tool_violations(sample, tool, pools):
    initial_revisions, violations, seen_arguments = sample.read_state()["revisions"], [], set()

    def check_call(arguments):
        nonlocal initial_revisions
        if repr(arguments) not in seen_arguments:
            seen_arguments.add(repr(arguments))
            violations.extend(sample.find_call_violations(tool.name.removeprefix(TOOL_PREFIX), arguments))
            if tool.toolset == "files" and sample.read_state()["revisions"] != initial_revisions:
                sample.reset()
                initial_revisions = sample.read_state()["revisions"]

    parameter_count = len(tool.signature.schema.get("properties", ()))
    check_examples(
        ArgumentGenerator(tool, pools).build_call_strategy(),
        1 if tool.name in PROCESS_STARTING_TOOLS else 2 + parameter_count // 2,
        check_call,
    )
    return violations


@pytest.mark.parametrize("toolset", TOOLSETS)
def test_generated_arguments_succeed_or_fail_cleanly(sample, toolset):
    sample.reset()
    pools = build_value_pools(sample)
    tools = sorted((tool for tool in TOOLS.values() if tool.toolset == toolset), key=lambda tool: tool.access)
    violations = [violation for tool in tools for violation in find_tool_violations(sample, tool, pools)]
    assert not violations, "\n".join(violations)
