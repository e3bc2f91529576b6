"""Valid calls with one argument at a time set to an extreme value. Generated calls seldom get this far."""

import random

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import TOOLS
from tests.fuzz.fuzz_settings import ROUND_COUNT, SEED
from tests.fuzz.sample_session import UNHANDLED_ERROR_PATTERN

_LENGTH = "Qto_BeamBaseQuantities::Length"
_DOORS = {"item_ids": ["set:Doors"]}
_FILTER = {"filters": [{"property": _LENGTH, "operator": "gt", "value": "1"}]}
_OVERWRITE = {"overwrite": True}
_SMALL_IMAGE = {"width": 64, "height": 64}
_CAMERA = {"position": ["9", "9", "9"], "target": ["0", "0", "0"], "up": [0, 0, 1]}
VALID_CALLS = [
    ("find_items", _FILTER | {"near": ["set:Doors"], "radius": "2", "columns": ["bbox"]}),
    ("find_items", {"within": ["0", "0", "0", "9", "9", "9"]}),
    ("find_items_by_name", {"name": "Door"}),
    ("summarize_items", {"group_by": ["type"], "measures": [f"sum:{_LENGTH}"]}),
    ("get_model_tree", {"max_depth": 1, "max_items": 5}),
    ("get_item_properties", {"item_id": "model:services", "category": "Item"}),
    ("get_instances", {"ids": ["#1"]}),
    ("get_clashes", {"test": "Test", "min_depth": "0", "near": ["set:Doors"], "radius": "9", "columns": ["name"]}),
    ("list_tasks", {"start": "2027-03-01", "end": "2027-04-01", "task": "A2"}),
    ("list_recent_files", {"year": 2026}),
    ("measure", {"a": ["model:services"], "b": ["set:Doors"]}),
    ("capture_image", _SMALL_IMAGE | {"groups": [_DOORS | {"color": "red"}], "level": "Level 1", "max_kb": 50}),
    ("set_view", {"camera": _CAMERA | {"field_of_view": 50}}),
    ("set_view", {"camera": _CAMERA | {"projection": "orthographic", "view_height": "5"}}),
    ("save_viewpoint", _OVERWRITE | {"name": "New"}),
    ("set_appearance", _DOORS | {"color": "red", "transparency": 0.5}),
    ("set_appearance", {"color_by": _LENGTH, "ranges": ["2"]}),
    ("show_schedule", {"date": "2027-03-16"}),
    ("save_set", _FILTER | _OVERWRITE | {"name": "New"}),
    ("edit_saved_item", {"name": "Trades/Services", "new_name": "Services", "folder": "Trades"}),
    ("set_properties", _DOORS | {"category": "Site", "values": {"Mark": "a", "Count": 1}}),
    (
        "edit_instances",
        {"model": "services", "edits": [{"action": "add", "type": "IfcWall", "attributes": {"Name": "a"}}]},
    ),
    ("update_clashes", {"test": "Test", "assignee": "a", "priority": 1, "due": "2027-03-01", "comment": "a"}),
    ("group_clashes", {"test": "Test", "by": ["proximity"], "extent": "2"}),
    ("save_clash_test", {"name": "New", "a": ["set:Doors"], "b": ["model:services"], "tolerance": "0.1"}),
    ("export_items", _DOORS | _OVERWRITE | {"path": "out.xlsx", "columns": ["type"]}),
    ("export_xml", _OVERWRITE | {"path": "out.xml", "units": "m"}),
    ("export_clashes", _OVERWRITE | {"path": "out.bcf", "max_pictures": 0}),
    ("run_baked_tool", {"name": "baked", "params": {"baked": 2}}),
    ("undo", {"steps": 1}),
]
_TEXTS = ["", "a\0\x1b\uffff", "²", "9" * 5000, "1e308", "-1e30"]
_DATES = ["0001-01-01", "9999-12-31"]
_NUMBERS = [0, -1, 2**31, 10**30, 1e-320]


def generate_extremes(value):
    """Yield copies of `value` in which one member is replaced by an extreme."""
    if isinstance(value, dict):
        yield from (value | {name: extreme} for name in value for extreme in generate_extremes(value[name]))
    elif isinstance(value, list):
        yield from ([extreme, *value[1:]] for extreme in generate_extremes(value[0]))
        yield from ([], value * 2)
    elif isinstance(value, str):
        yield from _DATES if value.startswith("2027") else _TEXTS
    elif not isinstance(value, bool):
        yield from _NUMBERS


def test_an_extreme_value_is_accepted_or_rejected_and_breaks_no_later_call(sample):
    """Try a sample of the extremes, or all at 20 rounds. The final exports read what earlier calls stored."""
    sample.reset()
    rng, violations = random.Random(SEED), []
    for tool, valid_arguments in VALID_CALLS:
        if sample.standin and TOOLS[TOOL_PREFIX + tool].toolset == "ifc":
            continue
        for arguments in [
            valid_arguments,
            *(variant for variant in generate_extremes(valid_arguments) if rng.random() < ROUND_COUNT / 20),
        ]:
            outcome = sample.request(tool, arguments)
            if outcome.failed and (arguments is valid_arguments or UNHANDLED_ERROR_PATTERN.search(outcome.text)):
                violations.append(f"{tool}({str(arguments).replace('9' * 5000, '99…')}): {outcome.text[:300]}")
    violations += sample.find_call_violations("save_file", {})
    assert not violations, "\n".join(violations)
