"""The reader of IDS files: version 1.0, and the element names of its earlier drafts."""

from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from nwd_gateway.formats.xml_files import Node, get_local_name, parse_xml
from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.contract.ids import Constraint, Facet, Specification, compile_pattern

IDS_SIZE_LIMIT = 20 * 2**20


class _FacetParameters(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]


_PARAMETERS = {
    "entity": _FacetParameters(("name",), ("predefinedType",)),
    "partOf": _FacetParameters(("name",), ("predefinedType",)),
    "attribute": _FacetParameters(("name",), ("value",)),
    "classification": _FacetParameters((), ("system", "value")),
    "property": _FacetParameters(("propertySet", "baseName"), ("value",)),
    "material": _FacetParameters((), ("value",)),
}
_BOUNDS = ("minInclusive", "maxInclusive", "minExclusive", "maxExclusive", "length", "minLength", "maxLength")
_RELATIONS = (
    "IFCRELAGGREGATES",
    "IFCRELASSIGNSTOGROUP",
    "IFCRELCONTAINEDINSPATIALSTRUCTURE",
    "IFCRELNESTS",
    "IFCRELVOIDSELEMENT IFCRELFILLSELEMENT",
)


class IdsFile(NamedTuple):
    title: str
    specifications: list[Specification]


class _InvalidIdsError(Exception):
    def __init__(self, element: Node, problem: str) -> None:
        super().__init__(f"line {element.sourceline}: {problem}")


def read_ids(path: Path) -> IdsFile:
    """Return the title and specifications of the IDS file at `path`."""
    root = parse_xml(path.read_bytes(), path.name)
    try:
        if get_local_name(root) != "ids" or not (elements := root.findall("{*}specifications/{*}specification")):
            raise _InvalidIdsError(root, "it contains no specification")
        return IdsFile(
            root.findtext("{*}info/{*}title", "").strip() or path.stem, list(map(_read_specification, elements))
        )
    except _InvalidIdsError as error:
        message = f"{path.name} is not a valid IDS; {error}."
        raise NwdError("INVALID_FILE", message, "Correct it, or save it as IDS 1.0.") from None


def _read_occurrence(element: Node) -> Any:
    return "prohibited" if element.get("maxOccurs") == "0" else "optional" if element.get("minOccurs") == "0" else None


def _read_specification(element: Node) -> Specification:
    applicability = element.find("{*}applicability")
    if applicability is None or not len(applicability):
        raise _InvalidIdsError(element, "the specification has no applicability facet")
    return Specification(
        name=element.get("name", "").strip() or f"Specification at line {element.sourceline}",
        usage=_read_occurrence(applicability) or _read_occurrence(element) or "required",
        applicability=sorted(map(_read_facet, applicability), key=lambda facet: facet.kind != "entity"),
        requirements=list(map(_read_facet, element.findall("{*}requirements/*"))),
    )


def _read_facet(element: Node) -> Facet:
    kind: Any = get_local_name(element)
    if kind not in _PARAMETERS:
        raise _InvalidIdsError(element, f"{kind[:40]} is not a facet")
    parent = element.find("{*}entity") if kind == "partOf" else element
    parameters = {get_local_name(child): _read_constraint(child) for child in (() if parent is None else parent)}
    if kind == "property" and "name" in parameters:
        parameters["baseName"] = parameters.pop("name")
    required = _PARAMETERS[kind].required
    allowed = (*required, *_PARAMETERS[kind].optional)
    if invalid_names := [*(set(required) - set(parameters)), *(set(parameters) - set(allowed))]:
        raise _InvalidIdsError(
            element, f"the {kind} facet {'lacks' if invalid_names[0] in required else 'has no'} {invalid_names[0][:40]}"
        )
    if kind in ("entity", "partOf"):
        # Users write IfcWall, but the standard requires IFCWALL.
        class_names = tuple(name.strip().upper() for name in parameters["name"].one_of)
        parameters["name"] = parameters["name"].model_copy(update={"one_of": class_names})
    if (relation := element.get("relation", "").upper()) not in ("", *_RELATIONS):
        raise _InvalidIdsError(element, f"{relation[:60]} is not a partOf relation")
    try:
        return Facet(
            kind=kind,
            parameters={name: parameters[name] for name in allowed if name in parameters},
            cardinality=element.get("cardinality", "").lower() or _read_occurrence(element) or "required",
            data_type=element.get("dataType") or element.get("datatype"),
            relation=relation or None,
        )
    except ValidationError as error:
        raise _InvalidIdsError(element, format_validation_error(error).rstrip(".")) from None


def _read_constraint(element: Node) -> Constraint:
    if (simple := element.findtext("{*}simpleValue")) is not None:
        return Constraint(one_of=(simple,))
    if (restriction := element.find("{*}restriction")) is None:
        raise _InvalidIdsError(element, f"{get_local_name(element)[:40]} has neither a simpleValue nor a restriction")
    parts = [
        (get_local_name(part), part.get("value", "")) for part in restriction if get_local_name(part) != "annotation"
    ]
    # Ignoring an unknown restriction would accept values that violate it.
    if unknown := {name for name, _ in parts} - {"enumeration", "pattern", *_BOUNDS}:
        raise _InvalidIdsError(restriction, f"IDS has no restriction {min(unknown)[:40]}")
    try:
        return Constraint(
            one_of=tuple(value for name, value in parts if name == "enumeration"),
            patterns=tuple(value for name, value in parts if name == "pattern" and compile_pattern(value)),
            bounds={name: float(value) for name, value in parts if name in _BOUNDS},
        )
    except ValueError as error:
        raise _InvalidIdsError(restriction, str(error)[:200]) from None
