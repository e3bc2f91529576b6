"""A larger model from a real one: the same building several times, side by side in one IFC file."""

import math
import re
import uuid
from pathlib import Path

import ifcopenshell.guid

from nwd_host.ifc.source_file import read_ifc
from nwd_host.ifc.units import ModelUnits

_SPACING_M = 100.0
_TEXT_OR_REFERENCE = re.compile(r"'[^']*'|#(\d+)")


def write_campus(source: Path, copies: int, destination: Path) -> None:
    """Write `copies` copies of `source` to `destination`. They share only the project, its units and its contexts."""
    file = read_ifc(source).file
    shared_roots = (*file.by_type("IfcProject"), *file.by_type("IfcRepresentationContext"))
    shared_ids = {entity.id() for root in shared_roots for entity in file.traverse(root)}
    rooted_ids = {entity.id() for entity in file.by_type("IfcRoot")}
    data, end_mark, end = file.to_string().rpartition("ENDSEC;")
    lines = {int(line[1 : line.index("=")]): line for line in data.splitlines() if line.startswith("#")}
    stride, columns = file.get_max_id() + 4, math.isqrt(copies - 1) + 1
    spacing = _SPACING_M / ModelUnits(file).meters_per_unit

    with destination.open("w", encoding="utf-8") as output:
        output.write(data)
        for copy in range(1, copies):
            offset, site = copy * stride, (copy + 1) * stride - 1

            def renumber_reference(match: re.Match[str], offset: int = offset) -> str:
                return f"#{int(match[1]) + offset}" if match[1] and int(match[1]) not in shared_ids else match[0]

            y, x = (spacing * index for index in divmod(copy, columns))
            output.write(f"#{site - 2}=IFCCARTESIANPOINT(({x:f},{y:f},0.));\n")
            output.write(
                f"#{site - 1}=IFCAXIS2PLACEMENT3D(#{site - 2},$,$);\n#{site}=IFCLOCALPLACEMENT($,#{site - 1});\n"
            )
            for entity_id in sorted(lines.keys() - shared_ids):
                line = _TEXT_OR_REFERENCE.sub(renumber_reference, lines[entity_id])
                if entity_id in rooted_ids:
                    before, guid, after = line.split("'", 2)
                    new_guid = ifcopenshell.guid.compress(uuid.uuid5(uuid.NAMESPACE_OID, f"{guid} {copy}").hex)
                    line = f"{before}'{new_guid}'{after}"
                output.write(line.replace("=IFCLOCALPLACEMENT($,", f"=IFCLOCALPLACEMENT(#{site},") + "\n")
        output.write(end_mark + end)
