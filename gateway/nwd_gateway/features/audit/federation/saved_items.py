"""Checks for empty or invalid sets, and for clash tests with unreliable results."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled, report_progress
from nwd_gateway.features.audit.federation.coverage import check_coverage
from nwd_gateway.features.audit.federation.findings import Federation, Finding, Severity, summarize_names
from nwd_gateway.features.clash.definitions.sides import SideResolver
from nwd_gateway.features.clash.results.loader import read_tests
from nwd_gateway.model.index.column import Positions
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest, ReadClashTests


class _TestProblem(NamedTuple):
    severity: Severity
    description: str
    advice: str


_RUN_ADVICE = "Run them with nwd_run_clash_tests."
_TEST_PROBLEMS = {
    "empty_side": _TestProblem(
        "error", "have an empty side, so find nothing", "Give them sides with nwd_save_clash_test."
    ),
    "outdated": _TestProblem("warning", "are outdated", _RUN_ADVICE),
    "partial": _TestProblem("warning", "were stopped part-way", _RUN_ADVICE),
    "never_run": _TestProblem("warning", "were never run", _RUN_ADVICE),
}


def check_saved_items(federation: Federation) -> Iterator[Finding]:
    """Yield findings on the clash tests and the sets of `federation`."""
    sides = SideResolver(federation.model)
    if federation.model.has_primitive(ReadClashTests):
        yield from _check_tests(federation, sides)
    # Last, because a template can contain hundreds of sets that a project does not use.
    yield from _check_sets(sides)


def _check_tests(federation: Federation, sides: SideResolver) -> Iterator[Finding]:
    tests_by_kind: defaultdict[str, list[ClashTest]] = defaultdict(list)
    positions_by_kind: defaultdict[str, list[Positions]] = defaultdict(list)
    for test in read_tests(federation.model):
        report_progress(f"Checking the test {test.name}")
        try:
            a, b = sides.get_positions(test, "a"), sides.get_positions(test, "b")
        except NwdError as error:
            _raise_unless_faulty_set(error)
            a = b = federation.elements[:0]
        has_pairs = (len(a) and (len(b) or test.a.self_intersect)) or (len(b) and test.b.self_intersect)
        kind: str = test.state if has_pairs else "empty_side"
        tests_by_kind[kind].append(test)
        positions_by_kind[kind] += [a, b]
    for kind, problem in _TEST_PROBLEMS.items():
        if tests := tests_by_kind[kind]:
            text = f"{len(tests)} clash test(s) {problem.description}: {summarize_names(test.name for test in tests)}."
            positions = np.unique(np.concatenate(positions_by_kind[kind]))
            yield Finding(problem.severity, f"test_{kind}", text, problem.advice, positions)
    if effective := [test for kind, tests in tests_by_kind.items() if kind != "empty_side" for test in tests]:
        yield from check_coverage(federation, sides, effective)


def _check_sets(sides: SideResolver) -> Iterator[Finding]:
    tree = sides.sets.tree
    path_counts = Counter(map(tree.get_path, entries := tree.list_leaves()))
    for index, entry in enumerate(entries):
        report_progress("Checking sets", index, len(entries))
        path = tree.get_path(entry)
        handle = f"set:{path if path_counts[path] == 1 else entry.id}"
        try:
            if not sides.sets.get_keys(entry):
                advice = "Correct it with nwd_save_set, or delete it with nwd_edit_saved_item."
                yield Finding("warning", "empty_set", f"The set {path} holds nothing.", advice, handle)
        except NwdError as error:
            _raise_unless_faulty_set(error)
            text = f"The set {path} cannot be evaluated. {error.message}"
            yield Finding("error", "faulty_set", text, "Save it again with nwd_save_set.", handle)


def _raise_unless_faulty_set(error: NwdError) -> None:
    raise_if_cancelled()
    if error.code not in ("INVALID_ARGUMENT", "NOT_FOUND", "UNSUPPORTED"):
        raise error
