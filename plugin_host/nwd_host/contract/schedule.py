"""The construction schedule: an outline of tasks, the items attached to them, and how each type of task is shown."""

from typing import Literal

from pydantic import NaiveDatetime

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Edit, Message, Read
from nwd_host.contract.saved_items import SavedId

TaskPath = tuple[int, ...]
"""A task's sibling index at each level of the outline. It is valid until the saved items change."""


class Task(Message):
    """A task. Its dates are in the site's local time, with no time zone."""

    name: str = ""
    code: str = ""
    """The activity code, which TimeLiner calls the display id."""
    unique_id: str = ""
    """The id that the scheduling application assigned."""
    type: str = ""
    enabled: bool = True
    start: NaiveDatetime | None = None
    end: NaiveDatetime | None = None
    actual_start: NaiveDatetime | None = None
    actual_end: NaiveDatetime | None = None
    progress: float | None = None
    """Percent."""
    material_cost: float | None = None
    labor_cost: float | None = None
    equipment_cost: float | None = None
    subcontractor_cost: float | None = None


class TaskAppearance(Message):
    mode: Literal["unstated", "model", "hidden", "colour"] = "unstated"
    colour: tuple[int, int, int] = (0, 0, 0)
    transparency: float = 0


class TaskType(Message):
    name: str
    before: TaskAppearance = TaskAppearance()
    during: TaskAppearance = TaskAppearance()
    after: TaskAppearance = TaskAppearance()


class Attachment(Message):
    """Either items or live references to sets. TimeLiner cannot hold both."""

    keys: tuple[Key, ...] = ()
    sets: tuple[SavedId, ...] = ()


class TaskSlice(Message):
    tasks: list[tuple[TaskPath, Task]]
    """In outline order."""
    next: TaskPath | None = None


class ReadTasks(Read[TaskSlice]):
    start: TaskPath = (0,)


class ReadTaskTypes(Read[list[TaskType]]):
    pass


class ReadAttachments(Read[list[Attachment]]):
    """Read the attachment of each leading task that the time slice allows."""

    tasks: list[TaskPath]


class OutlineEntry(Message):
    path: TaskPath
    was: TaskPath | None = None
    """The path of the existing task that this entry updates. Its host-specific data is preserved."""
    task: Task | None = None
    """None leaves the fields unchanged, as for `attachment`."""
    attachment: Attachment | None = None


class StoreSchedule(Edit[None]):
    """Replace the entire outline. A task that is the `was` of no entry is removed."""

    entries: list[OutlineEntry]
    """In outline order."""
    new_types: tuple[TaskType, ...] = ()
