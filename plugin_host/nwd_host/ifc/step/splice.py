"""Writing edits into the text that a model was read from. Every byte outside an edited attribute is kept."""

from collections.abc import Iterator

import ifcopenshell

from nwd_host.ifc.changes import Change, EntitySnapshot, get_entity_or_none
from nwd_host.ifc.step.scanner import (
    Replacement,
    Statement,
    apply_replacements,
    find_references,
    get_line_number,
    scan_statements,
    split_attributes,
)

_HEADER_IDS = {b"FILE_DESCRIPTION": -1, b"FILE_NAME": -2}


def splice_change(text: bytes, file: ifcopenshell.file, change: Change) -> bytes:
    """Return `text`, whose entities are those of `change.before`, with the edited entities of `file` written in."""
    if not change.before:
        return text
    newline = b"\r\n" if b"\r\n" in text[:65536] else b"\n"
    replacements, data_end = [], len(text)
    for statement in scan_statements(text):
        entity_id = _get_statement_id(statement)
        is_section_end = entity_id is None and (statement["keyword"] or b"").upper() == b"ENDSEC"
        data_end = statement.start("statement") if is_section_end else statement.end()
        if entity_id is None or (before := change.before.get(entity_id)) is None:
            continue
        start, end = statement.span("statement")
        if (after := change.after[entity_id]) is None:
            replacements.append(Replacement(start, end + len(newline) * text.startswith(newline, end), b""))
        elif before[0] != after[0]:
            replacements.append(Replacement(start, end, _format_entity(file, entity_id) + b";"))
        else:
            replacements.append(
                Replacement(*statement.span("arguments"), _merge_attributes(statement, file, entity_id, change))
            )
    created = sorted(entity_id for entity_id, before in change.before.items() if before is None)
    appended = b"".join(_format_entity(file, entity_id) + b";" + newline for entity_id in created)
    return apply_replacements(text, [*replacements, Replacement(data_end, data_end, appended)])


def find_losses(text: bytes, file: ifcopenshell.file, change: Change) -> Iterator[str]:
    """Yield a description of each unparsed entity of `text` that splicing `change` from `file` would damage."""
    deleted = {entity_id for entity_id, after in change.after.items() if after is None}
    unread: dict[int, Statement] = {}
    edited: dict[int, Statement] = {}

    def locate(statement: Statement) -> str:
        return f"#{statement['id'].decode()} at line {get_line_number(text, statement.start('statement'))}"

    for statement in scan_statements(text):
        if statement["id"] is None:
            continue
        if (entity_id := int(statement["id"])) in edited:
            yield f"{locate(statement)} has the same id as another entity, and an edit would overwrite both"
        elif entity_id in change.before:
            edited[entity_id] = statement
        elif get_entity_or_none(file, entity_id) is None:
            unread[entity_id] = statement
    for statement in unread.values():
        for reference in deleted.intersection(find_references(statement["arguments"] or b"")):
            yield f"{locate(statement)} is outside the schema, and would lose the deleted entity #{reference}"
    for entity_id in deleted & edited.keys():
        if edited[entity_id]["keyword"].upper().startswith(b"IFCREL"):
            for reference in unread.keys() & find_references(edited[entity_id]["arguments"]):
                yield f"{locate(unread[reference])} is outside the schema, and would lose relationship #{entity_id}"


def _get_statement_id(statement: Statement) -> int | None:
    return int(statement["id"]) if statement["id"] else _HEADER_IDS.get((statement["keyword"] or b"").upper())


def _format_entity(file: ifcopenshell.file, entity_id: int) -> bytes:
    text: str = get_entity_or_none(file, entity_id).to_string(True)
    return text.encode()


def _merge_attributes(statement: Statement, file: ifcopenshell.file, entity_id: int, change: Change) -> bytes:
    before, after = (snapshots[entity_id] or [] for snapshots in change)
    formatted = _format_entity(file, entity_id)
    attributes = split_attributes(statement["arguments"])
    new_attributes = split_attributes(formatted[formatted.index(b"(") :])
    for index, (old_value, new_value) in enumerate(zip(before[1:], after[1:], strict=True)):
        if old_value != new_value:
            attributes += new_attributes[len(attributes) : index + 1]
            old_text = attributes[index]
            indentation = old_text.removesuffix(old_text.lstrip())
            attributes[index] = indentation + _keep_unread_members(old_text, old_value, new_attributes[index])
    return b"(%b)" % b",".join(attributes)


def _keep_unread_members(old_text: bytes, old_value: EntitySnapshot, new_text: bytes) -> bytes:
    """Restore the list's references to unparsed entities: the parser dropped them, so no edit removed them."""
    if not isinstance(old_value, list) or not all(isinstance(member, dict) for member in old_value):
        return new_text
    parsed_ids = {member.get("id") for member in old_value}
    unread = [b"#%d" % reference for reference in find_references(old_text) if reference not in parsed_ids]
    members = new_text.strip(b"$()")
    return b"(%b)" % b",".join(filter(None, (members, *unread))) if unread else new_text
