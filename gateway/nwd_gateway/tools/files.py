"""The `files` toolset."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.documents import model_updates, recent_files, save, undo_history
from nwd_gateway.features.export import model_export
from nwd_gateway.session import document_opener
from nwd_gateway.session.documents import describe_document
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import Overwrite, resolve_input_file, resolve_output_file
from nwd_host.contract.document import OpenFile
from nwd_host.contract.primitive import Access
from nwd_host.contract.views import Pixels

DiscardChanges = Annotated[bool, "Drop unsaved changes"]


@tool(core=True)
def list_recent_files(
    session: Session, page: Page, year: Annotated[int | None, "Of Navisworks; the target's if left out"] = None
) -> Reply:
    """Recently opened files, after any unsaved work that can be recovered. Needs no target."""
    return build_reply(recent_files.list_recent_documents(recent_files.resolve_year(session.targets, year), page))


@tool(Access.WRITE, core=True, destructive=True)
def open_file(
    session: Session,
    path: str,
    discard_changes: DiscardChanges = False,
    new_target: Annotated[bool, "In a new IFC host, beside the current target"] = False,
) -> Reply:
    """Open a file in place of the current document. .ifc, .ifczip and .nwdproj need no Navisworks.
    To federate use nwd_import_model."""
    request = OpenFile(path=str(resolve_input_file(path)), discard_changes=discard_changes)
    return build_reply(
        describe_document(*document_opener.open_document(session.targets, request, new_target=new_target))
    )


@tool(Access.WRITE, core=True, destructive=False, idempotent=False)
def import_model(
    session: Session,
    path: str,
    mode: Annotated[Literal["append", "merge"], "merge skips what is already there"] = "append",
) -> Reply:
    """Add a model file to the open document. Earlier ids and handles become stale."""
    return build_reply(model_updates.add_model(session, path, mode))


@tool(Access.WRITE, destructive=True)
def save_file(
    session: Session,
    path: Annotated[str | None, "Its own file if left out"] = None,
    overwrite: Overwrite = False,
    model: Annotated[str | None, "The IFC file to write"] = None,
) -> Reply:
    """Save as .nwf or .nwd (Navisworks) or .nwdproj (IFC host). IFC edits are saved apart, as .ifc or .ifczip."""
    return build_reply(
        save.save_document(session.get_target(), session.read_model().document, path, model, overwrite=overwrite)
    )


@tool(Access.WRITE, destructive=True)
def close_file(
    session: Session,
    discard_changes: DiscardChanges = False,
    template: Annotated[str | None, "Start a new IFC model: IFC4, IFC4X3, IFC2X3 or an IFC file to copy"] = None,
) -> Reply:
    """Close the document."""
    return build_reply(
        describe_document(*document_opener.close_document(session.targets, template, discard_changes=discard_changes))
    )


@tool(Access.WRITE, destructive=True, idempotent=False)
def update_models(
    session: Session,
    action: model_updates.UpdateAction = "refresh",
    model: Annotated[str | None, "File name"] = None,
    path: Annotated[str | None, "The replacement"] = None,
    discard_changes: DiscardChanges = False,
) -> Reply:
    """Reload files that changed on disk, remove a model, or replace it with another file; sets and clash tests
    follow. In Navisworks, save before a removal or replacement. Reports a model that moved as a whole;
    accept_position accepts that."""
    return build_reply(
        model_updates.update_document_models(session, action, model, path, discard_changes=discard_changes)
    )


@tool(Access.WRITE, destructive=True, idempotent=False)
def undo(
    session: Session,
    steps: Annotated[int, Field(ge=1)] = 1,
    redo: bool = False,
    include_user_edits: bool = False,
) -> Reply:
    """Undo or redo steps and name them. Stops at the user's own edit unless include_user_edits."""
    return build_reply(
        undo_history.step_history(session.get_target(), steps, redo=redo, include_user_edits=include_user_edits)
    )


@tool(Access.WRITE, destructive=True)
def export_model(
    session: Session,
    path: str,
    item_ids: Annotated[Sequence[str], "All that is visible if left out"] = (),
    width: Pixels = 1920,
    height: Pixels = 1080,
    overwrite: Overwrite = False,
) -> Reply:
    """Write items as .glb, .obj, .stl or .fbx (Navisworks only), or the current view as .png."""
    file = resolve_output_file(path, model_export.MODEL_EXPORT_EXTENSIONS, overwrite=overwrite)
    return build_reply(model_export.export_model_file(session.read_model(), file, item_ids, (width, height)))
