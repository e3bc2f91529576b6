from benchmarks.case_context import CaseContext
from tests.support.clash_models import make_type_filter

_DOORS, _DUCTS, _PIPES = ([make_type_filter(name)] for name in ("IfcDoor", "IfcDuctSegment", "IfcPipeSegment"))
_RULES = (
    {"name": "free space at doors", "kind": "free_space", "filters": _DOORS, "min_distance": 0.9},
    {"name": "headroom below ducts", "kind": "headroom", "filters": _DUCTS, "min_height": 2.4},
    {"name": "pipes to ducts", "kind": "distance", "filters": _PIPES, "to_filters": _DUCTS, "min_distance": 0.3},
    {"name": "slope of pipes", "kind": "slope", "filters": _PIPES, "min_slope": "1%"},
)


def run_case(context: CaseContext) -> None:
    for rule in _RULES:
        context.time_tool("check_geometry", str(rule["name"]), rules=[rule])
