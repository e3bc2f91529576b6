"""The schedule, which is stored in the project file."""

from collections.abc import Callable

from nwd_host.contract.primitive import Message
from nwd_host.contract.saved_items import SavedId
from nwd_host.contract.schedule import (
    Attachment,
    ReadAttachments,
    ReadTasks,
    ReadTaskTypes,
    StoreSchedule,
    Task,
    TaskPath,
    TaskSlice,
    TaskType,
)
from nwd_host.ifc.document import ItemRef, Section
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


class StoredTask(Message):
    path: TaskPath
    task: Task = Task()
    items: tuple[ItemRef, ...] = ()
    sets: tuple[SavedId, ...] = ()


class Schedule(Section):
    section_name = "schedule"
    tasks: tuple[StoredTask, ...] = ()
    types: tuple[TaskType, ...] = ()

    def index_by_path(self) -> dict[TaskPath, StoredTask]:
        """Return the tasks by their path."""
        return {stored.path: stored for stored in self.tasks}


@handler
def read_tasks(host: IfcHost, request: ReadTasks) -> TaskSlice:
    """Return the tasks from the path `request.start` on."""
    tasks = host.document.get_section(Schedule).tasks
    return TaskSlice(tasks=[(stored.path, stored.task) for stored in tasks if stored.path >= request.start])


@handler
def read_task_types(host: IfcHost, request: ReadTaskTypes) -> list[TaskType]:
    """Return the task types."""
    return list(host.document.get_section(Schedule).types)


@handler
def read_attachments(host: IfcHost, request: ReadAttachments) -> list[Attachment]:
    """Return the items and sets that are attached to each of `request.tasks`."""
    document = host.document
    return [
        Attachment(keys=tuple(document.refs_to_keys(stored.items)), sets=stored.sets)
        for stored in map(document.get_section(Schedule).index_by_path().__getitem__, request.tasks)
    ]


@handler
def store_schedule(host: IfcHost, request: StoreSchedule) -> Callable[[], None]:
    """Return an edit that replaces the tasks with `request.entries`, and adds `request.new_types`."""
    document = host.document
    schedule = document.get_section(Schedule)
    existing, tasks = schedule.index_by_path(), []
    for entry in request.entries:
        changes: dict[str, object] = {"path": entry.path} | ({"task": entry.task} if entry.task else {})
        if entry.attachment:
            items = tuple(document.keys_to_refs(entry.attachment.keys))
            changes |= {"items": items, "sets": entry.attachment.sets}
        old = StoredTask(path=entry.path) if entry.was is None else existing[entry.was]
        tasks.append(old.model_copy(update=changes))
    return lambda: document.put_section(Schedule(tasks=tuple(tasks), types=schedule.types + request.new_types))
