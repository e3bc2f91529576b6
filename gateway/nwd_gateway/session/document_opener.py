"""The choice of the host that opens a file: one that has it open, else the bound one, or a new IFC host."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.session.target import Target
from nwd_gateway.session.target_manager import TargetManager
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError
from nwd_host.common.recent_files import RECOVERY_EXTENSION
from nwd_host.contract.document import CloseFile, DocumentInfo, OpenFile, ReadDocument, StartDocument
from nwd_host.contract.primitive import Access

IFC_EXTENSIONS = (".ifc", ".ifczip")
IFC_HOST_ONLY_EXTENSIONS = (".ifczip", ".nwdproj", RECOVERY_EXTENSION)
IFC_HOST_EXTENSIONS = (".ifc", *IFC_HOST_ONLY_EXTENSIONS)
_SCHEMAS = ("IFC2X3", "IFC4", "IFC4X3")


class OpenDocument(NamedTuple):
    """A document and the target that has it open."""

    target: Target
    document: DocumentInfo


def can_open_in_ifc_host(paths: Sequence[Path]) -> bool:
    """Return whether the IFC host can read all of `paths`."""
    return all(path.suffix.lower() in IFC_HOST_EXTENSIONS for path in paths)


def open_document(targets: TargetManager, request: OpenFile, *, new_target: bool) -> OpenDocument:
    """Run `request` in a suitable host among `targets`, and bind to it. `new_target` forces another IFC host."""
    path = Path(request.path)
    if new_target and not can_open_in_ifc_host([path]):
        message = f"new_target=true starts an IFC host, which cannot read {path.name}."
        raise NwdError("UNSUPPORTED", message, "Start another Navisworks with nwd_launch_target.")
    if not request.append and not request.discard_changes:
        for target, document in _iterate_open_documents(targets):
            if document.path and Path(document.path) == path and (target.process or not new_target):
                return OpenDocument(targets.bind(target), document)
    if not can_open_in_ifc_host([path]):
        target = _require_navisworks(targets, path)
        document = target.call(request)
        return OpenDocument(targets.bind(target), document)
    only_ifc_host = path.suffix.lower() in IFC_HOST_ONLY_EXTENSIONS
    existing = None if new_target or (only_ifc_host and not targets.bound) else find_current_target(targets)
    if existing and (existing.file.kind == "ifc" or not only_ifc_host):
        return OpenDocument(existing, existing.call(request))
    return open_in_new_ifc_host(targets, request)


def open_in_new_ifc_host(targets: TargetManager, request: OpenFile | StartDocument) -> OpenDocument:
    """Run `request` in an empty IFC host of `targets`, which is started if necessary, and bind to it."""
    if isinstance(request, OpenFile) and targets.access < Access.WRITE:
        request = request.model_copy(update={"read_only": True})
    empty = next(
        (target for target, document in _iterate_open_documents(targets) if target.process and not document.title), None
    )
    target = empty or targets.start_ifc_host()
    # Loading a file into our own empty host changes no user data, so a read-only session may do it too.
    writable_target = Target(target.file, Access.WRITE)
    try:
        document = writable_target.call(request)
    except BaseException:
        if target is not empty:
            targets.disconnect(target)
        raise
    finally:
        writable_target.close()
    return OpenDocument(targets.bind(target), document)


def check_can_add(target: Target, path: Path) -> None:
    """Raise UNSUPPORTED if `target` cannot add the file `path` to its document."""
    if target.file.kind == "ifc" and path.suffix.lower() not in IFC_EXTENSIONS:
        message = f"The IFC host cannot add {path.name}: it federates .ifc and .ifczip files."
        raise NwdError("UNSUPPORTED", message, "Export the model as IFC, or switch to a Navisworks.")
    if target.file.kind != "ifc" and path.suffix.lower() in IFC_HOST_ONLY_EXTENSIONS:
        message = f"{target.connection.host.product} cannot read {path.name}."
        raise NwdError("UNSUPPORTED", message, "Open it with nwd_open_file, which opens it in the IFC host.")


def close_document(targets: TargetManager, template: str | None, *, discard_changes: bool) -> OpenDocument:
    """Close the current document of `targets`, or start a new one from `template`, an IFC schema or file.

    Unsaved changes are refused unless `discard_changes`.
    """
    if template is None:
        target = targets.get_current()
        return OpenDocument(target, target.call(CloseFile(discard_changes=discard_changes)))
    if (schema_or_path := template.strip().upper()) not in _SCHEMAS:
        if not Path(schema_or_path).suffix:
            hint = f"Use {', '.join(_SCHEMAS)} or the path of an IFC file."
            raise NwdError("INVALID_ARGUMENT", f"template={template[:40]!r} is not a schema or a file.", hint)
        schema_or_path = str(resolve_input_file(template, IFC_EXTENSIONS))
    request = StartDocument(template=schema_or_path, discard_changes=discard_changes)
    intended = get_current_job().target or targets.bound
    if intended and intended.file.kind == "ifc":
        target = targets.get_current()
        return OpenDocument(target, target.call(request))
    return open_in_new_ifc_host(targets, request)


def _iterate_open_documents(targets: TargetManager) -> Iterator[OpenDocument]:
    """Yield the document of each idle target, the bound one first. Other hosts count only if they match the pin."""
    bound = targets.bound
    if bound and not bound.connection.alive:
        return
    for file in sorted(targets.list_available(), key=lambda file: not bound or file.id != bound.id):
        if file.private or (bound and file.id == bound.id) or targets.pin in (None, file.id, str(file.year), file.kind):
            with suppress(NwdError):
                target = targets.connect(file)
                if (status := target.connection.read_status()) and not status.running and not status.dialog:
                    yield OpenDocument(target, target.call(ReadDocument()))


def find_current_target(targets: TargetManager) -> Target | None:
    """Return the current one of `targets`, or None if none is running and no Navisworks is pinned."""
    if targets.bound is None and targets.pin in (None, "ifc") and not targets.list_available():
        return None
    return targets.get_current()


def _require_navisworks(targets: TargetManager, path: Path) -> Target:
    target = find_current_target(targets)
    if target and target.file.kind == "navisworks":
        return target
    running = [file.id for file in targets.list_available() if file.kind == "navisworks"]
    raise NwdError(
        "UNSUPPORTED" if target else "NO_TARGET",
        f"Only Navisworks can open {path.name}, and "
        + ("the current target is the IFC host." if running else "none is running."),
        f"Use nwd_switch_target with {' or '.join(running)}."
        if running
        else "Start Navisworks (nwd_launch_target), or open an .ifc or .ifczip file.",
    )
