"""Plain clash records for the tests and benchmarks of the pure functions."""

import random
import uuid

from nwd_gateway.features.clash.results.records import Clash, Element

_AREA_PER_CLASH_M2 = 0.5
_LEVEL_COUNT = 20


def make_element(name, ifc_class="IfcDuctSegment", **fields):
    return Element(**{"name": name, "type": ifc_class, "guid": f"guid of {name}", "model": "model.ifc"} | fields)


def make_clash(a, b, point=(1, 1, 1), **fields):
    defaults = {"id": str(uuid.uuid4()), "test": "test", "name": "Clash", "status": "new", "distance": -0.05}
    return Clash(**defaults | fields, point=point, a=a, b=b)


def generate_clashes(count):
    """Return `count` clashes at a constant density. Elements are long, so that each has a few clashes."""
    rng = random.Random(count)
    side = (count * _AREA_PER_CLASH_M2 / _LEVEL_COUNT) ** 0.5
    elements = {}

    def get_element_at(ifc_class, x, y, z, length, width):
        box = (x // length * length, y // width * width, z, (x // length + 1) * length, (y // width + 1) * width, z + 3)
        if (ifc_class, box) not in elements:
            elements[ifc_class, box] = make_element(f"{ifc_class} {len(elements)}", ifc_class, box=box)
        return elements[ifc_class, box]

    levels = [f"Level {index}" for index in range(_LEVEL_COUNT)]
    clashes = []
    for _ in range(count):
        x, y, level = rng.uniform(0, side), rng.uniform(0, side), rng.randrange(_LEVEL_COUNT)
        a, b = (
            get_element_at("IfcBeam", x, y, level * 3.5, 4, 0.25),
            get_element_at("IfcPipeSegment", x, y, level * 3.5, 0.25, 4),
        )
        point, grid = (x, y, level * 3.5 + rng.uniform(2.5, 3)), f"{x // 6:.0f}-{y // 6:.0f}"
        clashes.append(make_clash(a, b, point, distance=-rng.random() / 5, level=levels[level], grid=grid))
    return clashes


def simulate_reexport(clashes):
    """Return `clashes` with new ids, and new GlobalIds for their second elements."""
    renewed = {element: element._replace(guid=f"next {element.guid}") for element in {clash.b for clash in clashes}}
    return [clash._replace(id=str(uuid.uuid4()), b=renewed[clash.b]) for clash in clashes]


def get_element_types(elements, column):
    return [element.type for element in elements]
