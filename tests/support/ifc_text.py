"""Small IFC files written as STEP text, for content that a conforming writer would not produce."""

from ifcopenshell.guid import compress

from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.properties import PropertySelector

WALL_ID = 10
FIRST_BODY_LINE = 15


def make_guid(entity_id):
    return compress(f"{entity_id:032x}")


def format_rooted(entity_id, ifc_class, attributes):
    """Format an IfcRoot entity; `attributes` start at Name."""
    return f"#{entity_id}={ifc_class}('{make_guid(entity_id)}',$,{attributes});"


def format_property_set(first_id, name, *properties, owners=f"#{WALL_ID}"):
    """Format a set with the id `first_id`, its relationship to `owners` if any, and its `properties`."""
    member_ids = range(first_id + 2, first_id + 2 + len(properties))
    members = ",".join(f"#{member_id}" for member_id in member_ids)
    is_quantity_set = properties[0].startswith("IFCQUANTITY")
    lines = [
        format_rooted(first_id, "IFCELEMENTQUANTITY", f"'{name}',$,$,({members})")
        if is_quantity_set
        else format_rooted(first_id, "IFCPROPERTYSET", f"'{name}',$,({members})"),
        format_rooted(first_id + 1, "IFCRELDEFINESBYPROPERTIES", f"$,$,({owners}),#{first_id}") if owners else "",
    ]
    return "\n".join(
        [*lines, *(f"#{member_id}={text};" for member_id, text in zip(member_ids, properties, strict=True))]
    )


def format_single_value(name, value, unit="$"):
    return f"IFCPROPERTYSINGLEVALUE('{name}',$,{value},{unit})"


def format_ifc(*body, schema="IFC4", wall_name="Wall", units="#2", file_name="", representation="$"):
    """Format a file with a project, a storey (#4), a wall (#10), and the statements `body`."""
    wall_attributes = f"'{wall_name}',$,$,$,{representation},$" + ("" if schema == "IFC2X3" else ",$")
    return "\n".join(
        [
            "ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');",
            f"FILE_NAME('{file_name}','2027-01-01T00:00:00',(''),(''),'','','');",
            f"FILE_SCHEMA(('{schema}'));\nENDSEC;\nDATA;",
            format_rooted(1, "IFCPROJECT", "'Project',$,$,$,$,$,#3"),
            f"#2=IFCSIUNIT(*,.LENGTHUNIT.,$,.METRE.);\n#3=IFCUNITASSIGNMENT(({units}));",
            format_rooted(4, "IFCBUILDINGSTOREY", "'Level 1',$,$,$,$,$,.ELEMENT.,0."),
            format_rooted(5, "IFCRELAGGREGATES", "$,$,#1,(#4)"),
            format_rooted(6, "IFCRELCONTAINEDINSPATIALSTRUCTURE", f"$,$,(#{WALL_ID}),#4"),
            format_rooted(WALL_ID, "IFCWALL", wall_attributes),
            *body,
            "ENDSEC;\nEND-ISO-10303-21;\n",
        ]
    )


def write_ifc(path, *body, encoding="utf-8", **options):
    path.write_bytes(format_ifc(*body, **options).encode(encoding))
    return path


def open_ifc(directory, *body, **options):
    return IfcModel(write_ifc(directory / "model.ifc", *body, **options))


def read_properties(model, entity_id=WALL_ID):
    """Return an entity's values by `Category::Name`."""
    values = model.properties.build_reader(PropertySelector(None))(model.file.by_id(entity_id))
    return {f"{category}::{name}": value for (category, name), value in values.items()}
