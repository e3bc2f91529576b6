"""Rewriting STEP text into what IfcOpenShell parses without loss. Line numbers and entity ids do not change.

The result is only parsed, never saved: a save starts from the original bytes.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import ifcopenshell

from nwd_host.common.text_encoding import WINDOWS_CODE_PAGES, detect_encoding
from nwd_host.ifc.step.scanner import (
    STRING_OR_COMMENT,
    Replacement,
    StepSyntaxError,
    apply_replacements,
    get_line_number,
    has_balanced_parentheses,
    scan_statements,
    split_attributes,
)
from nwd_host.ifc.tree import get_class_lineage

_SCHEMA_DECLARATION = re.compile(rb"FILE_SCHEMA\s*\(\s*\(\s*'([^'\r\n]*)'", re.IGNORECASE)
_SCHEMA_SPELLINGS = {
    "IFC2X3": re.compile(r"IFC2X3\w*"),
    "IFC4": re.compile(r"IFC4(?:X0)?(?:_?(?:ADD|TC|RC)\d)*"),
    "IFC4X3_ADD2": re.compile(r"IFC4X3\w*"),
}
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
# IfcOpenShell silently drops a surrogate pair, a partial code unit, and all that follows U+0000.
_LOSSY_ESCAPE = re.compile(rb"\\X2\\(?!(?:(?![Dd][89A-Fa-f]|0000)[0-9A-Fa-f]{4})++\\X0\\)")
_ESCAPE = re.compile(
    rb"(?P<valid>\\X\\[0-9A-Fa-f]{2}|\\X4\\(?:[0-9A-Fa-f]{8})++\\X0\\)"
    rb"|\\X2\\(?P<utf16>(?:[0-9A-Fa-f]{4})*+)(?:\\X0\\|\Z)|(?P<empty>\\X4\\\\X0\\)"
    rb"|(?P<ambiguous>\\\\|\\S\\(?:''|[ -~])|\\P[A-I]\\|\\[NF]\\)|(?P<unescaped>\\)|''?"
)
_WELL_FORMED_STRING = re.compile(rb"(?:[^'\\]++|'')*+")
_GLOBAL_ID = re.compile(rb"\s*'[0-9A-Za-z_$]{22}'\s*")
_PROXY = "IfcBuildingElementProxy"
_PLACEMENT_INDEX, _ELEMENT_ATTRIBUTE_COUNT = 5, 8


class UnsupportedSchemaError(ValueError):
    """Its argument is the declared schema name."""


class RepairedText(NamedTuple):
    text: bytes
    notes: list[str]
    """Clauses for the user that describe what was read differently from how it is written."""
    max_id: int
    """The highest entity id in the text, parsed or not."""


def normalize_schema(text: bytes) -> tuple[bytes, str]:
    """Return `text` with its schema name as IfcOpenShell spells it, and that name."""
    declaration = _SCHEMA_DECLARATION.search(text)
    declared = declaration[1].decode("ascii", "replace").strip().upper() if declaration else ""
    schema = next((name for name, spelling in _SCHEMA_SPELLINGS.items() if spelling.fullmatch(declared)), None)
    if declaration is None or schema is None:
        raise UnsupportedSchemaError(declared)
    is_canonical = declaration[1] == schema.encode()
    return text if is_canonical else apply_replacements(
        text, [Replacement(*declaration.span(1), schema.encode())]
    ), schema


def escape_non_ascii(text: bytes) -> tuple[bytes, str]:
    """Return `text` with its non-ASCII characters escaped, which IfcOpenShell would drop, and their encoding."""
    if text.isascii():
        return text, "utf-8"
    try:
        decoded, encoding = text.decode("utf-8-sig"), "utf-8"
    except UnicodeDecodeError:
        # STEP's third edition prescribes UTF-8; older exporters write their system's code page.
        encoding = detect_encoding(text, WINDOWS_CODE_PAGES) or "cp1252"
        decoded = text.removeprefix(b"\xef\xbb\xbf").decode(encoding, "replace")
    lines = decoded.split("\n")
    escaped = (
        line if line.isascii() else _NON_ASCII.sub(lambda run: _escape_characters(run[0]), line) for line in lines
    )
    return "\n".join(escaped).encode(), encoding


def has_lossy_escapes(text: bytes) -> bool:
    """Return whether `text` has an escape that IfcOpenShell misreads without logging an error."""
    return _LOSSY_ESCAPE.search(text) is not None


def repair_statements(text: bytes, schema: str) -> RepairedText:
    """Repair the strings of the ASCII `text`, and substitute classes that `schema` lacks. Raise StepSyntaxError."""
    replacements: list[Replacement] = []
    offsets: dict[str, list[int]] = {}
    entity_ids: set[int] = set()
    schema_classes = _get_class_names(schema)
    for statement in scan_statements(text):
        arguments, start = statement["arguments"] or b"", statement.start("statement")
        if not has_balanced_parentheses(arguments):
            raise StepSyntaxError(text, start, "the statement's parentheses are unbalanced")
        if b"'" in arguments and (repaired := STRING_OR_COMMENT.sub(_repair_string, arguments)) != arguments:
            replacements.append(Replacement(*statement.span("arguments"), repaired))
        if statement["id"] is None:
            continue
        if (entity_id := int(statement["id"])) in entity_ids:
            offsets.setdefault("repeat an earlier entity's id; one entity per id is read", []).append(start)
        entity_ids.add(entity_id)
        if (keyword := (statement["keyword"] or b"").upper()) not in schema_classes:
            name = keyword.decode()[:60] or "complex instances"
            substitute = _find_substitute_class(name, arguments, schema) if keyword else None
            outcome = f"are read as {substitute}" if substitute else "are not read"
            offsets.setdefault(f"are {name}, which {schema} lacks, and {outcome}", []).append(start)
            if substitute:
                replacements.append(Replacement(*statement.span("keyword"), substitute.upper().encode()))
    notes = [
        f"{len(starts)} of its entities (the first at line {get_line_number(text, starts[0])}) {problem}"
        for problem, starts in list(offsets.items())[:5]
    ]
    return RepairedText(apply_replacements(text, replacements), notes, max(entity_ids, default=0))


def _escape_characters(characters: str) -> str:
    return f"\\X4\\{characters.encode('utf-32-be').hex().upper()}\\X0\\" if characters else ""


def _repair_string(token: re.Match[bytes]) -> bytes:
    content = token[0][1:-1]
    if token[0].startswith(b"/") or _WELL_FORMED_STRING.fullmatch(content):
        return token[0]
    # One unescaped backslash shows that the writer escaped none, so `\\server\share` keeps both of its first two.
    is_unescaped = any(escape["unescaped"] for escape in _ESCAPE.finditer(content))

    def repair_escape(escape: re.Match[bytes]) -> bytes:
        if escape["utf16"] is not None:
            return _escape_characters(
                bytes.fromhex(escape["utf16"].decode()).decode("utf-16-be", "replace").replace("\0", "")
            ).encode()
        if escape["valid"] or escape["empty"]:
            return escape["valid"] or b""
        if is_unescaped and escape[0].startswith(b"\\"):
            return re.sub(rb"''?", b"''", escape[0]).replace(b"\\", b"\\\\")
        if escape[0].startswith(b"\\S\\'"):
            return b"\\X\\A7"
        return escape["ambiguous"] or b"''"

    return b"'%b'" % _ESCAPE.sub(repair_escape, content)


@cache
def _get_class_names(schema: str) -> frozenset[bytes]:
    return frozenset(entity.name().upper().encode() for entity in ifcopenshell.schema_by_name(schema).entities())


def _find_substitute_class(name: str, arguments: bytes, schema: str) -> str | None:
    """Return the class of `schema` that can stand for the class `name`, so that its elements are not missed."""
    for ancestor in _iterate_ancestors(name):
        if ancestor.upper().encode() in _get_class_names(schema):
            if not ifcopenshell.schema_by_name(schema).declaration_by_name(ancestor).is_abstract():
                return ancestor
            break
    attributes = split_attributes(arguments)
    is_element = (
        len(attributes) >= _ELEMENT_ATTRIBUTE_COUNT
        and _GLOBAL_ID.fullmatch(attributes[0])
        and attributes[_PLACEMENT_INDEX].lstrip().startswith(b"#")
        and not name.startswith("IFCREL")
    )
    return _PROXY if is_element else None


def _iterate_ancestors(name: str) -> Iterator[str]:
    """Yield the supertypes of the object or type class `name` in the newest schema that has it, nearest first."""
    for schema in reversed(_SCHEMA_SPELLINGS):
        if name.encode() in _get_class_names(schema):
            ancestors = get_class_lineage(schema, name)[1:]
            yield from ancestors if "IfcObjectDefinition" in ancestors else ()
            return
