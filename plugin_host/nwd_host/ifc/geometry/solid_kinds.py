"""Classification of solids by whether ifclite supports them. It tessellates others incorrectly, without an error."""

from contextlib import suppress

import ifcopenshell

from nwd_host.ifc.geometry.recipe import SolidKind, StepSolid
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity, get_attribute_indices

_FACETED_CLASSES = frozenset(
    {
        "IfcFacetedBrep",
        "IfcFaceBasedSurfaceModel",
        "IfcShellBasedSurfaceModel",
        "IfcTriangulatedFaceSet",
        "IfcTriangulatedIrregularNetwork",
        "IfcPolygonalFaceSet",
    }
)
_CURVED_CLASSES = frozenset({"IfcAdvancedBrep", "IfcSweptDiskSolid", "IfcSphere"})
_IGNORED_SECTION_ATTRIBUTES = {
    "IfcIShapeProfileDef": ("FlangeEdgeRadius", "FlangeSlope"),
    "IfcLShapeProfileDef": ("LegSlope",),
    "IfcUShapeProfileDef": ("FlangeSlope",),
    "IfcTShapeProfileDef": ("WebSlope", "FlangeSlope"),
    "IfcCShapeProfileDef": ("InternalFilletRadius",),
    "IfcZShapeProfileDef": ("FilletRadius", "EdgeRadius"),
    "IfcRectangleHollowProfileDef": (),
    "IfcRoundedRectangleProfileDef": (),
}
"""The parameterized profiles that ifclite tessellates, with the attributes that it disregards."""
_REVOLVABLE_PROFILES = ("IfcCircleProfileDef", "IfcRectangleProfileDef", "IfcArbitraryClosedProfileDef")
"""ifclite fills the holes of a revolved profile."""


def list_ifclite_solids(file: ifcopenshell.file) -> list[StepSolid]:
    """Return the solids and profiles of `file` that ifclite tessellates, unscaled, whether or not a body uses them."""
    solids = []
    for ifc_class in sorted(
        {*_FACETED_CLASSES, *_CURVED_CLASSES, "IfcRevolvedAreaSolid", *_IGNORED_SECTION_ATTRIBUTES}
    ):
        is_profile = ifc_class in _IGNORED_SECTION_ATTRIBUTES
        classify = classify_profile if is_profile else classify_item
        # by_type raises for a class that the file's schema lacks.
        with suppress(*SCHEMA_ERRORS):
            entities = file.by_type(ifc_class, include_subtypes=False)
            solids += [StepSolid(entity.id(), classify(entity), 1.0, is_profile) for entity in entities]
    return [solid for solid in solids if solid.kind != "other"]


def classify_item(item: Entity) -> SolidKind:
    """Return how the representation item `item` is to be tessellated."""
    ifc_class = item.is_a()
    if ifc_class in _FACETED_CLASSES:
        # ifclite disregards this indirection.
        return (
            "other" if "PnIndex" in get_attribute_indices(*item.is_a(True).split(".")) and item.PnIndex else "faceted"
        )
    is_plain_revolution = ifc_class == "IfcRevolvedAreaSolid" and item.get_argument(0).is_a() in _REVOLVABLE_PROFILES
    return "curved" if is_plain_revolution or ifc_class in _CURVED_CLASSES else "other"


def classify_profile(profile: Entity) -> SolidKind:
    """Return how an extrusion of the parameterized or free-form `profile` is to be tessellated."""
    ignored_names = _IGNORED_SECTION_ATTRIBUTES.get(profile.is_a())
    return "other" if ignored_names is None or any(getattr(profile, name, None) for name in ignored_names) else "curved"
