"""Resolving and reading the sides of a comparison: open models, IFC files and snapshots."""

from collections import Counter
from collections.abc import Hashable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.features.model_diff import snapshots
from nwd_gateway.features.model_diff.revision import Revision, read_revision
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.model.index.model import Model
from nwd_gateway.session.documents import resolve_model_index
from nwd_gateway.session.session import Session
from nwd_gateway.session.temporary_host import TemporaryHost
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import read_file_stamp

_FILE_EXTENSIONS = (".ifc", ".ifczip")


class OpenSide(NamedTuple):
    """One model of the open document, or all of them."""

    model: Model
    model_index: int | None


class FileSide(NamedTuple):
    path: Path
    is_snapshot: bool


Side = OpenSide | FileSide


def resolve_side(session: Session, reference: str | None) -> Side:
    """Resolve `reference`: `model:<file>`, `snapshot:<name>`, an IFC path, or None for the document of `session`."""
    if reference is None:
        return OpenSide(session.read_model(), None)
    prefix, _, name = reference.strip().partition(":")
    if prefix.lower() == "model":
        model = session.read_model()
        return OpenSide(model, _find_model_index(model, name))
    if f"{prefix.lower()}:" == snapshots.SNAPSHOT_PREFIX:
        return FileSide(snapshots.get_snapshot_path(name), is_snapshot=True)
    try:
        return FileSide(resolve_input_file(reference, _FILE_EXTENSIONS), is_snapshot=False)
    except NwdError as error:
        hint = "Give an IFC file's full path, model:<file name> or snapshot:<name>. Append other formats first."
        raise NwdError(error.code, error.message, hint) from None


def get_state_token(side: Side) -> Hashable:
    """Return a value that changes whenever the content of `side` may have."""
    if isinstance(side, OpenSide):
        return side.model.get_index().token, side.model_index
    return side.path, read_file_stamp(side.path)


def read_side(session: Session, side: Side, hosts: ExitStack, *, with_properties: bool = True) -> Revision:
    """Read `side`, if possible without properties unless `with_properties`.

    An IFC file stays open in a temporary host, for its meshes, until `hosts` closes.
    """
    if isinstance(side, OpenSide):
        _check_loaded(side)
        return read_revision(side.model, side.model_index, with_properties=with_properties)
    if side.is_snapshot:
        return snapshots.read_snapshot(side.path)
    # Cursors must follow the user's document, not the temporary one.
    with get_current_job().isolate_effects():
        target = hosts.enter_context(closing(TemporaryHost())).open(side.path)
        model = target.read_model(session.settings, session.application.resolvers)
    return read_revision(model, 0, with_properties=with_properties)


def find_counterpart(model: Model, before: Revision, *, excluded_index: int | None) -> OpenSide:
    """Return the side in `model` that is the later revision of `before`, other than the model at `excluded_index`."""
    if before.whole_document:
        return OpenSide(model, None)
    files = model.list_models()
    eligible_indexes = [index for index in range(len(files)) if index != excluded_index]
    same_name = [index for index in find_models_by_name(files, before.title) if index != excluded_index]
    if len(candidates := same_name or eligible_indexes) == 1:
        return OpenSide(model, candidates[0])
    elements, guids = model.get_all_elements(), set(before.identities.guid) - {""}
    shared = elements.positions[elements.read_column("guid").test_values(guids.__contains__)]
    counts = Counter(elements.index.get_model_indexes(shared).tolist())
    if len(candidates := [index for index in eligible_indexes if counts[index] > len(guids) / 2]) == 1:
        return OpenSide(model, candidates[0])
    choices = ", ".join(f"model:{files[index].name}" for index in eligible_indexes[:30])
    message = f"after was omitted, and no single open model is the later revision of {before.title}."
    raise NwdError("INVALID_ARGUMENT", message, f"Pass after: {choices or 'an IFC file or a snapshot'}.")


def _find_model_index(model: Model, name: str) -> int | None:
    """Return the index in `Model.list_models()` that `name` denotes, or None for an NWD that is the whole document."""
    files = model.list_models()
    if len(indexes := find_models_by_name(files, name)) != 1:
        document_index = resolve_model_index(model.document, name)
        indexes = [index for index, file in enumerate(files) if file.document_index == document_index]
    if len(indexes) == 1:
        return indexes[0]
    if len(indexes) == len(files):
        return None
    choices = ", ".join(f"model:{files[index].name}" for index in indexes[:30])
    raise NwdError("INVALID_ARGUMENT", f"model:{name[:120]} contains {len(indexes)} models.", f"Name one: {choices}.")


def _check_loaded(side: OpenSide) -> None:
    """Reject a missing file, whose elements would all count as removed."""
    for index, file in enumerate(side.model.list_models()):
        if side.model.document.models[file.document_index].missing and side.model_index in (None, index):
            raise NwdError("NOT_FOUND", f"{file.name} is not loaded.", "Replace or remove it with nwd_update_models.")
