"""The IFC host's document: its models, its stored sections and its undo history."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.contract.document import DocumentInfo, RevisionClock
from nwd_host.contract.keys import Key, encode_key_step
from nwd_host.ifc.model import IfcModel, place_models
from nwd_host.ifc.project_file import ProjectFile
from nwd_host.ifc.recovery import RecoveryJournal
from nwd_host.ifc.state import DocumentState, Section, Sections, StoredSection
from nwd_host.ifc.tree import Entity

__all__ = ["IfcDocument", "Item", "ItemRef", "Section"]

UNDO_LIMIT = 200


class ItemRef(NamedTuple):
    """A persistent reference to an item, which stays valid after a save, a refresh or a replaced file."""

    model: str
    global_id: str
    """Empty for the file's root."""
    fingerprint: int = 0
    """Distinguishes the items that share `global_id`; see `ItemFingerprints`."""


class Item(NamedTuple):
    model: IfcModel
    position: int

    @property
    def entity(self) -> Entity:
        return self.model.tree.entities[self.position]


class UndoStep(NamedTuple):
    label: str
    target_state: DocumentState


class ProjectContent(NamedTuple):
    """What a project file stores."""

    model_paths: list[tuple[str, Path]]
    """Each model's id and path, in order."""
    sections: Sections


class IfcDocument:
    """The open federation. All edits are made inside `open_transaction`."""

    def __init__(
        self,
        clock: RevisionClock,
        models: tuple[IfcModel, ...] = (),
        sections: Sections | None = None,
        project: ProjectFile | None = None,
    ) -> None:
        self.clock = clock
        self.project = project
        self.state = DocumentState.from_models(models, sections or {})
        self.undo_steps: deque[UndoStep] = deque(maxlen=UNDO_LIMIT)
        self.redo_steps: deque[UndoStep] = deque()
        self.saved_content: ProjectContent | None = self.project_content
        """The value of `project_content` when the document was last opened or saved."""
        self.notes: list[str] = []
        self._journal = RecoveryJournal()
        self._transaction_depth = 0
        self._view_state = Caches()
        place_models(self.models)
        clock.advance(tree=True)

    @property
    def path(self) -> Path | None:
        return self.project.path if self.project else None

    @property
    def models(self) -> tuple[IfcModel, ...]:
        return self.state.models

    @property
    def title(self) -> str | None:
        if self.path:
            return self.path.name
        if self.models:
            return self.models[0].path.name
        return "Untitled" if self.state.sections or self.undo_steps or self.redo_steps else None

    @property
    def project_content(self) -> ProjectContent:
        return ProjectContent([(model.id, model.path) for model in self.models], self.state.sections)

    @property
    def is_project_modified(self) -> bool:
        current, saved = self.project_content, self.saved_content
        return saved is None or current.model_paths != saved.model_paths or current.sections is not saved.sections

    @property
    def is_modified(self) -> bool:
        return self.is_project_modified or any(model.is_edited for model in self.models)

    def get_section[S: Section](self, section_class: type[S]) -> S:
        """Return the document's section of `section_class`, or an empty one."""
        section = self.state.sections.get(section_class.section_name)
        if isinstance(section, StoredSection):
            return section.parse_as(section_class)
        return section if isinstance(section, section_class) else section_class()

    def put_section(self, section: Section) -> None:
        """Store `section` in place of the one of its class. Call this only inside a transaction."""
        self._set_state(self.state._replace(sections=self.state.sections | {section.section_name: section}))

    def set_models(self, models: tuple[IfcModel, ...]) -> None:
        """Replace the document's models with `models`. Call this only inside a transaction."""
        self._set_state(DocumentState.from_models(models, self.state.sections))

    def commit_edits(self) -> None:
        """Update trees, properties and revisions for the edits made so far, as the end of a transaction does."""
        self.set_models(self.models)

    def get_view_state[T](self, state_class: type[T]) -> T:
        """Return the mutable instance of `state_class`, such as the selection, which is neither saved nor undone."""
        return self._view_state.get(state_class)

    @contextmanager
    def open_transaction(self, label: str) -> Iterator[None]:
        """Record the block's edits as one undo step named `label`, and revert them if it raises.

        That covers `put_section`, `set_models` and any edit to a model's `file`. A nested transaction joins the outer
        step.
        """
        self.commit_edits()
        before, is_outermost = self.state, not self._transaction_depth
        self._transaction_depth += 1
        try:
            yield
            self.commit_edits()
            if is_outermost and self.state is not before:
                self.update_recovery_file()
                self.undo_steps.append(UndoStep(label, before))
                self.redo_steps.clear()
        except BaseException:
            self._restore_state(before)
            raise
        finally:
            self._transaction_depth -= 1

    def step_history(self, *, redo: bool) -> None:
        """Undo the last step, or with `redo` repeat the last undone one."""
        source, opposite = (self.redo_steps, self.undo_steps) if redo else (self.undo_steps, self.redo_steps)
        previous_state = self.state
        try:
            self._restore_state(source[-1].target_state)
            self.update_recovery_file()
        except BaseException:
            self._restore_state(previous_state)
            raise
        opposite.append(UndoStep(source.pop().label, previous_state))

    def update_recovery_file(self) -> None:
        """Write the unsaved state to the recovery file, or delete that file if everything is saved."""
        if self.is_modified:
            self._journal.write_state(self.title or "Untitled", self.project, self.state)
        else:
            self._journal.remove_files()

    def mark_saved(self) -> None:
        """Rewrite or delete the recovery file after a save."""
        self._journal.schedule_rewrite()
        # The save has succeeded, and the old recovery file still holds every unsaved edit.
        with suppress(NwdError):
            self.update_recovery_file()

    def close(self) -> None:
        """Release the project's lock, and discard unsaved work."""
        self._journal.remove_files()
        if self.project:
            self.project.release_lock()

    def _restore_state(self, state: DocumentState) -> None:
        for model, version in zip(state.models, state.versions, strict=True):
            model.restore_version(version)
        self._set_state(state)

    def _set_state(self, state: DocumentState) -> None:
        old, new = self.state.sections, state.sections
        if old is new and self.state.models == state.models and self.state.versions == state.versions:
            return
        changed = [section for name, section in (old | new).items() if old.get(name) is not new.get(name)]
        tree_changed = state.tree_signature != self.state.tree_signature
        self.clock.advance(
            tree=tree_changed,
            properties=state.versions != self.state.versions,
            saved_items=any(section.advances_revision for section in changed),
        )
        self.state = state
        if tree_changed:
            place_models(self.models)

    def get_item(self, key: Key) -> Item:
        """Return the item with `key`. Raise NOT_FOUND if there is none."""
        for model_index, model in enumerate(self.models):
            root = encode_key_step(model_index)
            if key.startswith(root) and (position := model.tree.by_path.get(key[len(root) :])) is not None:
                return Item(model, position)
        raise NwdError("NOT_FOUND", f"No item has that id (key {key[:80]!r}).", "Take ids from nwd_find_items.")

    def get_key(self, item: Item) -> Key:
        """Return the key of `item` in the current tree."""
        return encode_key_step(self.models.index(item.model)) + item.model.tree.paths[item.position]

    def get_ref(self, item: Item) -> ItemRef:
        """Return a persistent reference to `item`."""
        model, position = item
        return ItemRef(model.id, model.tree.get_global_id(position), model.fingerprints.get_fingerprint(position))

    def find_item(self, ref: ItemRef) -> Item | None:
        """Return the item of `ref`; None if it or its file is missing, or if its shared GlobalId is ambiguous."""
        for model in self.models:
            if model.id == ref.model:
                position = model.fingerprints.find_position(ref.global_id, ref.fingerprint)
                return None if position is None else Item(model, position)
        return None

    def keys_to_refs(self, keys: Iterable[Key]) -> list[ItemRef]:
        """Return a persistent reference for each of `keys`."""
        return [self.get_ref(self.get_item(key)) for key in keys]

    def refs_to_keys(self, refs: Iterable[ItemRef]) -> list[Key]:
        """Return the keys of those `refs` whose items exist."""
        return [self.get_key(item) for item in map(self.find_item, refs) if item]

    def get_info(self) -> DocumentInfo:
        """Return the contract's description of the document."""
        single_path = self.models[0].path if len(self.models) == 1 and self.models[0].path.is_absolute() else None
        notes = self.notes + [model.load_error for model in self.models if model.load_error]
        notes += [note for model in self.models for note in model.notes]
        if self.project and self.project.is_locked_elsewhere:
            notes.append(f"Another host had {self.title} open for writing; while it has, save under another name.")
        return DocumentInfo(
            title=self.title or "",
            path=str(path) if (path := self.path or single_path) else None,
            units="metre",
            unsaved_changes=self.is_modified,
            models=[model.info for model in self.models],
            revisions=self.clock.current,
            notes=notes,
        )
