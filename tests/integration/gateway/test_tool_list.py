"""The tool list is a public contract."""

import json
import re
from pathlib import Path

import pytest

from nwd_gateway.server.app import TOOLS, create_session
from nwd_gateway.server.mcp_server import build_instructions, describe_tool
from nwd_host.common.settings import Settings
from nwd_host.contract.primitive import Access
from scripts.describe_tools import ROOT, build_generated_files

READ_ONLY_BASE = """list_available_targets get_current_target switch_target health_check list_recent_files
get_document_info get_model_statistics get_model_tree get_item_properties batch_get_properties find_items
find_items_by_name get_current_selection list_sets get_selection_set_items execute_search_set list_viewpoints
get_current_viewpoint list_baked_tools list_bake_suggestions create_bake_issue_draft"""
CORE_BESIDES_BASE = "get_job cancel_job list_properties summarize_items capture_image"


def list_tools(**settings):
    session = create_session(Settings(**settings))
    tools = (describe_tool(tool, session.access) for tool in session.tools.values())
    return [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]


def iterate_schemas(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from iterate_schemas(inner)


@pytest.mark.parametrize(("toolsets", "count", "max_bytes"), [("", 83, 72_000), ("core", 38, 30_000)])
def test_the_list_fits_the_clients_limits(toolsets, count, max_bytes):
    tools = list_tools(toolsets=toolsets)
    assert len(tools) == count
    assert len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode()) <= max_bytes


def test_schemas_are_plain_and_every_tool_has_all_four_annotations():
    for tool in list_tools():
        assert len(tool["annotations"]) == 4
        assert not (tool["annotations"]["readOnlyHint"] and tool["annotations"]["destructiveHint"])
        for schema in iterate_schemas(tool["inputSchema"]):
            assert not {"$ref", "$defs", "anyOf", "oneOf", "allOf", "prefixItems"} & set(schema), tool["name"]
            assert isinstance(schema["type"], str)
            assert schema["type"] != "string" or isinstance(schema.get("default", ""), str)
            assert schema["type"] != "array" or "items" in schema


def test_read_only_mode_keeps_exactly_the_tools_that_change_nothing():
    names = {tool["name"].removeprefix("nwd_") for tool in list_tools(toolsets="core", read_only=True)}
    assert names == {*READ_ONLY_BASE.split(), *CORE_BESIDES_BASE.split()}
    file_writers = {tool["name"] for tool in list_tools(read_only=True) if not tool["annotations"]["readOnlyHint"]}
    assert file_writers == {name for name, tool in TOOLS.items() if tool.writes_files}
    writing = {name for name, tool in TOOLS.items() if tool.access > Access.READ}
    assert not any(tool["annotations"]["readOnlyHint"] for tool in list_tools() if tool["name"] in writing)


def test_the_instructions_are_short():
    assert len(build_instructions(Settings(release_feed="https://example.com/releases"))) < 1500


def test_the_reference_and_the_snapshot_are_current():
    stale = [path.name for path, text in build_generated_files().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run scripts/describe_tools.py"


def test_messages_and_docs_name_only_tools_that_exist():
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("[gpi]*/nwd_*/**/*.py")]
    named = {name for path in files for name in re.findall(r"\bnwd_[a-z_]+[a-z]\b", path.read_text(encoding="utf-8"))}
    assert named - set(TOOLS) - {"nwd_gateway", "nwd_host", "nwd_installer", "nwd_args", "nwd_mcp_folder"} == set()


def test_links_between_pages_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\(([^:)#]+)[#)]", page.read_text(encoding="utf-8")):
            assert Path(page.parent, target).exists(), f"{page.name} links to {target}"
