"""The task list as a table."""

from collections.abc import Callable, Sequence
from dataclasses import field
from datetime import date, datetime

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.schedule.outline import DateKind, TaskEntry, TaskOutline, get_task_period
from nwd_gateway.model.index.model import Model
from nwd_host.common.errors import NwdError
from nwd_host.contract.schedule import Task

_FIXED_COLUMNS = ("outline", "code", "name", "type", "start", "end", "items")


class TaskPage(Result):
    """A page of tasks. A filtered list also has the item count and handle of the tasks on all its pages."""

    table: TablePage = field(metadata=INLINE)
    item_count: int | None = None
    handle: str | None = None
    hint: str | None = None


def list_tasks(
    model: Model, page: Page, start: date | None, end: date | None, root_task: str | None, dates: DateKind
) -> TaskPage:
    """Return `page` of the tasks of `model` whose `dates` overlap the days from `start` to `end`.

    `root_task`, a code or name, limits the list to that task and its subtasks.
    """
    if start and end and end < start:
        raise NwdError("INVALID_ARGUMENT", f"end must not precede start. Received start={start} and end={end}.")
    outline = TaskOutline(model)
    entries = outline.find_subtrees(root_task) if root_task else outline.entries
    if start or end:
        entries = [
            entry
            for entry in entries
            if entry.task.enabled
            and (period := get_task_period(entry.task, dates))
            and period.last >= (start or date.min)
            and period.first <= (end or date.max)
        ]
    page_slice = page.get_slice(len(entries))
    is_filtered = bool(start or end or root_task)
    # Without a filter only the page's items are read: Navisworks is slow to evaluate a task's search.
    attached = outline.read_item_keys(entries if is_filtered else entries[page_slice])
    optional_columns = [
        name
        for name, get_value in _OPTIONAL_COLUMNS.items()
        if any(get_value(entry.task) is not None for entry in entries)
    ]
    rows = [
        _build_row(entry, len(keys), optional_columns)
        for entry, keys in zip(entries[page_slice], attached[page_slice] if is_filtered else attached, strict=True)
    ]
    table = page.build_table([*_FIXED_COLUMNS, *optional_columns], rows, len(entries))
    hint = None if outline.entries else "The document has no tasks; nwd_import_schedule adds them."
    if not is_filtered:
        return TaskPage(table=table, hint=hint)
    items = model.get_items(list(dict.fromkeys(key for keys in attached for key in keys)))
    return TaskPage(table=table, item_count=items.total, handle=model.create_handle(items), hint=hint)


def _format_timestamp(timestamp: datetime | None) -> str | None:
    """Omit the time at the start or end of a day, where it denotes the whole day."""
    return timestamp.isoformat(timespec="minutes").removesuffix("T00:00").removesuffix("T23:59") if timestamp else None


def _sum_costs(task: Task) -> float | None:
    costs = (task.material_cost, task.labor_cost, task.equipment_cost, task.subcontractor_cost)
    return None if all(cost is None for cost in costs) else round(sum(filter(None, costs)), 2)


_OPTIONAL_COLUMNS: dict[str, Callable[[Task], object]] = {
    "actual_start": lambda task: _format_timestamp(task.actual_start),
    "actual_end": lambda task: _format_timestamp(task.actual_end),
    "progress": lambda task: task.progress or None,
    "cost": _sum_costs,
    "disabled": lambda task: None if task.enabled else True,
}
"""Each is included only if a listed task has a value for it."""


def _build_row(entry: TaskEntry, item_count: int, optional_columns: Sequence[str]) -> list[object]:
    task, outline_number = entry.task, ".".join(str(index + 1) for index in entry.path)
    period = _format_timestamp(task.start), _format_timestamp(task.end)
    optional_cells = (_OPTIONAL_COLUMNS[name](task) for name in optional_columns)
    return [outline_number, task.code, task.name, task.type, *period, item_count, *optional_cells]
