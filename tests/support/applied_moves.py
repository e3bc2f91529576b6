"""Applies suggested moves to IFC files with IfcOpenShell alone, and compares the clashes before and after."""

import ifcopenshell
import ifcopenshell.util.placement
import ifcopenshell.util.unit
import numpy as np


def translate_elements(source_path, output_path, translations):
    """Copy an IFC file, moving each element whose GlobalId is in `translations` by its vector in meters.

    Returns whether the file has one of them; if not, nothing is written.
    """
    file = ifcopenshell.open(source_path)
    elements = [element for element in file.by_type("IfcElement") if element.GlobalId in translations]
    for element in elements:
        matrix = ifcopenshell.util.placement.get_local_placement(element.ObjectPlacement)
        origin = matrix[:3, 3] + np.array(translations[element.GlobalId]) / ifcopenshell.util.unit.calculate_unit_scale(
            file
        )
        directions = (file.createIfcDirection(matrix[:3, axis].tolist()) for axis in (2, 0))
        axes = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint(origin.tolist()), *directions)
        element.ObjectPlacement = file.createIfcLocalPlacement(None, axes)
    if elements:
        file.write(output_path)
    return bool(elements)


def get_translations(suggestion):
    """Return the vector of each element that the row `suggestion` moves, by GUID."""
    return dict.fromkeys(suggestion["move_guids"], (suggestion["dx"], suggestion["dy"], suggestion["dz"]))


def read_clashing_pairs(agent):
    """Return the test and the two GUIDs of each unresolved clash."""
    rows = agent.fetch_rows("get_clashes", status=["new", "active", "reviewed", "approved"], max_items=1000)
    return {(row.get("test"), *sorted((row["a_guid"], row["b_guid"]))) for row in rows}
