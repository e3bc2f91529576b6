"""The description of the open document, and the resolution of `model` arguments."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from nwd_gateway.core.results import Result
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError
from nwd_host.contract.document import DocumentInfo, ModelInfo

_MAX_LISTED_MODELS = 50


class ModelFileDescription(Result):
    """One file of the federation. `ModelInfo` documents the fields."""

    name: str
    path: str
    source_path: str | None = None
    schema: str | None = None
    application: str | None = None
    units: str
    missing: bool = False
    edited: bool = False
    reference_system: Mapping[str, object] | None = None
    context_offset: Mapping[str, object] | None = None


class DocumentDescription(Result):
    """The document that a target has open."""

    target: str
    host: str
    title: str
    path: str | None
    units: str
    unsaved_changes: bool
    files: Sequence[ModelFileDescription]
    notes: Sequence[str] = ()


def describe_document(target: Target, document: DocumentInfo) -> DocumentDescription:
    """Describe `document`, which is open in `target`."""
    return DocumentDescription(
        target=target.id,
        host=target.file.kind,
        title=document.title,
        path=document.path,
        units=document.units,
        unsaved_changes=document.unsaved_changes,
        files=[_describe_model_file(model) for model in document.models],
        notes=document.notes,
    )


def _describe_model_file(model: ModelInfo) -> ModelFileDescription:
    return ModelFileDescription(
        name=model.name,
        path=model.path,
        source_path=model.source_path,
        schema=model.ifc_schema,
        application=model.application,
        units=model.units,
        missing=model.missing,
        edited=model.edited,
        reference_system=_dump_without_defaults(model.reference_system),
        context_offset=_dump_without_defaults(model.context_offset),
    )


def _dump_without_defaults(message: BaseModel | None) -> Mapping[str, object] | None:
    return None if message is None else message.model_dump(exclude_defaults=True)


def resolve_model_index(document: DocumentInfo, name: str | None) -> int:
    """Return the index of the model of `document` whose file name, path or 1-based `#n` is `name`.

    An empty `name` selects the only model.
    """
    models = document.models
    name = (name or "").strip().removeprefix("model:")
    all_indexes = list(range(len(models)))
    matches = all_indexes
    if name:
        by_path = [index for index in all_indexes if Path(models[index].path) == Path(name)]
        by_position = [index for index in all_indexes if name == f"#{index + 1}"]
        matches = by_path or by_position or find_models_by_name(models, name)
    if len(matches) == 1:
        return matches[0]
    choices = ", ".join(f"#{index + 1} {models[index].name}" for index in (matches or all_indexes)[:_MAX_LISTED_MODELS])
    if matches:
        received = f"model={name[:120]!r}" if name else "model is omitted, and"
        hint = "Pass model: a file name, or a position such as #2."
        raise NwdError("INVALID_ARGUMENT", f"{received} matches several models: {choices}.", hint)
    message = f"No model matches model={name[:120]!r}." if name else "The document has no model."
    raise NwdError("NOT_FOUND", message, f"The models are: {choices}." if models else "Add one with nwd_import_model.")
