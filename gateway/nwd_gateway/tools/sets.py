"""The `sets` toolset."""

from collections.abc import Sequence
from typing import Annotated, Any

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.documents import saved_item_edits
from nwd_gateway.features.sets import set_writer, spreadsheet, tables
from nwd_gateway.formats.tables.encoding import Encoding
from nwd_gateway.formats.tables.reader import resolve_table_path
from nwd_gateway.model.items.item_table import Columns
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access
from nwd_host.contract.saved_items import SavedKind

SetName = Annotated[str, "Path or id; a folder means all its sets"]


@tool(core=True)
def list_sets(
    session: Session, page: Page, folder: str | None = None, counts: Annotated[bool, "Run the searches too"] = False
) -> Reply:
    """Selection sets, search sets and their folders. Other tools take a set as the item id set:<path>."""
    return build_reply(tables.list_sets(session.read_model(), page, folder, counts=counts))


@tool(core=True)
def get_selection_set_items(session: Session, name: SetName, page: Page, columns: Columns = ()) -> Reply:
    """The items that a selection or search set holds now."""
    return build_reply(tables.list_set_items(session.read_model(), name, page, columns))


@tool(core=True, mixed=True)
def execute_search_set(session: Session, name: SetName, page: Page, select: bool = False) -> Reply:
    """Run a saved set and list its items; with select, also select them."""
    can_select = session.access >= Access.VIEW
    reply = build_reply(tables.list_set_items(session.read_model(), name, page, (), select=select and can_select))
    return reply if can_select else reply | {"read_only_enforced": True}


@tool(Access.WRITE, destructive=True)
def save_set(
    session: Session,
    definition: set_writer.SetDefinition,
    sets: Annotated[Sequence[dict[str, Any]], "Many at once, each {name, filters or item_ids…}"] = (),
    path: Annotated[str | None, "Or CSV/XLSX: Name, Folder, Category, Property, Operator, Value, Group"] = None,
    encoding: Encoding = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> Reply:
    """Save a live search set (filters) or a fixed selection set (item_ids) as name, written Folder/Name."""
    single_definition = definition.name or definition.filters or definition.scope or definition.item_ids
    if sum(map(bool, (single_definition or definition.topmost_only or definition.match == "any", sets, path))) != 1:
        hint = "Give name with filters or item_ids, or a list as sets, or a spreadsheet as path."
        message = (
            "Exactly one of name, sets and path is required."
            f" Received name={definition.name[:80]!r}, {len(sets)} sets and path={path!r:.200}."
        )
        raise NwdError("INVALID_ARGUMENT", message, hint)
    file = spreadsheet.read_set_spreadsheet(resolve_table_path(path), encoding) if path else None
    definitions = file.definitions if file else set_writer.parse_definitions(sets) or [definition]
    result = set_writer.save_sets(session.read_model(), definitions, overwrite=overwrite, dry_run=dry_run)
    return build_reply(result, file.summary if file else None)


@tool(Access.WRITE, destructive=True, idempotent=False)
def edit_saved_item(
    session: Session,
    name: Annotated[str, "Path or id"],
    kind: SavedKind | None = None,
    new_name: str | None = None,
    folder: Annotated[str | None, "Move here; / is the top"] = None,
    delete: bool = False,
) -> Reply:
    """Rename, move or delete a set, viewpoint or clash test, or a folder of them with all it holds."""
    if delete == (new_name is not None or folder is not None):
        message = (
            "Exactly one action is required: delete, or new_name and/or folder."
            f" Received delete={delete}, new_name={new_name!r:.80} and folder={folder!r:.80}."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Give new_name, folder or both, or delete=true.")
    model = session.read_model()
    tree, entry = saved_item_edits.find_saved_entry(model, name, kind)
    return build_reply(
        saved_item_edits.delete_entry(model, tree, entry)
        if delete
        else saved_item_edits.rename_or_move_entry(model, tree, entry, new_name, folder)
    )
