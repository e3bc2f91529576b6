"""Reading the results of many tests from a host, with as few requests and element lookups as possible."""

from collections.abc import Sequence
from typing import NamedTuple

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.model.index.host_reader import HostReader
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.clash import ClashGroup, ClashResult, ReadClashResults
from nwd_host.contract.saved_items import SavedId

_TESTS_PER_REQUEST = 200


class HostResults(NamedTuple):
    results: list[ClashResult]
    groups: list[ClashGroup]


class ResultReader:
    """A cache for one revision of the saved items. `previous` must be of the same revision of the tree.

    Navisworks is slow to return a result's elements, and no review changes them, so those of `previous` are reused.
    """

    def __init__(self, previous: ResultReader | None) -> None:
        self._complete: dict[SavedId, HostResults] = {}
        self._without_elements: dict[SavedId, HostResults] = {}
        self._reusable: dict[SavedId, HostResults] = previous._reusable if previous else {}

    def read_results(self, host: HostReader, test_ids: Sequence[SavedId]) -> list[HostResults]:
        """Return the results of each of `test_ids`, reading from `host` what is not cached."""
        stale_ids = [test_id for test_id in test_ids if test_id in self._reusable and test_id not in self._complete]
        for test_id, current in zip(stale_ids, self.read_without_elements(host, stale_ids), strict=True):
            old = {result.id: result for result in self._reusable[test_id].results}
            if all(result.id in old for result in current.results):
                results = [result._replace(a=old[result.id].a, b=old[result.id].b) for result in current.results]
                self._complete[test_id] = self._reusable[test_id] = HostResults(results, current.groups)
            self._without_elements.pop(test_id, None)
        unread_ids = [test_id for test_id in test_ids if test_id not in self._complete]
        fetched = _fetch_results(host, unread_ids, with_elements=True)
        self._complete |= fetched
        if host.connection.supports(Capability.REUSABLE_CLASH_RESULTS):
            self._reusable |= fetched
        return [self._complete[test_id] for test_id in test_ids]

    def read_without_elements(self, host: HostReader, test_ids: Sequence[SavedId]) -> list[HostResults]:
        """Return the results of each of `test_ids` like `read_results`, but `a` and `b` may be None."""
        cached = {test_id: self._complete.get(test_id) or self._without_elements.get(test_id) for test_id in test_ids}
        unread_ids = [test_id for test_id, results in cached.items() if not results]
        fetched = _fetch_results(host, unread_ids, with_elements=False)
        self._without_elements |= fetched
        return [cached[test_id] or fetched[test_id] for test_id in test_ids]


def _fetch_results(host: HostReader, test_ids: list[SavedId], *, with_elements: bool) -> dict[SavedId, HostResults]:
    fetched = {test_id: HostResults([], []) for test_id in test_ids}
    start: tuple[int, ...] = ()
    done_count = 0
    while done_count < len(test_ids):
        report_progress("Reading clash results", done_count, len(test_ids))
        batch = test_ids[done_count : done_count + _TESTS_PER_REQUEST]
        slices = host.call(ReadClashResults(tests=batch, start=start, with_elements=with_elements))
        for test_id, part in zip(batch, slices, strict=False):
            fetched[test_id].results.extend(part.results)
            fetched[test_id].groups.extend(part.groups)
            start = part.next or ()
            done_count += part.next is None
    return fetched
