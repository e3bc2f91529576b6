"""Arguments generated from a tool's schema: valid for the sample document, edge cases, and of the wrong type.

Any text that could be a path stays inside the sample's directory, and any code to run comes from a fixed list.
"""

import json
from pathlib import Path

from hypothesis import strategies as st

from tests.fuzz.sample_session import SCRIPT_MARKER
from tests.support.clash_models import make_type_filter

EDGE_CASE_TEXTS = [
    *("", " ", "\0", "a\0b", "\n", "\x1b\uffff", "'", '"', "%s{0}", "*", "(", "[", "::", "|", "a::|", ":", "a//b", "#"),
    *("İß", "😀", "²", "٣", "x" * 300, "9" * 5000, "nan", "inf", "1e308", "1e308 km", "-1", "0", "1e-320", "1,234"),
    *('["\\ud800"]', '{"a":"\\ud800"}', "[NaN]", '{"a":1e999}', "[[]]", "0001-01-01", "9999-12-31", "#99999999999"),
    *(f"{kind}:{suffix}" for kind in ("h", "set", "model", "clash", "task", "zone", "element") for suffix in ("", "²")),
]
_EDGE_CASE_NUMBERS = [0, -1, 2**31, 2**63, 10**30, 10**400, -1e99, 1e99, 1e-320, 0.5, float("nan"), float("inf")]
_ALLOWED_VALUES = {
    "code": [f'a = "{SCRIPT_MARKER}"{suffix}' for suffix in ("", " / 0", " + (", "\0", "(" * 500)] + ["", "return 1;"],
    "run_command.name": ["attribute.edit_attributes", "root.create_entity", "nothing", "", "\0"],
    "set_option.name": ["time_limit_s", "reference_model", "toast_seconds", "toast_offset_x", "nothing", ""],
    "launch_target.year": [1, -1, 10**30],
}
_FORCED_ARGUMENTS = {"launch_target": ["year"]}
_EXCLUDED_ARGUMENTS = ("new_target",)

_PROPERTIES = [
    *("type", "name", "level", "guid", "bbox", "min_z", "id", "Name", "Item::Name", "*::Name", "Length"),
    *("Pset_DoorCommon::FireRating", "Qto_BeamBaseQuantities::Length", "FireRating|*::Length", "Site::Mark"),
]
_LENGTHS = ["0", "0.01", "50 mm", "2 ft", "3", "-2", "1e9", "1e300"]
_DATES = ["2027-03-16", "0001-01-01", "9999-12-31", "1800-01-01"]
_NAMES = ["Doors", "Trades/Services", "Trades", "Plan", "Test", "New", "Trades/New", "Door", "baked", "A2"]
_SQL = [
    *("select * from items", "select * from clashes", "select * from properties where name = 'Length'", "select 1;;"),
    *(
        "select 'nan'::double, 'infinity'::date, '\\xff'::blob, interval 1 day, {'a': [1]}, 1 a, 2 a",
        "drop table items",
    ),
    *("select " + "(" * 900 + "1" + ")" * 900, "select 1" + "+1" * 900, "select error('no')", "--", "select ?"),
]
_FILES = {
    "check_ids": ["project.ids"],
    "import_clashes": ["tracker.xlsx", "clashes.csv", "issues.bcf", "report.xml"],
    "import_schedule": ["plan.csv", "plan.xml"],
    "import_xml": ["exchange.xml", "report.xml"],
    "save_set": ["sets.csv"],
    "set_properties": ["marks.csv"],
    "export_clashes": [f"out.{extension}" for extension in ("xlsx", "csv", "html", "bcf", "xml", "pdf", "ifc")],
    "query": ["out.csv", "out.xlsx", "out.parquet"],
    "capture_image": ["out.png"],
    "export_items": ["out.csv", "out.xlsx", "out.parquet"],
    "export_xml": ["out.xml"],
    "export_model": ["out.glb", "out.obj", "out.stl", "out.png", "out.fbx", "out.ifc"],
    "save_file": ["out.nwdproj", "out.nwf", "out.nwd", "out.ifc", "out.ifczip"],
}


def build_value_pools(sample):
    """Return values that are valid for the document of `sample`, by argument name."""
    doors = sample.call("find_items", filters=[make_type_filter("IfcDoor")])
    clashes = sample.get_column("get_clashes", "id")[:2]
    door, guid = doors["rows"][0][0], doors["rows"][0][3]
    items = [door, guid, doors["handle"], "selection", "set:Doors", "model:services", f"clash:{clashes[0]}", "task:A2"]
    values_by_names = {
        "item_id item_ids scope a b matrix within near to": items,
        "columns group_by property color_by key_column attach_by search": _PROPERTIES,
        "measures": ["count", "sum:*::Length", "avg:type", "min:bbox", "max:min_z", "sum:"],
        "tolerance radius min_depth max_depth extent ranges position target view_height": _LENGTHS,
        "margin merge_distance max_move min_distance max_distance min_height": _LENGTHS,
        "min_slope max_slope": ["1%", "1:50", "0", "2 deg", "-1"],
        "trade_order": ["duct", "pipe", "model:services", "structure"],
        "start end date due": _DATES,
        "value": ["IfcDoor", "EI*", "10", "2 m", "2027-03-16", "structure"],
        "category": ["Item", "Pset_DoorCommon", "Site"],
        "test tests": ["Test"],
        "clash_ids accept": [*clashes, "#1"],
        "level group grid": ["Level 1", "Level 2", "A-1"],
        "by": ["level", "grid", "proximity", "element_a", "status", "kind", "assignee", "type"],
        "ignore": ["same_file", "same_assembly", "set:Doors", "same_set:Doors"],
        "model models": ["services", "structure.ifc"],
        "before after source": ["services.ifc", "snapshot:first", "model:services", "report.xml"],
        "path files template": ["services.ifc", "services.ifczip", sample.project_path.name, "IFC4"],
        "id ids": [guid, "#1", "#30", *sample.get_column("list_bake_suggestions", "id")],
        "type": ["IfcWall", "IfcCartesianPoint", "IfcLabel", "IfcRoot"],
        "color": ["red", "#12ab34", "1,2,3"],
        "units": ["m", "ft"],
        "sql": _SQL,
        "keys": ["Name", "Coordinates", "GlobalId", "name", "start", "product", "attributes", "ifc_class", "baked"],
    }
    return {name: values for names, values in values_by_names.items() for name in names.split()}


def _is_contained_path(text):
    stripped = text.strip().strip("\"'“”\u202a\u202c").strip()
    return not (Path(stripped).anchor or stripped.startswith(("~", "\\")) or ".." in stripped)


EDGE_CASE_TEXT = (st.sampled_from(EDGE_CASE_TEXTS) | st.text(max_size=12)).filter(_is_contained_path)
_EDGE_CASE_NUMBER = st.sampled_from(_EDGE_CASE_NUMBERS)
_ANY_JSON = st.recursive(
    st.none() | st.booleans() | _EDGE_CASE_NUMBER | EDGE_CASE_TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(EDGE_CASE_TEXT, inner, max_size=2),
    max_leaves=3,
)


class ArgumentGenerator:
    def __init__(self, tool, pools):
        self._tool = tool.name.removeprefix("nwd_")
        self._schema = tool.signature.schema
        self._pools = pools | ({"path": _FILES[self._tool]} if self._tool in _FILES else {})

    def build_call_strategy(self):
        """Return a strategy for calls. Most have at most one edge case, since validation stops at the first."""
        return st.composite(self._draw_call)()

    def build_covering_strategy(self):
        """Return a strategy for lists of calls: all arguments, the required ones, and those plus each optional one."""

        def expand_arguments(all_arguments):
            required = {name: all_arguments[name] for name in self._schema.get("required", ())}
            return [
                all_arguments,
                required,
                *(required | {name: value} for name, value in all_arguments.items() if name not in required),
            ]

        return st.composite(lambda draw: self._draw_object(draw, self._schema, 1))().map(expand_arguments)

    def _draw_call(self, draw):
        rng = draw(st.randoms(use_true_random=True))
        arguments = self._draw_object(draw, self._schema, rng.choice([0.15, 0.3, 0.6]))
        names = [
            name
            for name in self._schema.get("properties", ())
            if name not in _EXCLUDED_ARGUMENTS and not self._get_allowed_values(name)
        ]
        if rng.random() < 0.9:
            names = [name for name in names if name not in ("cursor", "max_items")]
        if names and rng.random() < 0.7:
            name = rng.choice(names)
            schema, keeps_type = self._schema["properties"][name], rng.random() < 0.85
            arguments[name] = self._draw_value(draw, schema, name, is_edge_case=True) if keeps_type else draw(_ANY_JSON)
            if isinstance(arguments[name], list | dict) and rng.random() < 0.1:
                arguments[name] = json.dumps(arguments[name])
        return arguments

    def _get_allowed_values(self, name):
        return _ALLOWED_VALUES.get(name) or _ALLOWED_VALUES.get(f"{self._tool}.{name}")

    def _draw_object(self, draw, schema, probability, *, is_edge_case=False):
        rng, fields = draw(st.randoms(use_true_random=True)), schema.get("properties", {})
        required = [*schema.get("required", ()), *_FORCED_ARGUMENTS.get(self._tool, ())]
        common_names = ("name", "path", "item_ids", "test", "value", "property", "a", "b")
        names = [
            name
            for name in fields
            if name in required
            or (
                name not in (*_EXCLUDED_ARGUMENTS, "cursor")
                and rng.random() < max(probability, 0.75 * (name in common_names))
            )
        ]
        edge_case_name = rng.choice(names) if is_edge_case and names else None
        return {name: self._draw_value(draw, fields[name], name, is_edge_case=name == edge_case_name) for name in names}

    def _draw_value(self, draw, schema, name, *, is_edge_case):
        rng, kind = draw(st.randoms(use_true_random=True)), schema["type"]
        if allowed_values := self._get_allowed_values(name):
            return rng.choice(allowed_values)
        if kind == "array":
            count = 3 if name in ("position", "target", "up") else rng.choice([1, 1, 2])
            return [
                self._draw_value(draw, schema["items"], name, is_edge_case=is_edge_case and index == 0)
                for index in range(count)
            ]
        if kind == "object":
            if "properties" in schema:
                return self._draw_object(draw, schema, 0.6, is_edge_case=is_edge_case)
            if name.endswith("filters"):
                return make_type_filter(draw(_ANY_JSON) if is_edge_case else "IfcBeam")
            key = draw(EDGE_CASE_TEXT) if is_edge_case and rng.random() < 0.3 else rng.choice(self._pools["keys"])
            return {key: draw(_ANY_JSON) if is_edge_case else rng.choice([2, "Start", *self._pools["id"]])}
        if "enum" in schema:
            return rng.choice(schema["enum"])
        if kind == "boolean":
            return rng.random() < 0.5
        if kind in ("integer", "number"):
            return rng.choice(
                _EDGE_CASE_NUMBERS if is_edge_case else [100, 64] if name in ("width", "height") else [1, 1, 2, 30]
            )
        if is_edge_case:
            return rng.choice(EDGE_CASE_TEXTS) if rng.random() < 0.8 else draw(EDGE_CASE_TEXT)
        return rng.choice(self._pools.get(name, _NAMES))
