"""The keys and column names of each tool's reply are a public contract.

After an intended change, run this file with UPDATE_SNAPSHOTS=1 and without xdist, and review the diff.
"""

import json
import os
from pathlib import Path

import pytest

from tests.integration.gateway.tool_cases import CASES, prepare_case

SNAPSHOT_PATH = Path(__file__).with_name("reply_keys.jsonl")
DATA_KEYED_PATHS = {
    *("by_assignee", "by_level", "by_model", "by_type", "judged_by", "parameters", "read_as", "rows[][]"),
    *("categories", "categories.*", "layouts[].equal_to", "layouts[].same", "layouts[].same.*"),
}
"""Mappings whose keys are names from the model or from a script. The snapshot has `*` for those keys."""


def collect_key_paths(value, path=""):
    if isinstance(value, list):
        return {key_path for member in value for key_path in collect_key_paths(member, f"{path}[]")}
    key_paths = set()
    for key, member in value.items() if isinstance(value, dict) else ():
        member_path = f"{path}.{'*' if path in DATA_KEYED_PATHS else key}".removeprefix(".")
        if key == "columns":
            key_paths.add(f"{member_path}={','.join(member)}")
        else:
            key_paths |= {member_path, *collect_key_paths(member, member_path)}
    return key_paths


def read_snapshot():
    return dict(map(json.loads, SNAPSHOT_PATH.read_text(encoding="utf-8").splitlines()))


def write_snapshot(keys_by_tool):
    lines = (json.dumps(entry, ensure_ascii=False) + "\n" for entry in sorted(keys_by_tool.items()))
    SNAPSHOT_PATH.write_text("".join(lines), encoding="utf-8", newline="\n")


def test_key_paths_are_nested_and_omit_data_keys():
    reply = {"files": [{"name": "a"}, {"missing": True}], "by_level": {"L1": {"new": 1}}, "columns": ["id", "name"]}
    assert collect_key_paths(reply) == {
        *("files", "files[].name", "files[].missing"),
        *("by_level", "by_level.*", "by_level.*.new"),
        "columns=id,name",
    }


def test_the_snapshot_has_no_removed_tool():
    assert set(read_snapshot()) <= set(CASES)


@pytest.mark.parametrize("tool", CASES)
def test_reply_keys_match_the_snapshot(sample, tool):
    actual = [sorted(collect_key_paths(sample.call(tool, **prepare_case(sample, case)))) for case in CASES[tool]]
    if os.environ.get("UPDATE_SNAPSHOTS"):
        write_snapshot(read_snapshot() | {tool: actual})
    for actual_keys, expected_keys in zip(actual, read_snapshot()[tool], strict=True):
        assert set(actual_keys) == set(expected_keys)
