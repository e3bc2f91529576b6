"""TimeLiner's tasks and task types."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from Autodesk.Navisworks.Api import Color, SelectionSourceCollection
from NwdMcp import TimeSlice
from System import DateTime

from nwd_host.common.errors import NwdError
from nwd_host.contract.schedule import (
    Attachment,
    ReadAttachments,
    ReadTasks,
    ReadTaskTypes,
    StoreSchedule,
    Task,
    TaskAppearance,
    TaskPath,
    TaskSlice,
    TaskType,
)
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.saved_trees import SavedTree
from nwd_host.server.adapter import handler
from nwd_host.server.sliced_work import Sliced

try:
    from Autodesk.Navisworks.Api import Timeliner
except ImportError:
    Timeliner = None

_TEXT_MEMBERS = {
    "name": "DisplayName",
    "code": "DisplayId",
    "unique_id": "SynchronizationId",
    "type": "SimulationTaskTypeName",
}
_DATE_MEMBERS = {
    "start": "PlannedStartDate",
    "end": "PlannedEndDate",
    "actual_start": "ActualStartDate",
    "actual_end": "ActualEndDate",
}
_SCALAR_MEMBERS = {
    "enabled": "IsEnabled",
    "progress": "ProgressPercent",
    "material_cost": "MaterialCost",
    "labor_cost": "LaborCost",
    "equipment_cost": "EquipmentCost",
    "subcontractor_cost": "SubcontractorCost",
}
_PHASE_MEMBERS = {"before": "SimulationStartStatus", "during": "StartStatus", "after": "EndStatus"}
_MODES = {"unstated": "None", "model": "Default", "hidden": "Hidden", "colour": "UserAppearance"}


def watch_tasks(host: NavisworksAdapter, document: Any) -> None:
    """Classify changes to the TimeLiner data of `document` as changes of saved items."""
    if Timeliner and (timeliner := Timeliner.DocumentTimeliner.TimelinerInstance(document)) is not None:
        host.changes.classify_event(timeliner.Changed, saved_items=True)


def _get_timeliner(host: NavisworksAdapter) -> Any:
    # Document.Timeliner is typed as an interface that has no members.
    if not Timeliner or (timeliner := Timeliner.DocumentTimeliner.TimelinerInstance(host.document)) is None:
        raise NwdError("UNSUPPORTED", f"{host.identity.product} has no TimeLiner.")
    return timeliner


def _iterate_tasks(group: Any, start: TaskPath = (0,), group_path: TaskPath = ()) -> Iterator[tuple[TaskPath, Any]]:
    """Yield the tasks below `group` with their paths, in outline order, beginning at the relative path `start`."""
    children = group.Children
    for index in range(start[0], children.Count):
        task, path, child_start = children[index], (*group_path, index), start[1:] if index == start[0] else ()
        if not child_start:
            yield path, task
        yield from _iterate_tasks(task, child_start or (0,), path)


def _get_task(root: Any, path: TaskPath) -> Any:
    for index in path:
        root = root.Children[index]
    return root


@handler
def read_tasks(host: NavisworksAdapter, request: ReadTasks) -> TaskSlice:
    """Return the tasks from the path `request.start`, as many as fit in one time slice."""
    time_slice = TimeSlice()
    tasks: list[tuple[TaskPath, Task]] = []
    for path, task in _iterate_tasks(_get_timeliner(host).TasksRoot, request.start):
        if tasks and time_slice.IsExpired:
            return TaskSlice(tasks=tasks, next=path)
        tasks.append((path, _describe_task(task)))
    return TaskSlice(tasks=tasks)


def _describe_task(task: Any) -> Task:
    fields = {name: getattr(task, member) or "" for name, member in _TEXT_MEMBERS.items()}
    fields |= {name: getattr(task, member) for name, member in _SCALAR_MEMBERS.items()}
    for name, member in _DATE_MEMBERS.items():
        if (date_time := getattr(task, member)) is not None:
            fields[name] = datetime.min + timedelta(microseconds=date_time.Ticks // 10)
    return Task.model_validate(fields)


@handler
def read_task_types(host: NavisworksAdapter, request: ReadTaskTypes) -> list[TaskType]:
    """Return every task type, with its appearance in each phase."""
    timeliner, modes = _get_timeliner(host), {native_name: name for name, native_name in _MODES.items()}

    def read_appearance(status: Any) -> TaskAppearance:
        mode = modes.get(str(status.AppearanceMode), "unstated")
        if mode != "colour":
            return TaskAppearance.model_validate({"mode": mode})
        if (appearance := timeliner.SimulationAppearanceFindByDisplayName(status.SimulationAppearanceName)) is None:
            return TaskAppearance()
        red, green, blue = (
            round(255 * channel) for channel in (appearance.Color.R, appearance.Color.G, appearance.Color.B)
        )
        return TaskAppearance(
            mode="colour", colour=(red, green, blue), transparency=min(max(appearance.Transparency, 0), 1)
        )

    return [
        TaskType(
            name=task_type.DisplayName,
            **{phase: read_appearance(getattr(task_type, member)) for phase, member in _PHASE_MEMBERS.items()},
        )
        for task_type in timeliner.SimulationTaskTypes
    ]


@handler
def read_attachments(host: NavisworksAdapter, request: ReadAttachments) -> Sliced[list[Attachment]]:
    """Return the attachments of the first of `request.tasks`, as many as fit in one time slice."""
    root, sets, time_slice = _get_timeliner(host).TasksRoot, SavedTree(host, "set"), TimeSlice()
    attachments: list[Attachment] = []
    for path in request.tasks:
        if attachments and time_slice.IsExpired:
            break
        selection = _get_task(root, path).Selection
        sources = selection.SelectionSources if selection.HasSelectionSources else ()
        targets = [sets.part.ResolveSelectionSource(source) for source in sources]
        if targets and not selection.HasExplicitSelection and all(target is not None for target in targets):
            attachments.append(Attachment(sets=tuple(map(sets.get_id, targets))))
        elif selection.IsClear:
            attachments.append(Attachment(keys=()))
        else:
            keys = yield from loops.read_keys(host, selection.GetSelectedItems(host.document))
            attachments.append(Attachment(keys=tuple(keys)))
    return attachments


@handler
def store_schedule(host: NavisworksAdapter, request: StoreSchedule) -> Sliced[Callable[[], None]]:
    """Prepare to replace the outline by `request.entries`, and to add `request.new_types`.

    The outline is built detached and stored once: each edit of a live task refreshes TimeLiner's window.
    """
    timeliner, sets = _get_timeliner(host), SavedTree(host, "set")
    existing = {}
    for path, task in _iterate_tasks(timeliner.TasksRoot):
        existing[path] = task
        yield
    outline: dict[TaskPath, Any] = {(): timeliner.TasksRoot.CreateCopyWithoutChildren()}
    children: dict[TaskPath, list[Any]] = {(): []}
    for entry in request.entries:
        task = Timeliner.TimelinerTask() if entry.was is None else existing[entry.was].CreateCopyWithoutChildren()
        if entry.task:
            _write_task(task, entry.task)
        if entry.attachment and entry.attachment.sets:
            sources = SelectionSourceCollection()
            for saved_id in entry.attachment.sets:
                sources.Add(sets.part.CreateSelectionSource(sets.find(saved_id)))
            task.Selection.CopyFrom(sources)
        elif entry.attachment:
            task.Selection.CopyFrom((yield from loops.resolve_items(host, entry.attachment.keys)))
        outline[entry.path], children[entry.path] = task, []
        children[entry.path[:-1]].append(task)
        yield
    # A collection takes ownership of what is added to it, so each task is completed before it is added.
    for path in reversed(outline):
        for child in children[path]:
            outline[path].Children.Add(child)
            yield

    def apply() -> None:
        for task_type in request.new_types:
            _add_task_type(timeliner, task_type)
        timeliner.TasksCopyFrom(outline[()].Children)

    return apply


def _write_task(task: Any, definition: Task) -> None:
    for name, member in (_TEXT_MEMBERS | _SCALAR_MEMBERS).items():
        if (value := getattr(definition, name)) != "" or getattr(task, member):
            setattr(task, member, value)
    for name, member in _DATE_MEMBERS.items():
        date_time = getattr(definition, name)
        setattr(task, member, date_time and DateTime(*date_time.timetuple()[:6]))


def _add_task_type(timeliner: Any, task_type: TaskType) -> None:
    native_type = Timeliner.SimulationTaskType()
    native_type.DisplayName = task_type.name
    for phase, member in _PHASE_MEMBERS.items():
        phase_appearance, status = getattr(task_type, phase), Timeliner.SimulationStatus()
        status.AppearanceMode = getattr(Timeliner.SimulationAppearanceMode, _MODES[phase_appearance.mode])
        if phase_appearance.mode == "colour":
            status.SimulationAppearanceName = name = f"{task_type.name} ({phase})"
            if timeliner.SimulationAppearanceFindByDisplayName(name) is None:
                appearance = Timeliner.SimulationAppearance(
                    name, Color.FromByteRGB(*phase_appearance.colour), phase_appearance.transparency
                )
                timeliner.SimulationAppearanceAddCopy(appearance)
        setattr(native_type, member, status)
    timeliner.SimulationTaskTypeAddCopy(native_type)
