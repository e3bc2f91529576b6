"""Saving a document or one of its IFC models, and reporting what remains unsaved."""

from dataclasses import field
from pathlib import Path

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.session.document_opener import IFC_EXTENSIONS
from nwd_gateway.session.documents import DocumentDescription, describe_document, resolve_model_index
from nwd_gateway.session.target import Target
from nwd_gateway.storage.user_files import resolve_output_file
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import DocumentInfo, SaveFile

_EXTENSIONS_BY_HOST = {"navisworks": (".nwf", ".nwd"), "ifc": (".nwdproj", *IFC_EXTENSIONS)}
SAVE_EXTENSIONS = tuple(extension for extensions in _EXTENSIONS_BY_HOST.values() for extension in extensions)


class SaveResult(Result):
    """The saved file, and the document after the save."""

    saved: str
    document: DocumentDescription = field(metadata=INLINE)
    backup: str | None = None
    document_is_now_the_nwd: bool | None = None
    still_unsaved: str | None = None


def save_document(
    target: Target, document: DocumentInfo, path: str | None, model: str | None, *, overwrite: bool
) -> SaveResult:
    """Save `document` of `target`, or only its IFC file named `model`, to `path` or else to its own file.

    `overwrite` permits replacing another file, or an own file that another program has changed.
    """
    extensions = _EXTENSIONS_BY_HOST[target.file.kind]
    if model is not None and not target.connection.supports(Capability.SINGLE_MODEL_SAVE):
        message = f"{target.connection.host.product} cannot write one model by itself. Received model={model[:120]!r}."
        raise NwdError("UNSUPPORTED", message, "Leave out model, or open the IFC file with new_target=true.")
    if path is None:
        # The host checks that nobody else has written the document's own file meanwhile.
        destination = resolve_output_file(_get_own_path(document, model, extensions), extensions, overwrite=True)
    else:
        destination = resolve_output_file(path, extensions if model is None else IFC_EXTENSIONS, overwrite=overwrite)
    suffix = destination.suffix.lower()
    model_index = _select_model(document, model, destination) if suffix in IFC_EXTENSIONS else None
    saved = target.call(SaveFile(path=str(destination), model=model_index, overwrite=overwrite))
    return SaveResult(
        saved=str(destination),
        document=describe_document(target, saved.document),
        backup=saved.backup or None,
        document_is_now_the_nwd=saved.document.path == str(destination) if suffix == ".nwd" else None,
        still_unsaved=_describe_unsaved(saved.document, extensions[0]),
    )


def _describe_unsaved(document: DocumentInfo, project_extension: str) -> str | None:
    if edited := [file.name for file in document.models if file.edited]:
        return f"The edits to {join_names(edited)}: save each with model=<its name>."
    if document.unsaved_changes:
        return f"The federation, its sets, viewpoints and tests: save them as {project_extension}."
    return None


def _get_own_path(document: DocumentInfo, model: str | None, extensions: tuple[str, ...]) -> str:
    path = document.path if model is None else document.models[resolve_model_index(document, model)].path
    if path is None or not Path(path).is_absolute() or Path(path).suffix.lower() not in extensions:
        hint = f"Pass a path that ends in {' or '.join(extensions)}."
        raise NwdError("INVALID_ARGUMENT", f"path was omitted, and {document.title} has no file of its own.", hint)
    is_edited = any(file.edited and file.path == path for file in document.models)
    if Path(path).suffix.lower() in IFC_EXTENSIONS and not is_edited:
        message = f"{Path(path).name} has no edits to save, and an IFC file holds no sets, viewpoints or tests."
        raise NwdError("INVALID_ARGUMENT", message, "Pass a path that ends in .nwdproj to keep those.")
    return path


def _select_model(document: DocumentInfo, model: str | None, destination: Path) -> int:
    at_destination = [index for index, file in enumerate(document.models) if Path(file.path) == destination]
    edited = [index for index, file in enumerate(document.models) if file.edited]
    implied = [] if model else at_destination or edited
    model_index = implied[0] if len(implied) == 1 else resolve_model_index(document, model)
    if at_destination and model_index not in at_destination:
        message = f"path names {destination.name}, which is another model of this document."
        raise NwdError("INVALID_ARGUMENT", message, "Choose another name, or remove that model first.")
    return model_index
