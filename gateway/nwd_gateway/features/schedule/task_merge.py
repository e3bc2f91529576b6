"""The merge of a file's tasks into the document's outline. It does not access a host."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from nwd_gateway.features.schedule.task_reader import FileTask
from nwd_host.common.errors import NwdError
from nwd_host.contract.schedule import Task, TaskPath

MatchBy = Literal["id", "name"]


@dataclass(eq=False)
class TaskNode:
    """A task of the merged outline. The `original_` fields are None for a new task."""

    task: Task
    original_task: Task | None = None
    original_path: TaskPath | None = None
    file_task: FileTask | None = None
    parent: TaskNode | None = None
    sort_key: tuple[float, int] = (math.inf, 0)
    path: TaskPath = ()
    children: list[TaskNode] = field(default_factory=list)

    def iter_ancestors(self) -> Iterator[TaskNode]:
        """Yield the parent, its parent, and so on."""
        node = self.parent
        while node:
            yield node
            node = node.parent


def merge_tasks(
    existing: Sequence[tuple[TaskPath, Task]],
    file_tasks: Sequence[FileTask],
    match_by: MatchBy | None,
    *,
    remove_missing: bool,
) -> list[TaskNode]:
    """Merge `file_tasks` into `existing`, matched as `match_by` specifies, and return the outline in order.

    A task moves only if the file gives it another parent. `remove_missing` removes the tasks that the file lacks.
    """
    by_path: dict[TaskPath, TaskNode] = {}
    for index, (path, task) in enumerate(existing):
        by_path[path] = TaskNode(task, task, path, parent=by_path.get(path[:-1]), sort_key=(index, 0))
    nodes = list(by_path.values())
    matched = _match_tasks(nodes, file_tasks, match_by)
    for file_task, node in matched.items():
        node.file_task = file_task
    has_outline = any(file_task.parent for file_task in file_tasks)
    last_child: dict[TaskNode | None, TaskNode] = {}
    for index, file_task in enumerate(file_tasks, 1):
        if file_task not in matched:
            nodes.append(matched.setdefault(file_task, TaskNode(Task(), file_task=file_task)))
        node = matched[file_task]
        updates = {name: value for name, value in file_task.fields.items() if value or name != "type"}
        node.task = node.task.model_copy(update=updates)
        # A started task has no planned start in Primavera's tables, and its forecast end may precede the stored one.
        if "start" not in updates and node.task.start and node.task.end and node.task.end < node.task.start:
            node.task = node.task.model_copy(update={"start": None})
        parent = matched[file_task.parent] if file_task.parent else None
        is_promoted = has_outline and any(ancestor.file_task for ancestor in node.iter_ancestors())
        if node.original_path is None or (parent is not node.parent and (parent or is_promoted)):
            node.parent = parent
            node.sort_key = (
                last_child[parent].sort_key[0] if parent in last_child else -1 if parent else math.inf,
                index,
            )
        last_child[node.parent] = node
    if remove_missing:
        retained = {member for node in matched.values() for member in (node, *node.iter_ancestors())}
        nodes = [node for node in nodes if node in retained]
    return _flatten_outline(nodes)


def _flatten_outline(nodes: list[TaskNode]) -> list[TaskNode]:
    root = TaskNode(Task())
    for node in sorted(nodes, key=lambda node: node.sort_key):
        (node.parent or root).children.append(node)
    outline, stack = [], [root]
    while stack:
        outline.append(node := stack.pop())
        for index, child in enumerate(node.children):
            child.path = (*node.path, index)
        stack += node.children[::-1]
    return outline[1:]


class _Identity(NamedTuple):
    id: str
    name: str
    parent_name: str
    start: datetime | None


class _TaskMatcher:
    def __init__(self, nodes: list[TaskNode], file_tasks: Sequence[FileTask]) -> None:
        by_unique_id = any(file_task.fields.get("unique_id") for file_task in file_tasks)
        self.pairs: dict[FileTask, TaskNode] = {}
        self.unmatched_file_tasks = {
            file_task: _Identity(
                file_task.fields["unique_id"] if by_unique_id and "unique_id" in file_task.fields else file_task.code,
                file_task.name,
                file_task.parent.name if file_task.parent else "",
                file_task.fields.get("start"),
            )
            for file_task in file_tasks
        }
        self.unmatched_nodes = {
            node: _Identity(
                node.task.unique_id if by_unique_id else node.task.code,
                node.task.name,
                node.parent.task.name if node.parent else "",
                node.task.start,
            )
            for node in nodes
        }

    def match_by_key(self, key: Callable[[_Identity], Hashable], *, only_without_id: bool = False) -> int:
        """Pair the unmatched tasks by `key`, in order where several share it, and return the number of pairs.

        An empty key matches nothing. `only_without_id` excludes the document's tasks that have an id.
        """
        candidates: defaultdict[Hashable, deque[TaskNode]] = defaultdict(deque)
        for node, identity in self.unmatched_nodes.items():
            if key(identity) and not (only_without_id and identity.id):
                candidates[key(identity)].append(node)
        pairs = {
            file_task: queue.popleft()
            for file_task, identity in self.unmatched_file_tasks.items()
            if (queue := candidates.get(key(identity)))
        }
        for file_task, node in pairs.items():
            del self.unmatched_file_tasks[file_task], self.unmatched_nodes[node]
        self.pairs |= pairs
        return len(pairs)


def _match_tasks(
    nodes: list[TaskNode], file_tasks: Sequence[FileTask], match_by: MatchBy | None
) -> dict[FileTask, TaskNode]:
    """Match by id, unless the ids show that the rows were renumbered or that the file is another schedule."""
    matcher = _TaskMatcher(nodes, file_tasks)
    has_ids = any(task.id for task in matcher.unmatched_file_tasks.values())
    exact_count = matcher.match_by_key(lambda task: task.id and (task.id, task.name))
    if match_by == "id":
        matcher.match_by_key(lambda task: task.id)
    reused_ids = {task.id for task in matcher.unmatched_file_tasks.values()} & {
        task.id for task in matcher.unmatched_nodes.values()
    }
    # One name under two ids is two tasks, unless the rows were renumbered.
    has_stable_ids = has_ids and match_by != "name" and len(reused_ids - {""}) < 2
    matcher.match_by_key(lambda task: (task.name, task.parent_name, task.start), only_without_id=has_stable_ids)
    matcher.match_by_key(lambda task: (task.name, task.parent_name), only_without_id=has_stable_ids)
    matcher.match_by_key(lambda task: task.name, only_without_id=has_stable_ids)
    if match_by is None and (renamed_count := matcher.match_by_key(lambda task: task.id)) > exact_count:
        file_task, node = matcher.pairs.popitem()
        raise NwdError(
            "INVALID_ARGUMENT",
            f"{renamed_count} ids in the file belong to tasks with other names: {file_task.name[:60]!r} has the id of "
            f"{node.task.name[:60]!r}. Nothing was changed.",
            "Pass match_by=id if they were renamed, or match_by=name if this is another schedule.",
        )
    return matcher.pairs
