"""Inputs that the tests share with the `record*.py` scripts.

The scripts run in the checkout of 0.1.0 and use its module names, so the tests cannot import them.
This module imports nothing. A solid is the arguments of `Solid`: start, axis, length, width, height and color.
"""

NEUTRAL_DIRECTORY = "/projects/example"
"""Replaces the project's directory in the recovery file, the only format with absolute paths."""

QUERIES = {
    "list_sets": {"counts": True},
    "get_selection_set_items": {"name": "Trades/Ducts"},
    "list_viewpoints": {},
    "list_clash_tests": {},
    "get_clashes": {},
    "list_tasks": {},
    "list_baked_tools": {},
    "list_bake_suggestions": {},
}

GRAY = (0.5, 0.5, 0.5)
WALLS = {f"Wall {x}": ("IfcWall", ((x, -2, 1.5), "y", 4, 0.2, 3, GRAY)) for x in (0, 5, 10, 15, 20)}
SERVICES = {
    # 0.1.0 gives the wall's thickness as the depth, although only a move of 1.1 m separates them.
    "Through": ("IfcDuctSegment", ((-1, 0, 1.5), "x", 2, 0.4, 0.4, GRAY)),
    # 2 mm into the wall, which 0.1.0 reports at a tolerance of 10 mm.
    "Graze": ("IfcDuctSegment", ((4, 0, 3.198), "x", 2, 0.4, 0.4, GRAY)),
    # Overlaps the wall with flush faces, which 0.1.0 misses.
    "Flush": ("IfcWall", ((10, 1, 1.5), "y", 4, 0.2, 3, GRAY)),
    "Virtual": ("IfcVirtualElement", ((14, 0, 1.5), "x", 2, 0.4, 0.4, GRAY)),
    "Movable": ("IfcDuctSegment", ((19, 0, 1.5), "x", 2, 0.4, 0.4, GRAY)),
}
PIPE_ARGUMENTS = {f"Pipe {index}": ((10, index, 1), "x", 3.0, 0.05 * (index + 1), None, GRAY) for index in range(6)}


def build_bars(bars, solid_class):
    """Convert `bars`, which is `WALLS` or `SERVICES`, to the input of `write_bars` with that version's `Solid`."""
    return {name: (ifc_class, solid_class(*arguments)) for name, (ifc_class, arguments) in bars.items()}
