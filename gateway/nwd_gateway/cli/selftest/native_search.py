"""Queries of the open document through Navisworks' own Search. Nothing here uses the index or the filter engine."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from nwd_gateway.hosts.connection import Connection
from nwd_host.contract.bulk_reads import ReadProperties, Spelling, Value
from nwd_host.contract.document import ReadDocument
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Primitive
from nwd_host.contract.selection import KeySlice
from nwd_host.contract.sets import (
    NativeSearch,
    ReadSearchValues,
    RunSearch,
    SearchCondition,
    SearchName,
    SearchOption,
    SearchTest,
    SearchValue,
    SetContent,
)
from nwd_host.contract.wire import ExpectedRevisions

ITEM_TAB = "LcOaNode"

_CLASS_NAME = "LcOaSceneBaseClassName"
"""Not the class display name, which in a Revit export holds the family's and the type's names."""
_MAX_CLASS_COUNT = 100
_MAX_TAB_COUNT = 200
_SAMPLE_SIZE = 25


class ClassSummary(BaseModel):
    """The items of one node class."""

    name: str
    item_count: int
    tabs: list[str]
    """The internal names of the tabs that a sample of these items has."""


class TabSummary(BaseModel):
    """The items that have one property tab."""

    name: str
    display_name: str
    item_count: int


class TreeSummary(BaseModel):
    """The classes and tabs of a document, with no property value."""

    classes: list[ClassSummary]
    tabs: list[TabSummary]
    tabs_not_counted: int


class Sample(NamedTuple):
    """One property of one item."""

    key: Key
    spelling: Spelling
    value: Value


def build_condition(spelling: Spelling, test: SearchTest, value: SearchValue | None = None) -> SearchCondition:
    """Return a condition on the property with the display names of `spelling`, which is how users name it."""
    return SearchCondition(
        category=SearchName(spelling.category),
        property=SearchName(spelling.name),
        test=test,
        value=value or SearchValue(),
        options=SearchOption.IGNORE_CATEGORY_NAME | SearchOption.IGNORE_PROPERTY_NAME,
    )


def build_tab_condition(internal_name: str, display_name: str | None = None) -> SearchCondition:
    """Return a condition for having this tab, under any display name if `display_name` is None."""
    options = SearchOption.IGNORE_CATEGORY_DISPLAY_NAME if display_name is None else 0
    return SearchCondition(category=SearchName(display_name or "", internal_name), test="attrib", options=options)


class NativeModel:
    """The document that is open on `connection`. Calls fail if its tree changes."""

    def __init__(self, connection: Connection) -> None:
        revisions = connection.call(ReadDocument()).revisions
        self._connection = connection
        self._expected_revisions = ExpectedRevisions(tree=revisions.tree)
        self.samples: list[Sample] = []
        """Filled by `summarize_tree`."""

    def count_matches(self, *conditions: SearchCondition) -> int:
        """Return how many items meet all `conditions`, counting matches below other matches too."""
        return self._search(*conditions).total

    def read_search_value(self, sample: Sample) -> SearchValue:
        """Return the value of `sample` with its exact type, which a native comparison needs."""
        return self._call(ReadSearchValues(keys=[sample.key], spelling=sample.spelling))[0]

    def summarize_tree(self) -> TreeSummary:
        """Count the items of every class, sample each class, and count the items that have each sampled tab."""
        classes: list[ClassSummary] = []
        remaining = [build_tab_condition(ITEM_TAB)]
        while len(classes) < _MAX_CLASS_COUNT and (keys := self._search(*remaining).keys):
            class_samples = (
                sample for sample in self._read_samples(keys[:1]) if sample.spelling.internal_name == _CLASS_NAME
            )
            if (first := next(class_samples, None)) is None:
                break
            of_class = build_condition(first.spelling, "equals", self.read_search_value(first))
            matches = self._search(of_class)
            samples = list(self._read_samples(matches.keys[:: len(matches.keys) // _SAMPLE_SIZE + 1]))
            self.samples += samples
            tab_names = sorted({sample.spelling.internal_category for sample in samples})
            classes.append(ClassSummary(name=str(of_class.value.data), item_count=matches.total, tabs=tab_names))
            remaining.append(of_class.model_copy(update={"options": of_class.options | SearchOption.NEGATE}))
        names = sorted({(sample.spelling.internal_category, sample.spelling.category) for sample in self.samples})
        tabs = [
            TabSummary(
                name=name,
                display_name=display_name,
                item_count=self.count_matches(build_tab_condition(name, display_name)),
            )
            for name, display_name in names[:_MAX_TAB_COUNT]
        ]
        return TreeSummary(classes=classes, tabs=tabs, tabs_not_counted=len(names) - len(tabs))

    def _read_samples(self, keys: list[Key]) -> Iterator[Sample]:
        while keys:
            values = self._call(ReadProperties(keys=keys))
            for hits in values.hits:
                for item_index, value_index in zip(hits.items, hits.values, strict=True):
                    yield Sample(keys[item_index], hits.spelling, values.values[value_index])
            keys = keys[values.done :]

    def _search(self, *conditions: SearchCondition) -> KeySlice:
        return self._call(RunSearch(content=SetContent(search=NativeSearch(conditions=list(conditions)))))

    def _call[R](self, request: Primitive[R]) -> R:
        return self._connection.call(request, self._expected_revisions)
