"""Checks of our query results on the user's own document against Navisworks' Search.

Their notes go into a report that users share, so they hold counts and tab names, and never a value.
"""

import re
from collections.abc import Callable, Hashable
from itertools import islice

from nwd_gateway.cli.selftest.check_context import Check, CheckContext, Mismatch, NotApplicable
from nwd_gateway.cli.selftest.native_search import (
    ITEM_TAB,
    NativeModel,
    Sample,
    TreeSummary,
    build_condition,
    build_tab_condition,
)
from nwd_gateway.core.replies import Reply
from nwd_host.contract.bulk_reads import TypedValue
from nwd_host.contract.sets import SearchOption, SearchValue

_REVIT_ELEMENT_TAB = "LcRevitData_Element"
_REVIT_CATEGORY = "LcRevitPropertyElementCategory"
_REVIT_ONLY_CLASSES = ("LcRevit", "LcOaPartition")
_ITEM_NAME = "LcOaSceneBaseUserName"
_CASE_COUNT = 3
_WORD = re.compile(r"[A-Za-z]{3,}")
_THRESHOLD_FACTOR = 0.9371
"""Puts a threshold between the round lengths of a model, where rounding cannot decide a comparison."""


class CountComparisons:
    """Pairs of counts. The check fails if any pair differs."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._differs = False

    def add(self, label: str, actual: int, expected: int) -> None:
        """Record our count `actual` beside Search's count `expected`."""
        self._differs |= actual != expected
        self._notes.append(f"{label}: {actual}" + ("" if actual == expected else f", but Search finds {expected}"))

    def build_note(self) -> str:
        """Return the note of a passed check. Raise Mismatch, or NotApplicable if nothing was compared."""
        if not self._notes:
            raise NotApplicable("No sampled item has such a property.")
        if self._differs:
            raise Mismatch("; ".join(self._notes))
        return "; ".join(self._notes)


class DocumentChecks:
    """Each check's name, without `check_`, is its name in the report."""

    def __init__(self, native: NativeModel) -> None:
        self._native = native
        self.tree: TreeSummary | None = None

    def list_checks(self) -> list[Check]:
        """Return the checks in order. The first takes the samples that the others use."""
        return [
            self.check_classes_and_tabs,
            self.check_item_count,
            self.check_revit_elements,
            self.check_revit_categories,
            self.check_name_filters,
            self.check_text_filters,
            self.check_length_filters,
        ]

    def check_classes_and_tabs(self, context: CheckContext) -> str:
        """Summarize the tree, and check that its classes cover every item."""
        tree = self.tree = self._native.summarize_tree()
        counts = CountComparisons()
        item_count = sum(summary.item_count for summary in tree.classes)
        counts.add(f"items in {len(tree.classes)} classes", item_count, self._count_tab(ITEM_TAB))
        return counts.build_note()

    def check_item_count(self, context: CheckContext) -> str:
        """Compare the statistics' number of items."""
        counts = CountComparisons()
        statistics = context.call("get_model_statistics")
        counts.add("items", statistics["items"], self._count_tab(ITEM_TAB))
        return f"{counts.build_note()}; elements: {statistics['elements']}; models: {statistics['models']}"

    def check_revit_elements(self, context: CheckContext) -> str:
        """Check that every node with Revit's Element tab counts as one element."""
        counts = CountComparisons()
        for sample in self._select_samples(_is_revit_category, lambda sample: sample.spelling)[:1]:
            element_count = _count_elements(context, _build_filter(sample, "exists"))
            counts.add("elements", element_count, expected := self._count_tab(_REVIT_ELEMENT_TAB))
            if self.tree and all(summary.name.startswith(_REVIT_ONLY_CLASSES) for summary in self.tree.classes):
                counts.add("in the statistics", context.call("get_model_statistics")["elements"], expected)
        return counts.build_note()

    def check_revit_categories(self, context: CheckContext) -> str:
        """Compare `type` filters, totals and the statistics with the Element tab's category."""
        counts = CountComparisons()
        by_type = context.call("get_model_statistics")["by_type"]
        for case_number, sample in enumerate(self._select_samples(_is_revit_category, lambda sample: sample.value), 1):
            expected = self._count_equal(sample)
            of_type = {"property": "type", "operator": "equals", "value": sample.value}
            counts.add(f"category {case_number} found", _count_items(context, of_type), expected)
            counts.add(f"category {case_number} totalled", _count_elements(context, of_type), expected)
            if sample.value in by_type:
                counts.add(f"category {case_number} in the statistics", by_type[sample.value], expected)
        return counts.build_note()

    def check_name_filters(self, context: CheckContext) -> str:
        """Compare searches for a word of an item's name."""
        counts = CountComparisons()
        for case_number, sample in enumerate(self._select_samples(_is_item_name, _get_word), 1):
            word = _get_word(sample).swapcase()
            condition = build_condition(sample.spelling, "contains", SearchValue(data=word))
            condition = condition.model_copy(update={"options": condition.options | SearchOption.IGNORE_CASE})
            counts.add(
                f"word {case_number}", _count_items(context, {"value": word}), self._native.count_matches(condition)
            )
        return counts.build_note()

    def check_text_filters(self, context: CheckContext) -> str:
        """Compare `equals` and `exists` on a text property of several tabs."""
        counts = CountComparisons()
        for sample in self._select_samples(_is_plain_text, lambda sample: sample.spelling.category):
            tab = sample.spelling.category
            equal = _build_filter(sample, "equals") | {"value": sample.value, "case_sensitive": True}
            counts.add(f"equals in {tab}", _count_items(context, equal), self._count_equal(sample))
            expected = self._native.count_matches(build_condition(sample.spelling, "prop"))
            counts.add(f"exists in {tab}", _count_items(context, _build_filter(sample, "exists")), expected)
        return counts.build_note()

    def check_length_filters(self, context: CheckContext) -> str:
        """Compare `gt` on length properties."""
        counts = CountComparisons()
        for sample in self._select_samples(_is_length, lambda sample: sample.spelling):
            threshold = float(self._native.read_search_value(sample).data) * _THRESHOLD_FACTOR
            condition = build_condition(sample.spelling, "greater_than", SearchValue(kind="m", data=threshold))
            longer = _build_filter(sample, "gt") | {"value": threshold}
            counts.add(
                f"gt in {sample.spelling.category}",
                _count_items(context, longer),
                self._native.count_matches(condition),
            )
        return counts.build_note()

    def _select_samples(self, predicate: Callable[[Sample], bool], key: Callable[[Sample], Hashable]) -> list[Sample]:
        """Return up to `_CASE_COUNT` samples that meet `predicate` and differ in `key`, spread over the classes."""
        distinct = {key(sample): sample for sample in filter(predicate, self._native.samples)}
        return list(islice(distinct.values(), 0, None, len(distinct) // _CASE_COUNT or 1))[:_CASE_COUNT]

    def _count_tab(self, internal_name: str) -> int:
        return self._native.count_matches(build_tab_condition(internal_name))

    def _count_equal(self, sample: Sample) -> int:
        return self._native.count_matches(
            build_condition(sample.spelling, "equals", self._native.read_search_value(sample))
        )


def _count_items(context: CheckContext, condition: Reply) -> int:
    return int(context.call("find_items", filters=[condition], max_items=1)["total"])


def _count_elements(context: CheckContext, condition: Reply) -> int:
    return sum(row["count"] for row in context.fetch_rows("summarize_items", filters=[condition]))


def _build_filter(sample: Sample, operator: str) -> Reply:
    return {"category": sample.spelling.category, "property": sample.spelling.name, "operator": operator}


def _get_word(sample: Sample) -> str:
    return max(_WORD.findall(str(sample.value)), key=len, default="")


def _is_revit_category(sample: Sample) -> bool:
    names = (sample.spelling.internal_category, sample.spelling.internal_name)
    return names == (_REVIT_ELEMENT_TAB, _REVIT_CATEGORY) and bool(sample.value)


def _is_item_name(sample: Sample) -> bool:
    names = (sample.spelling.internal_category, sample.spelling.internal_name)
    return names == (ITEM_TAB, _ITEM_NAME) and bool(_get_word(sample))


def _is_plain_text(sample: Sample) -> bool:
    """Return whether the value starts with a word, so that our filter, unlike Search, cannot match it as a number."""
    return isinstance(sample.value, str) and bool(_WORD.match(sample.value)) and _is_nameable(sample)


def _is_length(sample: Sample) -> bool:
    return (
        isinstance(sample.value, TypedValue)
        and sample.value.kind == "m"
        and bool(sample.value.data)
        and _is_nameable(sample)
    )


def _is_nameable(sample: Sample) -> bool:
    """Return whether a filter can name this property of the model's author without the syntax for alternatives."""
    names = (sample.spelling.category, sample.spelling.name)
    return sample.spelling.internal_category != ITEM_TAB and not any(re.search(r"\||::|^\*?$", name) for name in names)
