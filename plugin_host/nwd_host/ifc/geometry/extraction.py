"""Extraction of a few products into a separate IFC file, so that a fallback does not parse the whole model again."""

from collections.abc import Iterable

import ifcopenshell

from nwd_host.ifc.tree import Entity

_HEADER = "ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');\nFILE_NAME('','',(''),(''),'','','');\n"


def extract_products(file: ifcopenshell.file, product_ids: Iterable[int]) -> bytes:
    """Return STEP text with the products `product_ids` of `file`, and their dependencies, under the same ids."""
    roots: list[Entity] = list(file.by_type("IfcProject"))
    for product in map(file.by_id, product_ids):
        roots += [product, *getattr(product, "HasOpenings", ())]
        for aggregation in product.Decomposes:
            if assembly_openings := getattr(aggregation.RelatingObject, "HasOpenings", ()):
                roots += [aggregation, *assembly_openings]
    entities = {entity.id(): entity for root in roots for entity in file.traverse(root)}
    for styled_item in file.by_type("IfcStyledItem"):
        if isinstance(item := styled_item.get_argument(0), ifcopenshell.entity_instance) and item.id() in entities:
            entities[styled_item.id()] = styled_item
            entities |= {entity.id(): entity for style in styled_item.Styles or () for entity in file.traverse(style)}
    # Typed values, such as IfcLabel('A'), have the id 0.
    statements = "".join(f"{entity.to_string(True)};\n" for entity_id, entity in entities.items() if entity_id)
    schema = f"FILE_SCHEMA(('{file.schema_identifier}'));\nENDSEC;\n"
    return f"{_HEADER}{schema}DATA;\n{statements}ENDSEC;\nEND-ISO-10303-21;\n".encode(errors="replace")
