"""The appearance of the model on a date of the schedule."""

import datetime
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Literal, NamedTuple

import numpy as np

from nwd_gateway.core.pagination import TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.schedule.outline import (
    DateKind,
    ElementCount,
    Period,
    TaskOutline,
    find_unattached_elements,
    get_task_period,
    union_positions,
)
from nwd_gateway.features.schedule.task_types import (
    DEFAULT_TASK_TYPE,
    HIDDEN_APPEARANCE,
    MODEL_APPEARANCE,
    build_default_task_type,
)
from nwd_gateway.features.visibility.colors import format_hex_color
from nwd_gateway.features.visibility.legends import Legend, LegendKey, clear_legends, record_legend
from nwd_gateway.model.index.column import Mask, Positions, mask_to_positions
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.index.tree import Tree
from nwd_gateway.model.items.key_slices import read_keys
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Edit
from nwd_host.contract.schedule import ReadTaskTypes, TaskAppearance, TaskType
from nwd_host.contract.visibility import (
    AppearanceOverride,
    ReadHidden,
    ResetAppearance,
    RgbColor,
    SetAppearance,
    SetHidden,
)

Phase = Literal["not started", "finished", "in progress"]
_UNSCHEDULED = -1


class ScheduleView(Result):
    """The legend of the states that the model shows on a date."""

    date: datetime.date
    legend: TablePage = field(metadata=INLINE)
    elements_without_task: ElementCount
    undo: UndoStep = field(metadata=INLINE)


class ScheduleViewReset(Result):
    restored_items: int
    undo: UndoStep = field(metadata=INLINE)


class _TaskState(NamedTuple):
    type: str
    phase: Phase
    appearance: TaskAppearance


class _Assignment(NamedTuple):
    """The state that one task gives its items. Of several tasks of an item, the highest `precedence` applies."""

    precedence: tuple[int, int]
    state: _TaskState
    positions: Positions


def show_schedule(model: Model, day: datetime.date | None, dates: DateKind) -> ScheduleView | ScheduleViewReset:
    """Show the attached items of `model` as of `day` by the `dates` of their tasks. Other items are unchanged.

    If `day` is None, the attached items get their model appearance back.
    """
    outline, tree = TaskOutline(model), model.get_index().tree
    disabled = {entry.path for entry in outline.entries if not entry.task.enabled}
    attached = list(map(tree.get_positions, outline.read_item_keys(outline.entries)))
    if not any(map(len, attached)):
        message = "No task has items attached." if attached else "The document has no tasks."
        raise NwdError("NOT_FOUND", message, "nwd_import_schedule adds tasks, and attaches items with attach_by.")
    types = {task_type.name: task_type for task_type in model.call(ReadTaskTypes())}
    assignments = []
    for entry, positions in zip(outline.entries, attached, strict=True):
        if day and len(positions) and (period := get_task_period(entry.task, dates)) and not entry.is_within(disabled):
            task_type = types.get(entry.task.type) or build_default_task_type(entry.task.type or DEFAULT_TASK_TYPE)
            assignments.append(_assign_state(day, period, task_type, positions))
    states: dict[_TaskState, int] = {}
    state_indexes = np.full(len(tree), _UNSCHEDULED, np.int32)
    for assignment in sorted(assignments, key=lambda assignment: assignment.precedence):
        state_indexes[tree.expand_subtrees(assignment.positions)] = states.setdefault(assignment.state, len(states))

    scheduled = union_positions(attached)
    edits = _plan_edits(model, tree, scheduled, state_indexes, list(states))
    if day is None:
        undo = model.apply_edits("end the schedule view", edits).undo
        clear_legends(model)
        return ScheduleViewReset(restored_items=len(scheduled), undo=undo)
    # Read before the edit, which can change the revision of the properties.
    unattached = find_unattached_elements(model, mask_to_positions(state_indexes != _UNSCHEDULED))
    view = ScheduleView(
        date=day,
        elements_without_task=ElementCount(count=unattached.total, handle=model.create_handle(unattached)),
        legend=_build_legend(model, state_indexes, list(states)),
        undo=model.apply_edits(f"show the schedule on {day}", edits).undo,
    )
    _record_image_legend(model, f"{day} ({dates} dates)", state_indexes, list(states))
    return view


def _record_image_legend(model: Model, title: str, state_indexes: Positions, states: Sequence[_TaskState]) -> None:
    tree = model.get_index().tree
    keys, layers = [], list[tuple[Positions, RgbColor | None]]()
    for state_index, state in enumerate(states):
        roots, appearance = _find_complete_subtrees(tree, state_indexes == state_index), state.appearance
        if appearance == HIDDEN_APPEARANCE:
            layers.append((roots, None))
        elif appearance.mode == "colour" and appearance.colour and len(roots):
            layers.append((roots, appearance.colour))
            keys.append(LegendKey(f"{state.type}, {state.phase}", appearance.colour))
    record_legend(model, Legend(title, keys), layers, _find_complete_subtrees(tree, state_indexes != _UNSCHEDULED))


def _assign_state(day: datetime.date, period: Period, task_type: TaskType, positions: Positions) -> _Assignment:
    """Rank the task in progress that started last highest, then the last to finish, then the first to start."""
    during = MODEL_APPEARANCE if task_type.during.mode == "unstated" else task_type.during
    if day < period.first:
        before = HIDDEN_APPEARANCE if task_type.before.mode == "unstated" else task_type.before
        return _Assignment((0, -period.first.toordinal()), _TaskState(task_type.name, "not started", before), positions)
    if day > period.last:
        after = during if task_type.after.mode == "unstated" else task_type.after
        return _Assignment((1, period.last.toordinal()), _TaskState(task_type.name, "finished", after), positions)
    return _Assignment((2, period.first.toordinal()), _TaskState(task_type.name, "in progress", during), positions)


def _plan_edits(
    model: Model, tree: Tree, scheduled: Positions, state_indexes: Positions, states: Sequence[_TaskState]
) -> list[Edit[Any]]:
    def find_roots(appearance: TaskAppearance) -> Positions:
        indexes = [index for index, state in enumerate(states) if state.appearance == appearance]
        return _find_complete_subtrees(tree, np.isin(state_indexes, indexes))

    to_hide, hidden = find_roots(HIDDEN_APPEARANCE), tree.get_positions(read_keys(model, ReadHidden()))
    to_show = np.setdiff1d(hidden[tree.to_mask(tree.expand_subtrees(scheduled))[hidden]], to_hide)
    overrides = [
        AppearanceOverride(keys=tree.get_keys(find_roots(tint)), colour=tint.colour, transparency=tint.transparency)
        for tint in dict.fromkeys(state.appearance for state in states if state.appearance.mode == "colour")
    ]
    return [
        SetHidden(keys=tree.get_keys(to_show), hidden=False),
        SetHidden(keys=tree.get_keys(np.setdiff1d(to_hide, hidden)), hidden=True),
        ResetAppearance(keys=tree.get_keys(tree.select_topmost(scheduled))),
        SetAppearance(paints=overrides),
    ]


def _find_complete_subtrees(tree: Tree, mask: Mask) -> Positions:
    """Return the roots of the subtrees that lie entirely in `mask`: hiding and color apply to all descendants."""
    is_incomplete = tree.to_mask(tree.expand_ancestors(mask_to_positions(~mask)))
    return tree.select_topmost(mask_to_positions(mask & ~is_incomplete))


def _build_legend(model: Model, state_indexes: Positions, states: Sequence[_TaskState]) -> TablePage:
    index, rows = model.get_index(), []
    for state_index, state in enumerate(states):
        nodes = index.tree.expand_subtrees(_find_complete_subtrees(index.tree, state_indexes == state_index))
        elements = model.get_all_items().with_positions(index.elements.find_distinct_owners(nodes))
        appearance = state.appearance
        label = format_hex_color(appearance.colour) if appearance.mode == "colour" else appearance.mode
        if elements.total:
            rows.append([state.type, state.phase, label, elements.total, model.create_handle(elements)])
    return TablePage(columns=["type", "phase", "shown_as", "elements", "handle"], rows=rows, total=len(rows))
