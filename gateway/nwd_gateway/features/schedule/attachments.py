"""Resolution of the items of imported tasks: by GUID, by set, or by a property that holds the task's code."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.schedule.outline import union_positions
from nwd_gateway.features.schedule.task_reader import FileTask
from nwd_gateway.features.sets.evaluator import SetEvaluator
from nwd_gateway.formats.text_samples import TextSample, sample_names
from nwd_gateway.model.filters.arguments import Criteria, Filter
from nwd_gateway.model.filters.engine import find_matches
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import get_members, is_blank, to_text
from nwd_gateway.model.items.references import find_by_guid
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.saved_items import SavedEntry
from nwd_host.contract.schedule import Attachment

BY_SET_NAME = "sets"


class UnmatchedCodes(Result):
    """The property values that name no task, and the items that have them."""

    codes: TextSample = field(metadata=INLINE)
    items: int
    handle: str


class UnmatchedReferences(Result):
    """The file's references that the model lacks, and the model's task codes that the file lacks."""

    unknown_guids: TextSample | None = None
    unknown_sets: TextSample | None = None
    codes_without_task: UnmatchedCodes | None = None


class ResolvedAttachments(NamedTuple):
    attachments: dict[FileTask, Attachment]
    """Only tasks with a match are present, so that a file that matches nothing detaches nothing."""
    unmatched: UnmatchedReferences


class _ValueMatch(NamedTuple):
    tasks: list[FileTask]
    unknown_labels: list[str]


class AttachmentResolver:
    def __init__(self, model: Model, tasks: Sequence[FileTask]) -> None:
        self._model = model
        self._tasks = tasks
        self._evaluator = SetEvaluator(model)
        self._items: defaultdict[FileTask, list[Positions]] = defaultdict(list)
        self._sets: defaultdict[FileTask, list[SavedEntry]] = defaultdict(list)
        self._tasks_by_label: dict[str, list[FileTask]] = {}
        for field_name in ("name", "code"):  # a code takes precedence over a name
            tasks_by_label = defaultdict(list)
            for task in tasks:
                tasks_by_label[_normalize_label(getattr(task, field_name))].append(task)
            self._tasks_by_label |= tasks_by_label
        self._tasks_by_label.pop("", None)

    def resolve_attachments(self, attach_by: str | None) -> ResolvedAttachments:
        """Match each task's GUIDs and sets, then its label by `attach_by`: a property name, "sets" or None."""
        unknown_guids, unknown_sets, codes = self._match_guids(), self._match_named_sets(), None
        if attach_by and attach_by.strip().lower() == BY_SET_NAME:
            for entry in self._evaluator.tree.list_leaves():
                for task in self._tasks_by_label.get(_normalize_label(entry.name), ()):
                    self._sets[task].append(entry)
        elif attach_by:
            codes = self._match_property(attach_by)
        return ResolvedAttachments(
            {task: self._build_attachment(task) for task in self._tasks if task in self._items or task in self._sets},
            UnmatchedReferences(unknown_guids=unknown_guids, unknown_sets=unknown_sets, codes_without_task=codes),
        )

    def _build_attachment(self, task: FileTask) -> Attachment:
        sets = self._sets.get(task, [])
        if task not in self._items:
            return Attachment(sets=tuple(dict.fromkeys(entry.id for entry in sets)))
        tree = self._model.get_index().tree
        in_sets = [tree.get_positions(self._evaluator.get_keys(entry)) for entry in sets]
        positions = tree.select_topmost(union_positions([*self._items[task], *in_sets]))
        return Attachment(keys=tuple(tree.get_keys(positions)))

    def _match_guids(self) -> TextSample | None:
        if not (guids := dict.fromkeys(guid for task in self._tasks for guid in task.guids)):
            return None
        by_guid = find_by_guid(self._model, guids)
        for task in self._tasks:
            if matches := [by_guid[guid] for guid in task.guids if guid in by_guid]:
                self._items[task] += matches
        return sample_names([guid for guid in guids if guid not in by_guid])

    def _match_named_sets(self) -> TextSample | None:
        tree = self._evaluator.tree
        names = dict.fromkeys(name for task in self._tasks for name in task.sets)
        entries = {name: tree.find_entry(name) or tree.find_entry(name, include_folders=True) for name in names}
        for task in self._tasks:
            if leaves := [leaf for name in task.sets if (entry := entries[name]) for leaf in tree.list_leaves(entry)]:
                self._sets[task] += leaves
        return sample_names([name for name, entry in entries.items() if entry is None])

    def _match_property(self, name: str) -> UnmatchedCodes | None:
        items = find_matches(self._model, Criteria(filters=[Filter(property=name, operator="exists")])).items
        column = items.read_column(name)
        order = np.argsort(column.codes, kind="stable")
        codes, values = column.get_distinct_values()
        runs = np.split(items.positions[order], np.searchsorted(column.codes[order], codes))[1:]
        unknown_labels, unmatched_runs = [], []
        for value, positions in zip(values, runs, strict=True):
            match = self._find_tasks(value)
            for task in match.tasks:
                self._items[task].append(positions)
            if match.unknown_labels and not is_blank(value):
                unknown_labels += match.unknown_labels
                unmatched_runs.append(positions)
        if (sample := sample_names(list(dict.fromkeys(unknown_labels)))) is None:
            return None
        unmatched = items.with_positions(items.index.tree.select_topmost(union_positions(unmatched_runs)))
        return UnmatchedCodes(codes=sample, items=unmatched.total, handle=self._model.create_handle(unmatched))

    def _find_tasks(self, value: Value) -> _ValueMatch:
        """Match each code in `value`, which may list several: one task builds the item and another removes it."""
        texts = list(map(to_text, get_members(value)))
        if len(texts) == 1 and _normalize_label(texts[0]) not in self._tasks_by_label:
            parts = [part.strip() for part in re.split(r"[;,|\n]", texts[0]) if part.strip()]
            texts = parts if any(_normalize_label(part) in self._tasks_by_label for part in parts) else texts
        tasks = [task for text in texts for task in self._tasks_by_label.get(_normalize_label(text), ())]
        return _ValueMatch(tasks, [text for text in texts if _normalize_label(text) not in self._tasks_by_label])


def _normalize_label(text: str) -> str:
    return " ".join(text.split()).casefold()
