"""A pytest plug-in that ends a run with its skipped tests, grouped by reason, so that no gap goes unnoticed."""

from collections import Counter, defaultdict


def pytest_terminal_summary(terminalreporter):
    """Print each skip reason with its count and its tests. Under xdist, the controller has every worker's reports."""
    tests_by_reason = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", ()):
        _, _, message = report.longrepr
        tests_by_reason[message.removeprefix("Skipped: ")][report.nodeid.partition("[")[0]] += 1
    if tests_by_reason:
        terminalreporter.section("skipped tests, by reason", yellow=True)
    for reason, case_counts in sorted(tests_by_reason.items(), key=lambda group: (-group[1].total(), group[0])):
        terminalreporter.line(f"{case_counts.total()} skipped: {reason}")
        for test_name, case_count in sorted(case_counts.items()):
            terminalreporter.line(f"    {test_name}" + (f" ({case_count} cases)" if case_count > 1 else ""))
