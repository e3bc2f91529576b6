"""Models and calls that the clash tests share."""

import shutil

from nwd_gateway.cli.demo.building import write_building
from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid

TEST_NAME = "Structure vs services"
DUCT_CLASH_COUNT, PIPE_CLASH_COUNT = 15, 27
"""In the demo building, ducts that cut beams and pipes that cross partitions."""
TOTAL_CLASH_COUNT = DUCT_CLASH_COUNT + PIPE_CLASH_COUNT
GRAY = (0.5, 0.5, 0.5)


def make_type_filter(name):
    return {"property": "type", "operator": "equals", "value": name}


def save_and_run_test(agent, name=TEST_NAME, a="model:structure", b="model:services", **arguments):
    agent.call("save_clash_test", name=name, a=a, b=b, **arguments)
    return run_clash_test(agent, name)


def run_clash_test(agent, name=TEST_NAME):
    return agent.fetch_rows("run_clash_tests", tests=name)[0]


def get_clashes_by_pair(agent, **filters):
    """Return the rows that satisfy `filters`, by the names of their two elements."""
    rows = agent.fetch_rows("get_clashes", **filters)
    by_pair = {(row["a_name"], row["b_name"]): row for row in rows}
    assert len(by_pair) == len(rows)
    return by_pair


def write_bars(path, bars, seed="first"):
    """Write `bars`, which maps names to (IFC class, Solid) or to such a dict for an assembly. `seed` sets the GUIDs."""
    writer = IfcWriter(path.stem, millimeters=False, guid_seed=seed)

    def add_members(parent, members):
        for name, member in members.items():
            if isinstance(member, dict):
                add_members(writer.add_product("IfcElementAssembly", name, parent, None), member)
            else:
                writer.add_product(member[0], name, parent, member[1])

    add_members(writer.add_storey("Ground", 0), bars)
    return writer.write(path)


def make_beam(x=0.0):
    """Return a beam at `x` along y, from 2.75 to 3.25 m up."""
    return "IfcBeam", Solid((x, -2, 3), "y", 4, 0.3, 0.5, GRAY)


def make_duct(x=0.0, y=0.0, depth=0.05):
    """Return a duct that crosses `make_beam(x)` at `y`, and penetrates it by `depth` meters from below."""
    return "IfcDuctSegment", Solid((x - 1, y, 2.6 + depth), "x", 2, 0.6, 0.3, GRAY)


class Project:
    """Private copies of model files, which a test can re-export while they are open."""

    def __init__(self, host, directory, *paths):
        self.host, self.directory = host, directory
        self.paths = [
            path if path.parent == directory else shutil.copyfile(path, directory / path.name) for path in paths
        ]
        self.agent = host.open(*self.paths)

    def replace_file(self, name, new_file):
        if new_file != self.directory / name:
            shutil.copyfile(new_file, self.directory / name)
        self.host.prepare_file(self.directory / name)
        return self.agent.call("update_models")

    def reexport_services(self):
        return self.replace_file("services.ifc", write_building(self.directory / "next", reissued=True).services)
