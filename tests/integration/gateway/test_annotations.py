"""Each tool's annotations, against what its calls do to the document, the screen and the disk."""

import hashlib
import json
import sqlite3
from collections import Counter
from contextlib import closing
from typing import NamedTuple

import pytest

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from nwd_gateway.server.mcp_server import describe_tool
from nwd_host.contract.primitive import Access
from nwd_host.contract.selection import ReadSelection
from nwd_host.contract.views import ReadView
from nwd_host.ifc.state import serialize_section
from tests.integration.gateway.tool_cases import CASES, prepare_case

NAVISWORKS_ONLY = {
    "launch_target": {"destructiveHint": False, "idempotentHint": False},  # starts one more process
    "show_window": {"destructiveHint": False, "idempotentHint": True},
    "answer_prompt": {"destructiveHint": True, "idempotentHint": False},  # can drop work; a next dialog may follow
}
OPEN_WORLD = {"send_code", "run_baked_tool", "run_command", "health_check"}
"""They run arbitrary code, or query the release feed."""


class StateSnapshot(NamedTuple):
    stored: Counter
    """The content of the document, the user's files and the data directory."""
    transient: list
    """The selection, the view and the running jobs: changing them loses nothing."""


def flatten_json(value, path):
    if isinstance(value, dict):
        return [leaf for key, entry in value.items() for leaf in flatten_json(entry, f"{path}.{key}")]
    return (
        [leaf for entry in value for leaf in flatten_json(entry, path)] if isinstance(value, list) else [(path, value)]
    )


def read_state(sample, server, *, with_spill):
    document, home = server.adapter.document, sample.home
    sections = {name: json.loads(serialize_section(section)) for name, section in document.state.sections.items()}
    stored = Counter(flatten_json(sections, "document"))
    stored.update((model.path, line) for model in document.models for line in model.file.to_string().splitlines())
    paths = [*sample.directory.iterdir(), *home.glob("config.json"), *home.glob("snapshots/*")]
    for path in [*paths, *(home.glob("spill/*") if with_spill else ())]:
        if path.suffix != ".lock":
            stored[path, hashlib.sha256(path.read_bytes()).hexdigest()] += 1
    with closing(sqlite3.connect(home / "baked" / "bake.db")) as database:
        stored.update(database.execute("SELECT name, signature FROM tools"))
        stored.update(database.execute("SELECT id, template FROM shapes WHERE template IS NOT NULL"))
    screen = [sample.session.get_target().call(read) for read in (ReadSelection(), ReadView()) if document.models]
    return StateSnapshot(stored, [*screen, *sample.session.jobs.list_running()])


def get_annotations(name):
    return describe_tool(TOOLS[TOOL_PREFIX + name], Access.WRITE).annotations.model_dump(by_alias=True)


def test_every_tool_has_a_case():
    assert {TOOL_PREFIX + name for name in (*CASES, *NAVISWORKS_ONLY)} == set(TOOLS)


@pytest.mark.parametrize("name", CASES)
def test_annotations_match_the_effects(sample_and_server, sample, name):
    changes = removes = repeats = False
    for case in CASES[name]:
        arguments = prepare_case(sample, case)
        spills_reply = "output" in arguments or name == "capture_image"  # that file is only a copy of the reply
        options = {"sample": sample, "server": sample_and_server[1], "with_spill": not spills_reply}
        before = read_state(**options)
        sample.call(name, **arguments)
        after = read_state(**options)
        sample.request(name, arguments)
        changes |= after != before
        removes |= bool(before.stored - after.stored)
        repeats |= read_state(**options) != after
    annotations = get_annotations(name)
    assert (annotations["readOnlyHint"], annotations["destructiveHint"]) == (not changes, removes)
    assert not (repeats and annotations["idempotentHint"]), "a repeated call has a further effect"
    assert annotations["openWorldHint"] == (name in OPEN_WORLD)


@pytest.mark.parametrize("name", NAVISWORKS_ONLY)
def test_tools_that_control_the_navisworks_process_are_annotated_as_writes(name):
    assert (
        get_annotations(name).items()
        >= {"readOnlyHint": False, "openWorldHint": False, **NAVISWORKS_ONLY[name]}.items()
    )
