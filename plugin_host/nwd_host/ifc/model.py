"""One IFC file of the federation."""

import secrets
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import ifcopenshell.util.unit
import numpy as np

from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import FileStamp, read_file_stamp
from nwd_host.contract.document import ModelInfo
from nwd_host.ifc.changes import Change, ChangeRecorder, Snapshots, build_net_change, read_snapshots
from nwd_host.ifc.georeference import NO_GEOREFERENCE, Georeference, compute_world_transforms, read_georeference
from nwd_host.ifc.item_fingerprints import ItemFingerprints
from nwd_host.ifc.placement import Matrix
from nwd_host.ifc.properties import ModelProperties
from nwd_host.ifc.source_file import SCHEMA_ERRORS, SourceFile, SourceText, build_schema_error, read_ifc, write_archive
from nwd_host.ifc.step.scanner import StepSyntaxError
from nwd_host.ifc.step.splice import find_losses, splice_change
from nwd_host.ifc.tree import ModelTree
from nwd_host.ifc.units import ModelUnits
from nwd_host.ifc.versions import Version, hash_edit


class _Provenance(NamedTuple):
    application: str | None
    length_unit: str


_UNREADABLE = _Provenance(None, "unreadable")


class IfcModel:
    """One IFC file and its versions. Inside a transaction of the document, any edit to `file` is recorded."""

    def __init__(self, path: Path, model_id: str | None = None, source: SourceFile | None = None) -> None:
        self.id = model_id or secrets.token_hex(4)
        """The id in item references. A refresh or a replacement of the file preserves it."""
        self.path = path
        self.stamp: FileStamp | None = read_file_stamp(path)
        """The stamp of the file on disk when it was last read or written."""
        self.file, content_hash, text = source or read_ifc(path)
        if text is None:
            serialized = self.file.to_string().encode()
            text = SourceText(serialized, serialized)
        self._source = text
        self.version = self._source_version = Version(content_hash, content_hash)
        self.saved_version: Version | None = self.version
        self.load_error: str | None = None
        """Why the file could not be read, if this model is a placeholder."""
        self.written_stamps: dict[Path, FileStamp | None] = {}
        """The files that this model was saved as. Overwriting one of them again needs no backup."""
        self.to_world: Matrix | None = None
        """From the file's coordinates to the federation's, in metres; None where its map conversion is not used."""
        self.caches = Caches()
        """Kept across edits, so each cache validates its entries. Those of `tree` and `version` need not."""
        if source is None and self._provenance is _UNREADABLE:
            raise build_schema_error(path.name, "its header or its units")

        weak_self = weakref.proxy(self)
        # A deleted entity's wrapper points at freed memory, so every derived object that holds one is dropped.
        self._recorder = ChangeRecorder(self.file, lambda: weak_self.invalidate_derived())
        weakref.finalize(self, self._recorder.detach).atexit = False

    @classmethod
    def create_placeholder(cls, path: Path, model_id: str, load_error: str) -> IfcModel:
        """Return an empty model for the unreadable `path`, which preserves the references to `model_id`."""
        model = cls(path, model_id, SourceFile(ifcopenshell.file(), "0" * 64))
        model.load_error = load_error
        return model

    @property
    def content_hash(self) -> str:
        """The hash of the IFC text and of every edit since it was read."""
        return self.version.content_hash

    @property
    def geometry_hash(self) -> str:
        """The cache key of the meshes. Property edits do not change it."""
        return self.version.geometry_hash

    @property
    def is_edited(self) -> bool:
        return self.version is not self.saved_version

    @property
    def changed_on_disk(self) -> bool:
        return read_file_stamp(self.path) != self.stamp

    def check_editable(self) -> None:
        """Raise NOT_FOUND if this model is a placeholder."""
        if self.load_error:
            raise NwdError("NOT_FOUND", f"{self.path.name} is not loaded.", "Replace it with nwd_update_models.")

    def commit_edits(self) -> Version:
        """Create a version from the uncommitted edits, if any, and return the current version."""
        if change := self._recorder.take_change():
            self._set_version(self.version.create_child(change, self.file.schema_identifier))
        return self.version

    def restore_version(self, version: Version) -> None:
        """Make the file's entities those of `version`."""
        if self.commit_edits() is not version:
            self._recorder.apply_snapshots(self.version.compute_patch(version))
            self._set_version(version)

    def discard_edits(self) -> None:
        """Revert the uncommitted edits."""
        self.restore_version(self.version)

    def replay_edits(self, snapshots: Snapshots) -> None:
        """Apply the recovered `snapshots`. Call this before any other use of the model."""
        before = read_snapshots(self.file, snapshots)
        self._recorder.apply_snapshots(snapshots)
        content_hash = hash_edit(self.content_hash, snapshots)
        change = Change(before, read_snapshots(self.file, snapshots))
        self.version = Version(content_hash, content_hash, self.version, change, self.version.depth + 1)
        self.saved_version = None

    @property
    def notes(self) -> list[str]:
        """Notes for the user on what was read differently from how the file states it."""
        return [f"In {self.path.name}, {note}. A save keeps the original text." for note in self._source.notes]

    def get_step_text(self) -> bytes:
        """Return the model as well-formed ASCII STEP text, with its edits and its entity ids, for another parser."""
        return self._splice_edits(self._source.repaired)

    def write_file(self, path: Path, member_name: str) -> None:
        """Write an .ifc or .ifczip file, by the suffix of `path`. `member_name` names the text in a new archive."""
        text = self._splice_edits(self._source.original)
        if path.suffix.lower() == ".ifczip":
            write_archive(path, text, member_name, self._source.archive)
        else:
            path.write_bytes(text)

    def check_lossless_save(self) -> None:
        """Raise NwdError if the edits would damage an entity of the file that could not be read."""
        if not self._source.notes:
            return
        if loss := next(find_losses(self._source.original, self.file, self._get_edits()), None):
            message = f"{self.path.name} was not saved: {loss}."
            raise NwdError("INVALID_FILE", message, "Undo that edit, or correct that line and open the file again.")

    def _get_edits(self) -> Change:
        """Return the net change from the text that was read to `version`."""
        source, current = self._source_version, self.version
        return build_net_change(current.compute_patch(source), source.compute_patch(current))

    def _splice_edits(self, text: bytes) -> bytes:
        try:
            return splice_change(text, self.file, self._get_edits())
        except StepSyntaxError as error:
            message = f"The edits cannot be written into {self.path.name}, which is malformed at {error}."
            raise NwdError("INVALID_FILE", message, "Correct that line, and open the file again.") from None

    def _set_version(self, version: Version) -> None:
        if version.geometry_hash != self.geometry_hash:
            self.invalidate_derived()
        # IFC2X3 keeps its map conversion in a property set.
        for attribute in ("properties", "georeference"):
            self.__dict__.pop(attribute, None)
        self.version = version

    @cached_property
    def tree(self) -> ModelTree:
        try:
            return ModelTree(self.file)
        except SCHEMA_ERRORS:
            raise build_schema_error(self.path.name, "its spatial structure") from None

    @cached_property
    def fingerprints(self) -> ItemFingerprints:
        return ItemFingerprints(self.file, self.tree)

    @cached_property
    def units(self) -> ModelUnits:
        try:
            return ModelUnits(self.file)
        except SCHEMA_ERRORS:
            raise build_schema_error(self.path.name, "its project or its units") from None

    @cached_property
    def properties(self) -> ModelProperties:
        elevation_offset = 0.0 if self.to_world is None else float(self.to_world[2, 3])
        return ModelProperties(self.file, self.path.name, self.tree, self.units, elevation_offset)

    @cached_property
    def georeference(self) -> Georeference:
        try:
            return NO_GEOREFERENCE if self.load_error else read_georeference(self.file, self.units.meters_per_unit)
        except (NwdError, *SCHEMA_ERRORS):  # describing a document must never fail
            return NO_GEOREFERENCE

    def invalidate_derived(self) -> None:
        """Drop everything that was computed from the file's entities, including `tree` and its caches."""
        for attribute in ("tree", "fingerprints", "units", "properties", "georeference", "_provenance"):
            self.__dict__.pop(attribute, None)

    @property
    def info(self) -> ModelInfo:

        system = self.georeference.reference_system
        return ModelInfo(
            name=self.path.name,
            path=str(self.path),
            ifc_schema=None if self.load_error else self.file.schema_identifier,
            application=None if self.load_error else self._provenance.application,
            units=self._provenance.length_unit,
            missing=self.load_error is not None,
            edited=self.is_edited,
            reference_system=system and system.model_copy(update={"applied": self.to_world is not None}),
            context_offset=self.georeference.context_offset,
        )

    @cached_property
    def _provenance(self) -> _Provenance:
        """Never raises: a document that cannot be described could be neither closed nor undone."""
        applications = (entity.ApplicationFullName for entity in self.file.by_type("IfcApplication"))
        has_project = bool(self.file.by_type("IfcProject"))
        try:
            length_unit = has_project and ifcopenshell.util.unit.get_project_unit(self.file, "LENGTHUNIT")
            application = next(applications, None) or self.file.header.file_name.originating_system
            unit_name = ifcopenshell.util.unit.get_full_unit_name(length_unit).lower() if length_unit else "metre"
        except SCHEMA_ERRORS:
            return _UNREADABLE
        return _Provenance(str(application) if application else None, unit_name)


def place_models(models: Sequence[IfcModel]) -> None:
    """Set each model's `to_world` from the map conversions of `models`, and drop what was derived from the old one."""
    for model, matrix in zip(models, compute_world_transforms([model.georeference for model in models]), strict=True):
        old, new = (np.eye(4) if transform is None else transform for transform in (model.to_world, matrix))
        model.to_world = matrix
        if not np.array_equal(old, new):
            model.invalidate_derived()
