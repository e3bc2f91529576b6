"""Import of a schedule file into the document."""

from collections.abc import Iterable, Sequence
from dataclasses import field

from pydantic import Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.schedule.attachments import AttachmentResolver, UnmatchedReferences
from nwd_gateway.features.schedule.outline import ElementCount, TaskOutline, find_unattached_elements
from nwd_gateway.features.schedule.task_merge import MatchBy, TaskNode, merge_tasks
from nwd_gateway.features.schedule.task_reader import ScheduleFile, ScheduleSource
from nwd_gateway.features.schedule.task_types import DEFAULT_TASK_TYPE, build_default_task_type
from nwd_gateway.formats.text_samples import TextSample, sample_names, truncate_names
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.contract.schedule import Attachment, OutlineEntry, ReadTaskTypes, StoreSchedule, TaskType


class ScheduleImportOptions(ArgumentGroup):
    attach_by: str | None = Field(None, description="A property holding the task's code or name; or sets, by name")
    match_by: MatchBy | None = None
    remove_missing: bool = False
    dry_run: bool = False


class ScheduleGaps(Result):
    """The incomplete tasks and unattached elements after an import."""

    tasks_without_items: TextSample | None = None
    tasks_without_dates: TextSample | None = None
    tasks_not_in_file: TextSample | None = None
    attached_items: int
    elements_without_task: ElementCount | None = None


class ScheduleImport(Result):
    tasks: int
    added: int
    updated: int
    removed: int
    source: ScheduleSource = field(metadata=INLINE)
    unmatched: UnmatchedReferences = field(metadata=INLINE)
    gaps: ScheduleGaps = field(metadata=INLINE)
    new_task_types: Sequence[str] = ()
    dry_run: bool = False
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def import_schedule(model: Model, schedule: ScheduleFile, options: ScheduleImportOptions) -> ScheduleImport:
    """Merge the tasks of `schedule` into `model` and attach their items, as `options` specify, in one undo step."""
    outline = TaskOutline(model)
    nodes = merge_tasks(outline.entries, schedule.tasks, options.match_by, remove_missing=options.remove_missing)
    new_types = _resolve_task_types(model, nodes)
    resolved = AttachmentResolver(model, schedule.tasks).resolve_attachments(options.attach_by)
    existing = [node for node in nodes if node.original_path is not None]
    stored = dict(zip(existing, outline.read_attachments([node.original_path or () for node in existing]), strict=True))
    attachments = {
        node: (node.file_task and resolved.attachments.get(node.file_task)) or stored.get(node, Attachment())
        for node in nodes
    }
    entries = [
        OutlineEntry(
            path=node.path,
            was=node.original_path,
            task=None if node.task == node.original_task else node.task,
            attachment=None
            if _is_same_attachment(attachments[node], stored.get(node, Attachment()))
            else attachments[node],
        )
        for node in nodes
    ]
    old_parents = {node.original_path: node.parent.original_path if node.parent else () for node in existing}
    updated = sum(
        entry.was is not None and bool(entry.task or entry.attachment or old_parents[entry.was] != entry.was[:-1])
        for entry in entries
    )
    added, removed = len(nodes) - len(existing), len(outline.entries) - len(existing)
    gaps = _find_gaps(outline, attachments)
    undo = None
    if not options.dry_run and (added or updated or removed):
        undo = model.apply_edits("import schedule", [StoreSchedule(entries=entries, new_types=new_types)]).undo
    return ScheduleImport(
        tasks=len(schedule.tasks),
        added=added,
        updated=updated,
        removed=removed,
        source=schedule.source,
        unmatched=resolved.unmatched,
        gaps=gaps,
        new_task_types=truncate_names([task_type.name for task_type in new_types]),
        dry_run=options.dry_run,
        undo=undo,
    )


def _is_same_attachment(first: Attachment, second: Attachment) -> bool:
    return (set(first.keys), set(first.sets)) == (set(second.keys), set(second.sets))


def _resolve_task_types(model: Model, nodes: Sequence[TaskNode]) -> tuple[TaskType, ...]:
    """Normalize each node's type to the document's spelling, and return the types that the document lacks.

    TimeLiner rejects a task of an unknown type.
    """
    spellings = {task_type.name.casefold(): task_type.name for task_type in model.call(ReadTaskTypes())}
    added = []
    for node in nodes:
        # TimeLiner excludes a task without a type from its simulation.
        name = node.task.type or (DEFAULT_TASK_TYPE if node.original_task is None else "")
        if name and node.file_task:
            if name.casefold() not in spellings:
                added.append(build_default_task_type(spellings.setdefault(name.casefold(), name)))
            node.task = node.task.model_copy(update={"type": spellings[name.casefold()]})
    return tuple(added)


def _find_gaps(outline: TaskOutline, attachments: dict[TaskNode, Attachment]) -> ScheduleGaps:
    def sample_tasks(nodes: Iterable[TaskNode]) -> TextSample | None:
        return sample_names([f"{node.task.code} {node.task.name}".strip() for node in nodes])

    model = outline.model
    keys = dict(zip(attachments, outline.resolve_keys(list(attachments.values())), strict=True))
    leaves = [node for node in attachments if node.file_task and not node.children]
    attached_keys = list({key for task_keys in keys.values() for key in task_keys})
    unattached = None
    if attached_keys:
        elements = find_unattached_elements(model, model.get_index().tree.get_positions(attached_keys))
        unattached = (
            ElementCount(count=elements.total, handle=model.create_handle(elements)) if elements.total else None
        )
    return ScheduleGaps(
        tasks_without_items=sample_tasks(node for node in leaves if not keys[node]),
        tasks_without_dates=sample_tasks(node for node in leaves if not (node.task.start or node.task.actual_start)),
        tasks_not_in_file=sample_tasks(node for node in attachments if not node.file_task),
        attached_items=len(attached_keys),
        elements_without_task=unattached,
    )
