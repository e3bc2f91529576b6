"""The open document: its description, revisions, files and undo history."""

import secrets
from typing import Any, Literal

from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Message, Point, Read, View, Write

UNDO_PREFIX = "nwd-mcp: "
"""The prefix of the label of every undo step that an agent creates, to distinguish it from the user's."""

_REVISION_LETTERS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Revisions(Message):
    """Counters that every change advances, whoever makes it, except to selection, visibility, color and view."""

    tree: str
    geometry: int
    """Item positions and shapes. Some properties derive from them, so `properties` advances with it."""
    properties: int
    saved_items: int


class RevisionClock:
    """A host's revisions. The tree revision starts at a random value, so one host's ids are stale on another."""

    def __init__(self) -> None:
        self._tree = secrets.randbelow(36**4)
        self.current = Revisions(tree="", geometry=0, properties=0, saved_items=0)
        self.advance(tree=True)

    def advance(
        self, *, tree: bool = False, geometry: bool = False, properties: bool = False, saved_items: bool = False
    ) -> None:
        """Advance the flagged revisions. `tree` implies all of them, and `geometry` implies `properties`."""
        self._tree += tree
        self.current = Revisions(
            tree="".join(_REVISION_LETTERS[self._tree // 36**digit_index % 36] for digit_index in range(4)),
            geometry=self.current.geometry + (geometry or tree),
            properties=self.current.properties + (properties or geometry or tree),
            saved_items=self.current.saved_items + (saved_items or tree),
        )


class ReferenceSystem(Message):
    """The map coordinates of a file's origin, in meters."""

    name: str | None = None
    easting: float
    northing: float
    height: float
    rotation: float
    """The angle of the file's x axis, in degrees counterclockwise from grid east."""
    scale: float = 1.0
    """The map grid's scale factor, without any ratio of units."""
    applied: bool = True
    """False if the model is not positioned by it: it names another system, or is an exporter's zero default."""


class ContextOffset(Message):
    """An IFC file's WorldCoordinateSystem. Applications disagree on its meaning, so it is never applied."""

    origin: Point
    rotation: float
    """In degrees, counterclockwise about z."""


class ModelInfo(Message):
    """One file of the federation. The key of its root encodes its index in `DocumentInfo.models`."""

    name: str
    path: str
    source_path: str | None = None
    """The file that it was converted from, if the host knows it: the .rvt of an .nwc."""
    ifc_schema: str | None = None
    application: str | None = None
    units: str
    """The file's own length unit, such as "millimetre" or "foot"."""
    missing: bool = False
    """The document refers to this file, but it could not be loaded."""
    edited: bool = False
    """The IFC host holds edits that this file does not have yet."""
    reference_system: ReferenceSystem | None = None
    context_offset: ContextOffset | None = None


class DocumentInfo(Message):
    title: str
    path: str | None
    units: str
    unsaved_changes: bool
    models: list[ModelInfo]
    """Empty when nothing is open."""
    revisions: Revisions
    notes: list[str] = []  # noqa: RUF012 - pydantic copies defaults
    """Messages for the user, such as the reason why a file is missing."""
    may_have_changed: bool = False
    """Properties or geometry may have changed without advancing a revision, so cached values are invalid."""


class ReadDocument(Read[DocumentInfo]):
    needs_document = False


class CountSelection(Read[int]):
    pass


class OpenFile(Write[DocumentInfo]):
    """Replace the document. A failure leaves the old one open; opening the open file changes nothing."""

    needs_document = False
    path: str
    append: tuple[str, ...] = ()
    """Further files to federate with it."""
    discard_changes: bool = False
    read_only: bool = False
    """The document will never be saved, so the project's lock is not acquired."""
    list_as_recent: bool = True


class ImportModel(Write[DocumentInfo]):
    """Add a file to the document, or start a document with it. `merge` skips content that is already loaded."""

    needs_document = False
    path: str
    mode: Literal["append", "merge"] = "append"


class SaveOutcome(Message):
    document: DocumentInfo
    backup: str | None = None


class SaveFile(Write[SaveOutcome]):
    """Write the document in the format of the extension of `path`. The gateway has already validated the path."""

    path: str
    model: int | None = None
    """For an IFC path, the index of the model to write."""
    overwrite: bool = False
    """Write even if another process has modified the file since the host read it."""


class CloseFile(Write[DocumentInfo]):
    needs_document = False
    discard_changes: bool = False


class StartDocument(Write[DocumentInfo]):
    """Replace the document with a new IFC model that has no file yet."""

    needs_document = False
    template: str
    """A schema, for an empty building, or the path of an IFC file to copy."""
    discard_changes: bool = False


class ShowWindow(View[bool]):
    """Show or hide the host's main window. Returns whether it is visible afterwards."""

    needs_document = False
    visible: bool


class UpdateModels(Write[DocumentInfo]):
    """Reload the files that have changed on disk, remove models, or replace a model with another file.

    Navisworks refreshes all models or none, and cannot replace one.
    """

    label: str
    action: Literal["refresh", "remove", "replace"]
    models: list[int]
    path: str | None = None
    discard_changes: bool = False
    was_saved: bool = False
    """The document had no unsaved changes before this step. Navisworks can undo a removal only by reopening it."""


class History(Message):
    """The labels of the next undo step and the next redo step."""

    undo: str | None
    redo: str | None


class ReadHistory(Read[History]):
    needs_document = False


class StepHistory(Write[History]):
    """Undo or redo one step. Fails with DOCUMENT_CHANGED unless that step has `label`."""

    needs_document = False
    label: str
    redo: bool = False

    def check_against(self, history: History) -> None:
        """Raise DOCUMENT_CHANGED unless the next step in `history` has this request's label."""
        if self.label != (history.redo if self.redo else history.undo):
            message = f"The document was changed concurrently, so the step {self.label[:80]!r} is no longer next."
            raise NwdError("DOCUMENT_CHANGED", message, "Look at the document again, then repeat the call.")


def check_no_unsaved_changes(document: DocumentInfo, *, discard_changes: bool) -> None:
    """Raise UNSAVED_CHANGES if `document` has unsaved changes, unless `discard_changes` is set."""
    if document.unsaved_changes and not discard_changes:
        hint = "Save them with nwd_save_file, or pass discard_changes=true."
        raise NwdError("UNSAVED_CHANGES", f"{document.title} has unsaved changes.", hint)


class Call(Message):
    """A serialized primitive: its class name and its fields."""

    op: str
    args: dict[str, Any]


class EditOutcome(Message):
    results: list[Any]
    undoable: bool


class ApplyEdits(Write[EditOutcome]):
    """Validate every edit, then apply them all in one turn of the host's thread, as one undo step."""

    label: str
    edits: list[Call]
