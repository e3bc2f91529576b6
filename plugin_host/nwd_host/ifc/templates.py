"""New IFC models: an empty building of a schema, or a copy of a file."""

import secrets
from pathlib import Path

import ifcopenshell

from nwd_host import __version__
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.source_file import SourceFile, read_ifc

_SPATIAL_STRUCTURE = (("IfcSite", "Site"), ("IfcBuilding", "Building"), ("IfcBuildingStorey", "Ground floor"))


def create_model(template: str) -> IfcModel:
    """Return an unsaved model from `template`: the absolute path of an IFC file, or a schema name."""
    path = Path(template)
    source = (
        read_ifc(path) if path.is_absolute() else SourceFile(_create_empty_building(template), secrets.token_hex(32))
    )
    model = IfcModel(Path("Untitled.ifc"), source=source)
    model.saved_version = model.stamp = None
    return model


def _create_empty_building(schema: str) -> ifcopenshell.file:
    """Return a file of `schema` in metres, with a site, a building, a storey and a context for body geometry."""
    from ifcopenshell.api import aggregate, context, geometry, owner, project, root, unit

    file = project.create_file(schema)
    file.header.file_name.originating_system = f"nwd-mcp {__version__}"
    if file.schema == "IFC2X3":
        # Only this schema requires an owner history on every rooted entity.
        organization = owner.add_organisation(file, identification="Unknown", name="Unknown")
        person = owner.add_person(file, identification="Unknown", family_name="Unknown", given_name="Unknown")
        owner.add_person_and_organisation(file, person, organization)
        owner.add_application(file, organization, __version__, "nwd-mcp", "nwd-mcp")
    parent = root.create_entity(file, "IfcProject", name="Project")
    unit_types = ("LENGTHUNIT", "AREAUNIT", "VOLUMEUNIT", "PLANEANGLEUNIT")
    unit.assign_unit(file, [unit.add_si_unit(file, unit_type) for unit_type in unit_types])
    context.add_context(file, "Model", "Body", "MODEL_VIEW", parent=context.add_context(file, "Model"))
    for ifc_class, name in _SPATIAL_STRUCTURE:
        child = root.create_entity(file, ifc_class, name=name)
        child.CompositionType = "ELEMENT"
        aggregate.assign_object(file, [child], parent)
        geometry.edit_object_placement(file, child)
        parent = child
    parent.Elevation = 0.0
    return file
