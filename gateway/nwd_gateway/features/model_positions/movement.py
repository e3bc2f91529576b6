"""Detection of models that have moved or rotated as a whole since they were last loaded.

Each federation has a landmark file in the cache directory, so a move between two processes is detected too.
"""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from nwd_gateway.core.results import Result
from nwd_gateway.features.model_positions.landmarks import Landmark, ModelLandmarks
from nwd_gateway.model.index.model import Model
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.file_stamp import read_file_stamp
from nwd_host.common.settings import ensure_data_directory
from nwd_host.contract.loaded_files import ReadLoadedFiles
from nwd_host.geometry.rigid_motion import RigidMotion

MOVED_ADVICE = (
    "Have it exported in the agreed coordinates: its clash results mean nothing until then."
    " If the move is intended, call nwd_update_models(action=accept_position) for it."
)


class ModelMotions(NamedTuple):
    """Rigid motions by index in `Model.list_models`."""

    since_load: dict[int, RigidMotion]
    """Relative to the last recorded revision."""
    unaccepted: dict[int, RigidMotion]
    """Relative to the last accepted position."""


class MovedModel(Result):
    """One model's translation in metres and rotation in degrees."""

    model: str
    translation: tuple[float, ...]
    rotation: float


class MovedModels(Result):
    """The models that have moved, with advice for the user."""

    moved_models: list[MovedModel]
    moved_models_note: str


class _ModelRecord(BaseModel):
    load_token: str
    """Differs for each revision of the file, and for each world coordinate system that it is placed in."""
    latest: list[Landmark]
    accepted: list[Landmark] = []
    """The landmarks from before a move, until the move is reverted or accepted."""


class _FederationRecord(BaseModel):
    version: Literal[1] = 1
    models: dict[str, dict[str, _ModelRecord]] = {}
    """By path, then by name inside an NWD or by the empty string."""


class PositionTracker:
    """Compares the models of one open document with their recorded landmarks."""

    def __init__(self, model: Model) -> None:
        self._record = _FederationRecord()
        with suppress(OSError, ValidationError):
            self._record = _FederationRecord.model_validate_json(_get_record_path(model).read_bytes())

    def track_models(self, model: Model, document_indexes: Collection[int], *, accept: bool = False) -> ModelMotions:
        """Record the models at `document_indexes` and return their motions.

        With `accept`, their current positions become the expected ones.
        """
        tokens = _get_load_tokens(model)
        motions = ModelMotions({}, {})
        visited = set()
        for model_index, file in enumerate(model.list_models()):
            info, inner_name = model.document.models[file.document_index], file.name if file.is_nested else ""
            # A second copy of a file is another finding, and may have been placed elsewhere on purpose.
            is_copy = (info.path, inner_name) in visited
            visited.add((info.path, inner_name))
            if is_copy or info.missing or file.document_index not in document_indexes:
                continue
            landmarks, records = ModelLandmarks(model, model_index), self._record.models.setdefault(info.path, {})
            record = _ModelRecord(load_token=tokens[file.document_index], latest=landmarks.sample)
            if (previous := records.get(inner_name)) and not accept:
                expected = previous.accepted
                # Within one load, only a deliberate transform or edit moves a model.
                if previous.load_token != record.load_token and (motion := landmarks.measure_motion(previous.latest)):
                    motions.since_load[model_index] = motion
                    expected = expected or previous.latest
                if motion := landmarks.measure_motion(expected):
                    motions.unaccepted[model_index] = motion
                    record.accepted = expected
            records[inner_name] = record
        # An unwritable cache must not fail the call.
        with suppress(OSError), replace_atomically(_get_record_path(model)) as temporary_path:
            temporary_path.write_text(self._record.model_dump_json(), encoding="utf-8")
        return motions

    def rename_models(self, new_paths: Mapping[str, str]) -> None:
        """Move the record of each key of `new_paths` to its value, the path of the replacement file."""
        for old_path, new_path in new_paths.items():
            if record := self._record.models.pop(old_path, None):
                self._record.models[new_path] = record


class ModelUpdateMonitor:
    """Created before models are refreshed, replaced or removed; `describe_motions` is called afterwards."""

    def __init__(self, model: Model, document_indexes: Iterable[int], replacement_path: str | None = None) -> None:
        files, loaded = model.document.models, model.call(ReadLoadedFiles())
        changed_indexes = [
            index
            for index in document_indexes
            if replacement_path or read_file_stamp(Path(files[index].path)) not in (None, loaded[index].stamp)
        ]
        self._tracker = PositionTracker(model)
        self._tracker.track_models(model, changed_indexes)
        self._new_paths = {files[index].path: replacement_path or files[index].path for index in changed_indexes}

    def describe_motions(self, model: Model) -> MovedModels | None:
        """Return the updated models of `model` that have moved, or None if there are none."""
        self._tracker.rename_models(self._new_paths)
        indexes = [index for index, file in enumerate(model.document.models) if file.path in self._new_paths.values()]
        motions = self._tracker.track_models(model, indexes)
        return _describe_motions(model, motions.since_load, motions.unaccepted.keys())


def describe_moved_models(model: Model) -> MovedModels | None:
    """Record all positions in `model`, and return the models that are not at their accepted one, or None."""
    motions = find_unaccepted_motions(model)
    return _describe_motions(model, motions, motions.keys())


def accept_positions(model: Model, document_indexes: Collection[int]) -> None:
    """Make the current positions of the models at `document_indexes` the expected ones."""
    PositionTracker(model).track_models(model, document_indexes, accept=True)


def find_unaccepted_motions(model: Model) -> dict[int, RigidMotion]:
    """Record all positions in `model`, and return each motion from an accepted position by model index."""
    return PositionTracker(model).track_models(model, range(len(model.document.models))).unaccepted


def _describe_motions(
    model: Model, motions: Mapping[int, RigidMotion], unaccepted_indexes: Collection[int]
) -> MovedModels | None:
    if not motions:
        return None
    files = model.list_models()
    moved = [
        MovedModel(model=files[index].name, translation=motion.translation, rotation=motion.rotation)
        for index, motion in motions.items()
    ]
    advice = MOVED_ADVICE if motions.keys() & unaccepted_indexes else "It is back in its accepted position."
    summary = "; ".join(f"{files[index].name} has {motion.describe()}" for index, motion in motions.items())
    return MovedModels(moved_models=moved, moved_models_note=f"As a whole, {summary}. {advice}")


def _get_load_tokens(model: Model) -> list[str]:
    document = model.document
    systems = [file.reference_system for file in document.models]
    world = next((system.model_dump_json() for system in systems if system and system.applied), "")
    stamps = [
        read_file_stamp(Path(document.path or "")) if loaded.embedded else loaded.stamp
        for loaded in model.call(ReadLoadedFiles())
    ]
    # Tokens are stored, so a stamp is formatted as a plain tuple.
    return [
        f"{stamp and tuple(stamp)} {world if system else ''}" for stamp, system in zip(stamps, systems, strict=True)
    ]


def _get_record_path(model: Model) -> Path:
    """Key the record by the first model: it defines the world coordinates, and a save under a new name keeps it."""
    key = os.fsencode(f"{model.connection.host.kind} {model.document.models[0].path}")
    return ensure_data_directory("cache/positions") / f"{hashlib.sha256(key).hexdigest()[:24]}.json"
