"""Evaluates a specification from the index, for a model whose IFC file is unavailable.

Navisworks keeps only part of the IFC data, so a facet is true, false or unknown. Unknown is never a pass.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.model.index.column import Column, Mask, Positions, coalesce_columns, mask_to_positions
from nwd_gateway.model.index.ifc_names import is_ifc_class
from nwd_gateway.model.index.model import Items
from nwd_gateway.model.index.values import get_members, to_text
from nwd_host.contract.bulk_reads import PropertyName, TypedValue, Value
from nwd_host.contract.ids import Facet, Finding, Specification, Verdicts, get_comparable_value

Truth = NDArray[np.int8]
FALSE, UNKNOWN, TRUE = 0, 1, 2

_IFC_TAB_ATTRIBUTES = ("Description", "ObjectType", "Tag", "LongName")
_TEXT_TYPES = ("IFCLABEL", "IFCTEXT", "IFCIDENTIFIER")
_UNITLESS_TYPES = ("IFCREAL", "IFCINTEGER", "IFCCOUNTMEASURE", "IFCNUMERICMEASURE", "RATIOMEASURE")
_GENERIC_CLASSES = ("IFCFLOW", "IFCDISTRIBUTION", "IFCENERGYCONVERSIONDEVICE", "IFCFURNISHINGELEMENT")
_MATERIAL_PROPERTIES = (PropertyName("IFC", "Material"), PropertyName("LcOaNode", "LcOaNodeMaterial"))


def evaluate_specification(nodes: Items, specification: Specification) -> Verdicts:
    """Return the verdicts of `specification` on `nodes`, which are all the nodes of one model."""
    owners = nodes.index.elements.find_distinct_owners(nodes.positions)
    containers = nodes.positions[nodes.index.elements.is_container[nodes.positions]]
    items = nodes.with_positions(np.union1d(owners, containers))
    unknown_reasons: dict[int, list[str]] = {}
    failure_reasons: dict[int, list[str]] = {}

    def add_reason(reasons_by_position: dict[int, list[str]], positions: Positions, reason: str) -> None:
        for position in positions.tolist():
            reasons_by_position.setdefault(position, []).append(reason)

    for facet in specification.applicability:
        truth = _evaluate_facet(items, facet)
        add_reason(unknown_reasons, items.positions[truth == UNKNOWN], f"Whether it applies cannot be judged: {facet}")
        items = items.take(truth != FALSE)
    applicable = items.take(~np.isin(items.positions, list(unknown_reasons)))
    if specification.usage == "prohibited":
        add_reason(failure_reasons, applicable.positions, "The specification prohibits it")
    for facet in specification.requirements if specification.usage != "prohibited" else ():
        truth = _evaluate_facet(applicable, facet)
        violators = applicable.take(truth == FALSE)
        for position, problem in zip(violators.positions.tolist(), _describe_violations(violators, facet), strict=True):
            failure_reasons.setdefault(position, []).append(problem)
        add_reason(
            unknown_reasons, applicable.positions[truth == UNKNOWN], f"Cannot be judged without the IFC file: {facet}"
        )

    is_failed = np.isin(items.positions, list(failure_reasons))
    is_unknown = np.isin(items.positions, list(unknown_reasons)) & ~is_failed
    return Verdicts.model_construct(
        passed=int(np.count_nonzero(~is_failed & ~is_unknown)),
        failed=_build_findings(items, is_failed, failure_reasons),
        not_checkable=_build_findings(items, is_unknown, unknown_reasons),
    )


def covers_applicability(specification: Specification) -> bool:
    """Return whether `specification` applies only to classes that Navisworks shows: no types, groups or openings."""
    facet = specification.applicability[0]
    return facet.kind == "entity" and not any(
        facet.parameters["name"].accepts(name)
        for name, ancestors in _get_ancestors().items()
        if "IFCFEATUREELEMENTSUBTRACTION" in ancestors
        or ancestors.isdisjoint(("IFCELEMENT", "IFCSPATIALELEMENT", "IFCPROJECT"))
    )


@cache
def _get_ancestors() -> dict[str, set[str]]:
    """Return each IFC class with itself and its supertypes in any schema, in upper case."""
    from ifcopenshell import ifcopenshell_wrapper

    ancestors: dict[str, set[str]] = {}
    for schema in ("IFC2X3", "IFC4", "IFC4X3_ADD2"):
        for declaration in ifcopenshell_wrapper.schema_by_name(schema).entities():
            names, ancestor = ancestors.setdefault(declaration.name().upper(), set()), declaration
            while ancestor:
                names.add(ancestor.name().upper())
                ancestor = ancestor.supertype()
    return ancestors


def _build_findings(items: Items, mask: Mask, reasons: dict[int, list[str]]) -> list[Finding]:
    selected = items.take(mask)
    texts = (
        [to_text(value or "") for value in selected.read_column(name).to_list()] for name in ("guid", "type", "name")
    )
    return list(
        map(Finding, selected.get_keys(), *texts, map(reasons.__getitem__, selected.positions.tolist()), strict=True)
    )


def _describe_violations(items: Items, facet: Facet) -> list[str]:
    label = str(facet)
    if facet.cardinality == "prohibited" or (column := _read_facet_column(items, facet)) is None:
        return [f"{label}: {'is prohibited' if facet.cardinality == 'prohibited' else 'is not met'}"] * items.total
    return [
        f"{label}: is {'missing' if value is None else 'blank' if value == '' else repr(to_text(value))[:60]}"
        for value in column.to_list()
    ]


def _evaluate_facet(items: Items, facet: Facet) -> Truth:
    from_ifc = items.read_column("type").test_values(is_ifc_class)
    unknown = np.full(items.total, UNKNOWN, np.int8)
    if facet.kind == "entity":
        return np.where(from_ifc, _evaluate_entity_facet(items, facet), unknown)
    if (column := _read_facet_column(items, facet)) is None:
        return unknown
    # Navisworks shows one material's name of several, or none.
    absent = UNKNOWN if facet.kind == "material" else FALSE if facet.cardinality == "required" else TRUE
    truth = np.nan_to_num(column.to_numbers(lambda value: _evaluate_value(facet, value)), nan=absent).astype(np.int8)
    # A Revit or DWG element gets its IFC data on export. Only a property that it already has is conclusive.
    is_conclusive = column.present & (truth == (FALSE if facet.cardinality == "prohibited" else TRUE))
    return np.where(from_ifc | (is_conclusive & (facet.kind == "property")), truth, unknown)


def _evaluate_value(facet: Facet, value: Value) -> int:
    """Return the truth of `facet`, with its cardinality, for an item that has `value`."""
    if value == "":
        # The index shows a null and an empty text alike, and only `required` treats them alike.
        if facet.kind == "material" or facet.cardinality == "optional":
            return UNKNOWN
        if facet.prohibits_existence:
            return FALSE if facet.kind == "property" else UNKNOWN
        return FALSE if facet.cardinality == "required" else TRUE
    truth = max((_match_value(facet, member) for member in get_members(value)), default=FALSE)
    if facet.data_type:
        truth = min(truth, UNKNOWN)
    if facet.kind == "material":
        truth = max(truth, UNKNOWN)
    return TRUE - truth if facet.cardinality == "prohibited" else truth


def _match_value(facet: Facet, value: Value) -> int:
    constraint, data_type = facet.parameters.get("value"), (facet.data_type or "").upper()
    if value == "UNKNOWN" and facet.kind == "property":
        return UNKNOWN  # A text, or an IfcLogical that counts as no value.
    if constraint is None:
        return TRUE
    # Navisworks converts only lengths, areas, volumes and angles; other measures are in the file's units.
    if isinstance(value, TypedValue) and value.kind == "number" and not data_type.endswith(_UNITLESS_TYPES):
        return UNKNOWN
    if constraint.accepts(get_comparable_value(value)):
        return TRUE
    # Navisworks shows a list, a range or a table as one text, or only a part of it.
    is_text = isinstance(value, str)
    has_other_type = bool(data_type) and is_text != (data_type in _TEXT_TYPES)
    return UNKNOWN if facet.kind == "property" and (has_other_type or (is_text and ";" in value)) else FALSE


def _evaluate_entity_facet(items: Items, facet: Facet) -> Truth:
    name = facet.parameters["name"]

    def match_class(value: Value) -> int:
        if name.accepts(ifc_class := to_text(value).upper()):
            return TRUE
        # In IFC2X3 a pump is an IfcFlowMovingDevice whose type is an IfcPumpType, and Navisworks hides the type.
        is_generic = ifc_class.startswith(_GENERIC_CLASSES)
        subtypes = (
            (subtype for subtype, ancestors in _get_ancestors().items() if ifc_class in ancestors) if is_generic else ()
        )
        return UNKNOWN if any(map(name.accepts, subtypes)) else FALSE

    truth = np.nan_to_num(items.read_column("type").to_numbers(match_class), nan=UNKNOWN).astype(np.int8)
    if expected := facet.parameters.get("predefinedType"):

        def match_predefined_type(value: Value) -> int:
            if expected.accepts(value):
                return TRUE
            # The element's type may define what the element leaves open.
            return UNKNOWN if value in ("", "NOTDEFINED", "USERDEFINED") or "USERDEFINED" in expected.one_of else FALSE

        rows = mask_to_positions(truth != FALSE)
        (predefined_types,) = items.index.properties.read_columns(
            [PropertyName("IFC", "PredefinedType")], items.positions[rows]
        )
        truth[rows] = np.minimum(
            truth[rows], np.nan_to_num(predefined_types.to_numbers(match_predefined_type), nan=UNKNOWN)
        )
    return truth


def _read_facet_column(items: Items, facet: Facet) -> Column | None:
    """Return the values that `facet` tests, or None if the index does not contain them."""
    names = {name: constraint.simple_value for name, constraint in facet.parameters.items()}
    store = items.index.properties
    if facet.kind == "material":
        return coalesce_columns(store.read_columns(_MATERIAL_PROPERTIES, items.positions))
    if facet.kind == "attribute" and names["name"] in ("Name", "GlobalId"):
        return items.read_column("name" if names["name"] == "Name" else "guid")
    if facet.kind == "attribute" and names["name"] in _IFC_TAB_ATTRIBUTES:
        return store.read_columns([PropertyName("IFC", str(names["name"]))], items.positions)[0]
    if facet.kind == "property" and names["propertySet"] and names["baseName"]:
        requested = PropertyName(names["propertySet"], names["baseName"])
        (stored,) = store.read_properties([requested], items.positions)
        # The index ignores letter case, and IDS does not.
        if all((spelling.category, spelling.name) == requested for spelling in stored.list_spellings(items.positions)):
            return stored.column.take(items.positions)
    return None
