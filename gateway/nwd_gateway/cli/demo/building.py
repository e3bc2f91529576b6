"""An office of any size in two disciplines, with typical clashes.

The structure is in millimetres and the services in metres, and the two name their storeys differently. In every other
bay the supply duct is too high and intersects the beam; pipes run through the partitions.
"""

import itertools
import math
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.cli.demo.ifc_writer import Entity, IfcWriter, Solid

BAY_SIZE_M = 6.0
STOREY_HEIGHT_M = 3.5
_SLAB_THICKNESS_M = 0.25
_BEAM_DEPTH_M = 0.5
_CLEAR_HEIGHT_M = STOREY_HEIGHT_M - _SLAB_THICKNESS_M

_CONCRETE_COLOR = (0.72, 0.72, 0.70)
_STEEL_COLOR = (0.36, 0.42, 0.52)
_PLASTER_COLOR = (0.90, 0.86, 0.78)
_TIMBER_COLOR = (0.62, 0.43, 0.26)
_DUCT_COLOR = (0.25, 0.60, 0.85)
_PIPE_COLOR = (0.20, 0.65, 0.40)
_FIRE_RATINGS = ("EI30", "EI60", "", None)
"""Assigned cyclically, so that some doors have a blank rating and some have none."""


class Building(NamedTuple):
    """The paths of the two IFC files."""

    structure: Path
    services: Path


def write_building(directory: Path, bays: int = 3, storeys: int = 3, *, reissued: bool = False) -> Building:
    """Write a building of about 9 × `bays`² × `storeys` elements to `directory`.

    `reissued` writes a later revision of the services: every GlobalId is new, and the ducts of the lowest storey are
    lowered clear of the beams.
    """
    directory.mkdir(parents=True, exist_ok=True)
    structure = IfcWriter("structure", millimeters=True, guid_seed="first")
    services = IfcWriter("services", millimeters=False, guid_seed="second" if reissued else "first")
    for level in range(storeys):
        storey = structure.add_storey(f"Level {level + 1}", level * STOREY_HEIGHT_M)
        if level == 0:
            grid_indexes = range(bays + 1)
            structure.add_grid(
                storey,
                {_format_grid_letter(index): index * BAY_SIZE_M for index in grid_indexes},
                {str(index + 1): index * BAY_SIZE_M for index in grid_indexes},
            )
        _add_frame(structure, storey, level, bays)
        services_storey = services.add_storey(f"L{level + 1:02}", level * STOREY_HEIGHT_M)
        for bay_index, (column, row) in enumerate(itertools.product(range(bays), repeat=2)):
            _add_room(structure, storey, level, column, row, _FIRE_RATINGS[(bay_index + level) % 4])
            too_high = (column + row) % 2 == 0 and not (reissued and level == 0)
            _add_services(services, services_storey, level, column, row, too_high=too_high)
    return Building(structure.write(directory / "structure.ifc"), services.write(directory / "services.ifc"))


def _format_grid_letter(index: int) -> str:
    return (_format_grid_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _format_location(level: int, column: int, row: int) -> str:
    return f"{level + 1}.{_format_grid_letter(column)}{row + 1}"


def _add_element(writer: IfcWriter, ifc_class: str, name: str, parent: Entity, solid: Solid, material: str) -> Entity:
    element = writer.add_product(ifc_class, name, parent, solid)
    section_area = solid.width * solid.height if solid.height else math.pi * solid.width**2 / 4
    quantities = {"Length": solid.length, "NetVolume": section_area * solid.length}
    writer.add_quantities(element, f"Qto_{ifc_class[3:]}BaseQuantities", quantities)
    writer.assign_material(element, material)
    return element


def _add_frame(writer: IfcWriter, storey: Entity, level: int, bays: int) -> None:
    z = level * STOREY_HEIGHT_M
    for column, row in itertools.product(range(bays + 1), repeat=2):
        x, y, location = column * BAY_SIZE_M, row * BAY_SIZE_M, _format_location(level, column, row)
        members = [
            ("IfcColumn", f"Column {location}", Solid((x, y, z), "z", _CLEAR_HEIGHT_M, 0.4, 0.4, _CONCRETE_COLOR))
        ]
        beam_z = z + _CLEAR_HEIGHT_M - _BEAM_DEPTH_M / 2
        if column < bays:
            members.append(
                (
                    "IfcBeam",
                    f"Beam {location} east",
                    Solid((x + 0.2, y, beam_z), "x", 5.6, 0.3, _BEAM_DEPTH_M, _STEEL_COLOR),
                )
            )
        if row < bays:
            members.append(
                (
                    "IfcBeam",
                    f"Beam {location} north",
                    Solid((x, y + 0.2, beam_z), "y", 5.6, 0.3, _BEAM_DEPTH_M, _STEEL_COLOR),
                )
            )
        if column < bays and row < bays:
            slab = Solid(
                (x, y + BAY_SIZE_M / 2, z - _SLAB_THICKNESS_M / 2),
                "x",
                BAY_SIZE_M,
                BAY_SIZE_M,
                _SLAB_THICKNESS_M,
                _CONCRETE_COLOR,
            )
            members.append(("IfcSlab", f"Slab {location}", slab))
        for ifc_class, name, solid in members:
            element = _add_element(
                writer, ifc_class, name, storey, solid, "Steel" if solid.color == _STEEL_COLOR else "Concrete"
            )
            writer.add_properties(element, f"Pset_{ifc_class[3:]}Common", {"LoadBearing": True, "FireRating": "R90"})


def _add_room(writer: IfcWriter, storey: Entity, level: int, column: int, row: int, fire_rating: str | None) -> None:
    x, y, z, location = (
        column * BAY_SIZE_M,
        row * BAY_SIZE_M,
        level * STOREY_HEIGHT_M,
        _format_location(level, column, row),
    )
    height = _CLEAR_HEIGHT_M - _BEAM_DEPTH_M
    wall = Solid((x + 0.2, y, z + height / 2), "x", 4.6, 0.15, height, _PLASTER_COLOR)
    partition = _add_element(writer, "IfcWall", f"Partition {location}", storey, wall, "Plasterboard")
    writer.add_properties(partition, "Pset_WallCommon", {"LoadBearing": False, "IsExternal": row == 0})
    door = _add_element(
        writer,
        "IfcDoor",
        f"Door {location}",
        storey,
        Solid((x + 4.8, y, z + 1.05), "x", 1.0, 0.05, 2.1, _TIMBER_COLOR),
        "Oak",
    )
    rating = {} if fire_rating is None else {"FireRating": fire_rating}
    writer.add_properties(door, "Pset_DoorCommon", {"IsExternal": row == 0, **rating})
    room = Solid((x + BAY_SIZE_M / 2, y + BAY_SIZE_M / 2, z), "z", _CLEAR_HEIGHT_M, 5.8, 5.8, _PLASTER_COLOR)
    space = writer.add_product("IfcSpace", f"Room {location}", storey, room)
    writer.add_quantities(space, "Qto_SpaceBaseQuantities", {"NetArea": 5.8**2})
    writer.assign_group(space, "IfcZone", f"Wing {_format_grid_letter(column)}")


def _add_services(writer: IfcWriter, storey: Entity, level: int, column: int, row: int, *, too_high: bool) -> None:
    x, y, z, location = (
        column * BAY_SIZE_M,
        row * BAY_SIZE_M,
        level * STOREY_HEIGHT_M,
        _format_location(level, column, row),
    )
    duct = Solid((x - 0.5, y + 3, z + (2.7 if too_high else 2.45)), "x", BAY_SIZE_M, 0.6, 0.3, _DUCT_COLOR)
    pipe = Solid((x + 1.5, y - 0.5, z + 2.15), "y", BAY_SIZE_M, 0.1, None, _PIPE_COLOR)
    for ifc_class, name, solid, material, system in (
        ("IfcDuctSegment", f"Duct {location}", duct, "Galvanised steel", "Supply air"),
        ("IfcPipeSegment", f"Pipe {location}", pipe, "Copper", "Chilled water" if column % 2 else "Heating"),
    ):
        element = _add_element(writer, ifc_class, name, storey, solid, material)
        writer.add_properties(element, "Services", {"System": system, "Size": round(solid.width * 1000)})
        writer.assign_group(element, "IfcDistributionSystem", system)
