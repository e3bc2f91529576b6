import secrets

from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.time_tool("check_federation")
    saved = context.time_tool_once("compare_models", "save a snapshot", save_as=f"bench {secrets.token_hex(4)}")[
        "saved"
    ]
    context.time_tool("compare_models", "with a snapshot", before=saved)
    context.time_tool("compare_models", "with an IFC file", before=str(context.files[-1]))
    # The edit invalidates the caches that the calls above filled.
    context.call("set_properties", item_ids=context.find_sample_element(), values={"Review::By": "AB"})
    context.time_tool_once("compare_models", "with a snapshot, after an edit", before=saved)
