"""MCP prompts: the coordinator's weekly routines."""

from typing import Any, NamedTuple

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError


class PromptTemplate(NamedTuple):
    """A prompt. `text` may have a `{tests}` placeholder."""

    description: str
    text: str


_PROMPTS = {
    "triage": PromptTemplate(
        "Run the clash tests and turn the results into a short, ranked list of issues",
        "Triage this week's clashes{tests}. First call nwd_check_federation and tell me of anything that "
        "would make the results wrong. Run the tests with nwd_run_clash_tests; if a model was re-exported, "
        "bring the reviews back with nwd_restore_clash_reviews. Preview nwd_group_clashes with dry_run, then "
        "apply it. List the top issues by number, with where they are and why they rank, and count the "
        "penetrations and embedded services apart. Show the first three with nwd_capture_image, and get a "
        "tested move for each collision from nwd_suggest_fixes. Propose an owner for each, and assign them "
        "only when I agree.",
    ),
    "opening_schedule": PromptTemplate(
        "List the holes that the structural engineer must approve, and issue them",
        "Prepare the opening schedule{tests}. Ask me whether the engineer has answered the last one, and read "
        "that with nwd_import_clashes. Call nwd_list_openings, and tell me of those in load-bearing or "
        "fire-rated hosts and of any that reopened. Then ask where the files should go, and write an XLSX "
        "and an IFC file with nwd_export_clashes(content=openings).",
    ),
    "check_clearances": PromptTemplate(
        "Check free space, headroom and pipe slopes",
        "Check the clearances. Ask me for the project's rules or their spreadsheet, and do not invent "
        "limits. Run them with nwd_check_geometry. Give passed, failed and not_checkable for each rule, show "
        "the worst failures with nwd_capture_image, and offer to export them with "
        "nwd_export_clashes(content=failures).",
    ),
    "what_changed": PromptTemplate(
        "Say what is new, fixed and reopened since the previous run",
        "Tell me what changed since the previous run{tests}, with nwd_compare_clashes. Give new, persisting, "
        "fixed and reopened counts by assignee and by level, and the oldest open clashes. Name the elements "
        "that caused the new ones, with how far they moved. Keep fixed apart "
        "from vanished: if any vanished, find out why with nwd_check_federation. Change nothing.",
    ),
    "prepare_meeting": PromptTemplate(
        "Write the pack and the tracker for the coordination meeting",
        "Prepare the coordination meeting{tests}. Ask me where the files should go and whether replies have "
        "come in; read those with nwd_import_clashes and show me any conflicts first. Then write a PDF pack, "
        "an XLSX tracker and an HTML report with nwd_export_clashes. Finish with a one-page agenda: what changed "
        "(nwd_compare_clashes), and the open groups by assignee, the most urgent first.",
    ),
}
_TESTS_ARGUMENT = types.PromptArgument(name="tests", description="Which clash tests; all if left out", required=False)


async def list_prompts(
    context: ServerRequestContext[Any], _: types.PaginatedRequestParams | None
) -> types.ListPromptsResult:
    """Handle `prompts/list`."""
    return types.ListPromptsResult(
        prompts=[
            types.Prompt(
                name=name,
                description=template.description,
                arguments=[_TESTS_ARGUMENT] if "{tests}" in template.text else [],
            )
            for name, template in _PROMPTS.items()
        ]
    )


async def get_prompt(
    context: ServerRequestContext[Any], request: types.GetPromptRequestParams
) -> types.GetPromptResult:
    """Handle `prompts/get`: return the prompt that `request` names, for its `tests` argument."""
    if (template := _PROMPTS.get(request.name)) is None:
        raise MCPError(
            types.INVALID_PARAMS, f"No prompt has name={request.name[:60]!r}. The prompts are: {', '.join(_PROMPTS)}."
        )
    tests = (request.arguments or {}).get("tests")
    text = template.text.format(tests=f" for the tests {tests!r}" if tests else "")
    message = types.PromptMessage(role="user", content=types.TextContent(text=text))
    return types.GetPromptResult(description=template.description, messages=[message])
