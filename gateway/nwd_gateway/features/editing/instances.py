"""Lists and edits the raw entities of the IFC host's files."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any, Literal

from pydantic import Field

from nwd_gateway.core.arguments import Arguments
from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.session.documents import resolve_model_index
from nwd_host.common.errors import NwdError
from nwd_host.contract.instances import CountTypes, EditInstances, InstanceEdit, InstancesEdited, ReadInstances

_MAX_LIST_LENGTH_IN_TABLE = 20
_MAX_LIST_LENGTH_OF_SINGLE_ENTITY = 20_000
_MAX_REPORTED_REFERENCES = 100


class InstanceEditArgument(Arguments):
    action: Literal["add", "set", "delete"]
    id: str | None = Field(None, description="#12 or GlobalId; for add, a @name that other edits refer to")
    type: str | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)


class InstanceTable(Result):
    """One page of entities, or of entity counts by type."""

    table: TablePage = field(metadata=INLINE)
    units: str | None = None


class InstanceEditResult(Result):
    """The entities that an edit added, changed and deleted, and the references to the deleted ones."""

    added: list[str]
    changed: int
    deleted: int
    affected_total: int = 0
    affected_references: Sequence[dict[str, str]] = ()
    dry_run: bool = False
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def _check_host(model: Model) -> None:
    if not model.has_primitive(ReadInstances):
        message = f"{model.connection.host.product} stores no IFC entities."
        raise NwdError("UNSUPPORTED", message, "Open the IFC file with nwd_open_file and new_target=true.")


def list_instances(
    model: Model, file_name: str | None, ifc_class: str | None, ids: Sequence[str], page: Page
) -> InstanceTable:
    """Return `page` of the entities that match `ifc_class` and `ids`, or the counts by type if both are empty.

    `file_name` restricts the result to one model.
    """
    _check_host(model)
    names = [info.name for info in model.document.models]
    model_indexes = [resolve_model_index(model.document, file_name)] if file_name else list(range(len(names)))
    if not ifc_class and not ids:
        counts = sorted(model.call(CountTypes(models=model_indexes)), key=lambda count: (-count.instances, count.type))
        count_rows = [[count.type, count.instances, names[count.model]] for count in counts]
        return InstanceTable(table=page.paginate(["type", "count", "model"], count_rows))
    response = model.call(
        ReadInstances(
            models=model_indexes,
            type=ifc_class and ifc_class.strip(),
            ids=list(ids),
            start=page.start,
            limit=page.size,
            longest_list=_MAX_LIST_LENGTH_OF_SINGLE_ENTITY if len(ids) == 1 else _MAX_LIST_LENGTH_IN_TABLE,
        )
    )
    rows = [
        [instance.id, instance.type, instance.attributes, instance.referenced_by, names[instance.model]]
        for instance in response.instances
    ]
    columns = ["id", "type", "attributes", "referenced_by", "model"]
    return InstanceTable(table=page.build_table(columns, rows, response.total), units="the file's own")


def edit_instances(
    model: Model, file_name: str | None, edits: Sequence[InstanceEditArgument], *, dry_run: bool
) -> InstanceEditResult:
    """Apply `edits` to the model `file_name` as one undo step. With `dry_run`, only validate them."""
    _check_host(model)
    if not edits:
        raise NwdError("INVALID_ARGUMENT", "edits is empty.", "Give at least one edit.")
    model_index = resolve_model_index(model.document, file_name)
    request = EditInstances(model=model_index, edits=[InstanceEdit(**dict(edit)) for edit in edits], dry_run=dry_run)
    outcome = model.apply_edits(f"Edit entities of {model.document.models[model_index].name}", [request])
    changes: InstancesEdited = outcome.results[0]
    return InstanceEditResult(
        added=changes.added,
        changed=changes.changed,
        deleted=changes.deleted,
        affected_total=len(changes.affected),
        affected_references=[reference._asdict() for reference in changes.affected[:_MAX_REPORTED_REFERENCES]],
        dry_run=dry_run,
        undo=None if dry_run else outcome.undo,
    )
