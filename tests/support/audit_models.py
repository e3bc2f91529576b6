"""Small IFC files with one fault or one change each."""

import ifcopenshell.guid

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid

GRAY = (0.5, 0.5, 0.5)


def create_wall(x, y=0.0, z=0.0, along="x", length=4.0):
    return Solid((x, y, z + 1.5), along, length, 0.2, 3.0, GRAY)


def create_walls(count=8):
    return {f"Wall {index}": create_wall(0, 5.0 * index) for index in range(count)}


def write_model(path, solids, *, seed="one", storeys=None, offset=(0, 0, 0), scale=1, ratings=None, with_openings=()):
    """Write the walls `solids`, by name, assigned to the storeys round-robin.

    Those in `with_openings` get an opening that preserves their total area.
    """
    writer = IfcWriter("audit", millimeters=False, guid_seed=seed)
    storeys = storeys or {"Ground": 0.0}
    storey_entities = [writer.add_storey(name, z * scale) for name, z in storeys.items()]
    for index, (name, solid) in enumerate(solids.items()):
        elevation_offset = (0, 0, list(storeys.values())[index % len(storey_entities)])
        start = tuple(scale * sum(parts) for parts in zip(solid.start, offset, elevation_offset, strict=True))
        placed = Solid(start, solid.axis, *(scale * length for length in solid[2:5]), solid.color)
        element = writer.add_product("IfcWall", name, storey_entities[index % len(storey_entities)], placed)
        element.Tag = None
        writer.add_properties(element, "Pset_WallCommon", {"FireRating": (ratings or {}).get(name, "EI30")})
        if name in with_openings:
            hole = Solid((start[0] + 2, start[1] - 0.5, start[2]), "y", 1.0, 0.4, 0.4, GRAY)
            opening = writer.add_product("IfcOpeningElement", f"Hole in {name}", storey_entities[0], hole)
            writer.create_entity("IfcRelVoidsElement", ifcopenshell.guid.new(), None, None, None, element, opening)
    return writer.write(path)


def list_item_names(agent, handle):
    return sorted(row["name"] for row in agent.fetch_rows("batch_get_properties", item_ids=handle, columns=["name"]))
