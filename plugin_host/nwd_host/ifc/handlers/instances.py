"""Reading and editing raw entities."""

from collections.abc import Callable

from nwd_host.common.errors import NwdError
from nwd_host.contract.instances import (
    CountTypes,
    EditInstances,
    Instance,
    InstancePage,
    InstancesEdited,
    ReadInstances,
    TypeCount,
)
from nwd_host.ifc.host import IfcHost
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.tree import Entity
from nwd_host.server.adapter import handler


class _TypeCounts(dict[str, int]):
    """The instance count of each class in one version of a file."""


@handler
def count_types(host: IfcHost, request: CountTypes) -> list[TypeCount]:
    """Return the instance count of each class in the models at the indices `request.models`."""
    return [
        TypeCount(model_index, ifc_class, count)
        for model_index in request.models
        for ifc_class, count in _get_type_counts(host.document.models[model_index]).items()
    ]


def _get_type_counts(model: IfcModel) -> dict[str, int]:
    counts = model.version.caches.get(_TypeCounts)
    if not counts:
        sizes = ((name, len(model.file.by_type(name, include_subtypes=False))) for name in model.file.types())
        counts.update({name: size for name, size in sizes if size})
    return counts


@handler
def read_instances(host: IfcHost, request: ReadInstances) -> InstancePage:
    """Return a page of the entities that have one of `request.ids` and the class `request.type`."""
    models = {index: host.document.models[index] for index in request.models}
    matches = _find_entities(models, request.ids) if request.ids else []
    if request.type:
        indices = _find_models_with_type(models, request.type)
        if request.ids:
            matches = [(index, entity) for index, entity in matches if index in indices and entity.is_a(request.type)]
        else:
            matches = [(index, entity) for index in indices for entity in models[index].file.by_type(request.type)]
    page = matches[request.start : request.start + request.limit]
    instances = [_describe_instance(index, models[index], entity, request.longest_list) for index, entity in page]
    return InstancePage(instances=instances, total=len(matches))


def _find_models_with_type(models: dict[int, IfcModel], name: str) -> list[int]:
    """Return the indices of the `models` whose schema has the class `name`. Their schemas may differ."""
    from nwd_host.ifc.editing.attributes import get_entity_declaration

    indices, errors = [], []
    for index, model in models.items():
        try:
            get_entity_declaration(model.file, name)
            indices.append(index)
        except NwdError as error:
            errors.append(error)
    if errors and not indices:
        raise errors[0]
    return indices


def _find_entities(models: dict[int, IfcModel], ids: list[str]) -> list[tuple[int, Entity]]:
    """Return the model index and the entity of every match of `ids` in `models`."""
    from nwd_host.ifc.editing.attributes import find_entity

    entities = []
    for name in dict.fromkeys(ids):
        matches = [
            (index, entity) for index, model in models.items() if (entity := find_entity(model.file, name)) is not None
        ]
        if not matches:
            raise NwdError(
                "NOT_FOUND", f"There is no entity {name[:40]}.", 'Give STEP ids such as "#12", or GlobalIds.'
            )
        entities += matches
    return entities


def _describe_instance(model_index: int, model: IfcModel, entity: Entity, max_list_length: int) -> Instance:
    from nwd_host.ifc.editing.attributes import format_attribute

    attributes = {
        name: format_attribute(value, max_list_length)
        for name, value in zip(entity.get_attribute_names(), entity, strict=True)
    }
    referrers = sorted(model.file.get_inverse(entity, True, True), key=lambda pair: pair[0].id())
    labels = [
        f"#{referrer.id()} {referrer.is_a()}.{referrer.attribute_name(index)}"
        for referrer, index in referrers[:max_list_length]
    ]
    referenced_by = format_attribute([*labels, *referrers[max_list_length:]], max_list_length)
    return Instance(model_index, f"#{entity.id()}", entity.is_a(), attributes, referenced_by)


@handler
def edit_instances(host: IfcHost, request: EditInstances) -> Callable[[], InstancesEdited]:
    """Return an edit that applies `request.edits` to one model, and reverts them again if `request.dry_run`."""
    from nwd_host.ifc.editing.instance_edits import EditBatch

    model = host.document.models[request.model]
    model.check_editable()

    def apply() -> InstancesEdited:
        outcome = EditBatch(model.file).apply_edits(request.edits)
        if request.dry_run:
            model.discard_edits()
        return outcome

    return apply
