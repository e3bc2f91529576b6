"""The document's clash tests, as conditions on pairs of elements."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.definitions.ignore_rules import find_ignored_clashes
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.results.records import NO_POINT, Clash, Element, ResultSet
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import ClashTest
from nwd_host.geometry.clashes import ClashKind


class Criterion(NamedTuple):
    """When two elements clash."""

    kind: ClashKind
    tolerance: float

    @property
    def gap(self) -> float:
        """Return the distance in meters that the elements must keep."""
        return self.tolerance if self.kind == "clearance" else 0.0


def get_criterion(test: ClashTest) -> Criterion:
    """Return the criterion of `test`."""
    return Criterion(test.type if test.type in ("clearance", "duplicate") else "hard", test.tolerance)


class ClashCriteria:
    """The tests and unresolved clashes of `result_sets`. An element is a position in the whole tree."""

    def __init__(self, model: Model, result_sets: Sequence[ResultSet]) -> None:
        self._index = model.get_index()
        self._resolver = SideResolver(model)
        self._sides: dict[str, list[Positions]] = {}
        self.tests = {result_set.test.id: result_set.test for result_set in result_sets}
        self.max_gap = max((get_criterion(test).gap for test in self.tests.values()), default=0.0)
        self._clashes_by_key: defaultdict[str, list[Clash]] = defaultdict(list)
        for result_set in result_sets:
            for clash in result_set.clashes:
                if clash.status != "resolved" and clash.a.key and clash.b.key:
                    self._clashes_by_key[clash.a.key].append(clash)
                    self._clashes_by_key[clash.b.key].append(clash)

    def list_clashes(self, element: int) -> list[tuple[int, Clash]]:
        """Return each unresolved clash of `element`, after its other element."""
        (key,) = self._index.tree.get_keys(np.array([element], np.int32))
        clashes = self._clashes_by_key.get(key, [])
        partners = self._index.tree.get_positions([c.b.key if c.a.key == key else c.a.key for c in clashes])
        return list(zip(partners.tolist(), clashes, strict=True))

    def get_gap(self, first: int, second: int) -> float:
        """Return the distance in meters that clearance tests require between the elements `first` and `second`."""
        tests = (test for test in self.tests.values() if test.type == "clearance")
        return max((test.tolerance for test in tests if self._is_covered(test, first, second)), default=0.0)

    def find_tests(self, first: int, second: int) -> list[ClashTest]:
        """Return the hard and clearance tests that would report a clash between `first` and `second`."""
        return [
            test for test in self.tests.values() if test.type != "duplicate" and self._is_covered(test, first, second)
        ]

    def _is_covered(self, test: ClashTest, first: int, second: int) -> bool:
        elements = np.array([first, second], np.int32)
        in_a, in_b = self._test_membership(test, elements)
        is_across = (in_a & in_b[::-1]).any()
        if not (is_across or (test.a.self_intersect and in_a.all()) or (test.b.self_intersect and in_b.all())):
            return False
        a, b = (Element(key=key) for key in self._index.tree.get_keys(elements))
        return not find_ignored_clashes(self._resolver, test, [Clash("", test.id, "", "new", None, NO_POINT, a, b)])

    def _test_membership(self, test: ClashTest, elements: Positions) -> list[Mask]:
        """Return for each side of `test` which of `elements` it has, wholly or in part."""
        tree = self._index.tree
        if test.id not in self._sides:
            self._sides[test.id] = [
                tree.select_topmost(self._resolver.get_positions(test, name)) for name in SIDE_NAMES
            ]
        # Subtrees are ranges of positions. One overlaps an element's if more start before its end than end before it.
        return [
            roots.searchsorted(tree.ends[elements]) > tree.ends[roots].searchsorted(elements, "right")
            for roots in self._sides[test.id]
        ]
