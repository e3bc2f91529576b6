"""The raw entities of IFC files. A reference to one is written `#12`."""

from typing import Any, Literal, NamedTuple

from nwd_host.contract.primitive import Edit, Message, Read

Effect = Literal["cleared", "taken out of the list", "deleted too"]


class TypeCount(NamedTuple):
    model: int
    type: str
    instances: int


class CountTypes(Read[list[TypeCount]]):
    """Count the instances of each exact class, without subclasses."""

    models: list[int]


class Instance(NamedTuple):
    model: int
    id: str
    type: str
    attributes: dict[str, Any]
    referenced_by: list[str]


class InstancePage(Message):
    instances: list[Instance]
    total: int


class ReadInstances(Read[InstancePage]):
    """Read the instances of `type` and its subclasses, or those in `ids`, or the intersection if both are given."""

    models: list[int]
    type: str | None
    ids: list[str]
    start: int
    limit: int
    longest_list: int
    """A longer list is truncated, and ends with a string that states the number of omitted members."""


class InstanceEdit(Message):
    action: Literal["add", "set", "delete"]
    id: str | None
    """For `add`: a name by which other edits of the batch refer to the new entity."""
    type: str | None
    attributes: dict[str, Any]


class AffectedReference(NamedTuple):
    deleted: str
    id: str
    type: str
    attribute: str
    effect: Effect


class InstancesEdited(Message):
    added: list[str]
    changed: int
    deleted: int
    affected: list[AffectedReference]


class EditInstances(Edit[InstancesEdited]):
    """Apply all of `edits` if the affected entities then conform to the schema; otherwise apply none."""

    model: int
    edits: list[InstanceEdit]
    dry_run: bool = False
