"""File stamps of the loaded models. Navisworks does not report which version of a file it has loaded."""

from pathlib import Path
from typing import Any, NamedTuple

from nwd_host.common.file_stamp import read_file_stamp
from nwd_host.contract.loaded_files import LoadedFile, ReadLoadedFiles
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler


class _ModelKey(NamedTuple):
    guid: str
    path: str


class _LoadedFiles(dict[_ModelKey, LoadedFile]):
    """The stamp of each model's file, taken when it was loaded."""


@handler
def read_loaded_files(host: NavisworksAdapter, request: ReadLoadedFiles) -> list[LoadedFile]:
    """Return the load-time stamp of each model's file, in model order."""
    loaded_files = host.state.get(_LoadedFiles)
    return [loaded_files.get(model) or _stamp_file(model.path) for model in _list_model_keys(host.document)]


def watch_loaded_files(host: NavisworksAdapter, document: Any) -> None:
    """Stamp each model file of `document` whenever Navisworks loads it."""
    loaded_files = host.state.get(_LoadedFiles)

    def on_models_changed(*_: object) -> None:
        models = _list_model_keys(document)
        # An NWF stores its models' GUIDs, so reopening it adds no model that looks new.
        is_reopened = loaded_files.keys() >= set(models) and not (document.IsModified or document.NextRedo)
        previous = {} if is_reopened else dict(loaded_files)
        loaded_files.clear()
        loaded_files.update({model: previous.get(model) or _stamp_file(model.path) for model in models})

    def on_files_updated(*_: object) -> None:
        loaded_files.update(
            {model: _stamp_file(model.path) for model, file in loaded_files.items() if not file.embedded}
        )

    def on_opened_or_saved(*_: object) -> None:
        if (path := document.FileName or "").lower().endswith(".nwd"):
            for model in _list_model_keys(document):
                loaded_files[model] = _stamp_file(path) if model.path == path else LoadedFile(embedded=True)

    loaded_files.clear()
    on_models_changed()
    on_opened_or_saved()
    host.changes.subscribe(document.Models.CollectionChanged, on_models_changed)
    host.changes.subscribe(document.FilesUpdated, on_files_updated)
    for event in (document.FileNameChanged, document.FileSaved):
        host.changes.subscribe(event, on_opened_or_saved)


def _list_model_keys(document: Any) -> list[_ModelKey]:
    return [_ModelKey(str(model.Guid), model.FileName or "") for model in document.Models]


def _stamp_file(path: str) -> LoadedFile:
    return LoadedFile(stamp=read_file_stamp(Path(path)))
