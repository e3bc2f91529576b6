"""The document's tasks, and the items attached to them."""

from collections.abc import Container, Sequence
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.results import Result
from nwd_gateway.features.sets.evaluator import SetEvaluator
from nwd_gateway.model.index.column import Positions, sort_unique, to_positions
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.model import Items, Model
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.keys import Key
from nwd_host.contract.schedule import Attachment, ReadAttachments, ReadTasks, Task, TaskPath
from nwd_host.contract.wire import ExpectedRevisions

DateKind = Literal["planned", "actual"]


_BATCH_SIZE = 5000


class TaskEntry(NamedTuple):
    path: TaskPath
    task: Task

    def is_within(self, roots: Container[TaskPath]) -> bool:
        """Return whether the path of this task, or of an ancestor, is in `roots`."""
        return any(self.path[:depth] in roots for depth in range(len(self.path) + 1))


class ElementCount(Result):
    count: int
    handle: str


class Period(NamedTuple):
    first: date
    last: date


def get_task_period(task: Task, dates: DateKind) -> Period | None:
    """Return the days of `task` by its `dates`, or by the other kind if it has none.

    A task with an actual start and no actual end lasts indefinitely.
    """
    planned = [timestamp.date() for timestamp in (task.start, task.end) if timestamp]
    if planned and task.actual_start and not task.start:
        planned.insert(0, min(task.actual_start.date(), planned[0]))
    actual = [timestamp.date() for timestamp in (task.actual_start, task.actual_end) if timestamp]
    if actual and (dates == "actual" or not planned):
        return Period(actual[0], actual[-1] if task.actual_end else date.max)
    return Period(planned[0], planned[-1]) if planned else None


class TaskOutline:
    """The tasks of a document in outline order. An instance is valid for one tool call."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.entries: list[TaskEntry] = []
        # Paths are positions, so every read must fail once the outline has changed.
        self._reader = HostReader(model.connection, ExpectedRevisions(**dict(model.document.revisions)))
        start: TaskPath | None = (0,)
        while start:
            report_progress("Reading the tasks", len(self.entries))
            task_slice = self._reader.call(ReadTasks(start=start))
            self.entries += map(TaskEntry._make, task_slice.tasks)
            start = task_slice.next

    def read_attachments(self, paths: Sequence[TaskPath]) -> list[Attachment]:
        """Return the attachment of the task at each of `paths`."""
        attachments: list[Attachment] = []
        while len(attachments) < len(paths):
            report_progress("Reading the tasks' items", len(attachments), len(paths))
            batch = list(paths[len(attachments) : len(attachments) + _BATCH_SIZE])
            attachments += self._reader.call(ReadAttachments(tasks=batch))
        return attachments

    def resolve_keys(self, attachments: Sequence[Attachment]) -> list[list[Key]]:
        """Return the item keys of each of `attachments`, including the members of its sets."""
        if not any(attachment.sets for attachment in attachments):
            return [list(attachment.keys) for attachment in attachments]
        evaluator = SetEvaluator(self.model)
        sets = evaluator.tree.by_id
        key_lists = []
        for attachment in attachments:
            member_keys = (
                key for set_id in attachment.sets if set_id in sets for key in evaluator.get_keys(sets[set_id])
            )
            key_lists.append(list(dict.fromkeys([*attachment.keys, *member_keys])))
        return key_lists

    def read_item_keys(self, entries: Sequence[TaskEntry]) -> list[list[Key]]:
        """Return the keys of the items attached to each of `entries`."""
        return self.resolve_keys(self.read_attachments([entry.path for entry in entries]))

    def find_subtrees(self, text: str) -> list[TaskEntry]:
        """Return the tasks whose code, or else whose name, is `text`, with all their subtasks."""
        label = text.strip().casefold()
        for field in ("code", "name") if label else ():
            if roots := {
                entry.path for entry in self.entries if getattr(entry.task, field).strip().casefold() == label
            }:
                return [entry for entry in self.entries if entry.is_within(roots)]
        names = [entry.task.name for entry in self.entries[:2000]]
        nearest = ", ".join(map(repr, find_nearest_names(text, names, 3))) or "none"
        message = f"No task has the code or name {text[:120]!r}. Nearest: {nearest}."
        raise NwdError("NOT_FOUND", message, "nwd_list_tasks lists them.")


def union_positions(parts: Sequence[Positions]) -> Positions:
    """Return the sorted distinct positions in `parts`."""
    return sort_unique(np.concatenate([to_positions(()), *parts]))


def find_unattached_elements(model: Model, attached: Positions) -> Items:
    """Return the elements of `model` that are not in `attached`, nor an ancestor or descendant of a node in it."""
    elements = model.get_all_elements()
    tree = elements.index.tree
    covered = tree.to_mask(tree.expand_subtrees(attached)) | tree.to_mask(tree.expand_ancestors(attached))
    return elements.with_positions(elements.positions[~covered[elements.positions]])


def resolve_task_reference(model: Model, text: str) -> list[Key]:
    """Return the keys of the items of the task whose code or name is `text`, and of its subtasks, in `model`."""
    outline = TaskOutline(model)
    attached = outline.read_item_keys(outline.find_subtrees(text))
    return list(dict.fromkeys(key for keys in attached for key in keys))
