"""The cause and the suggested fix of each issue in a report."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

from nwd_gateway.features.clash.history.causes import describe_issue_cause, find_causes
from nwd_gateway.features.clash.results.records import OPEN_STATUSES, Clash
from nwd_gateway.features.clash_reports.issues import ClashReport, Issue
from nwd_gateway.model.index.model import Model

_REMEDIES = {
    "penetration": "Provide an opening where the service passes through; the opening schedule gives its size.",
    "embedded": "Approve the embedded run if it is intended; otherwise reroute it.",
}
"""For the kinds that a small move rarely clears, so that no time is spent searching for one."""


@contextmanager
def add_advice_concurrently(report: ClashReport, max_fix_count: int) -> Iterator[None]:
    """Set `cause` on the issues of `report`, and `fix` on the first `max_fix_count`, while the `with` block runs.

    The search for fixes runs in the gateway, so it can overlap with the host's rendering.
    """

    def add_advice() -> None:
        _add_causes(report.model, report.issues)
        _add_fixes(report, report.issues[:max_fix_count])

    with ThreadPoolExecutor(1, "nwd-advice") as executor:
        pending = executor.submit(copy_context().run, add_advice)
        yield
        pending.result()


def _add_causes(model: Model, issues: Sequence[Issue]) -> None:
    """Set `cause` on each of `issues` that a recorded change of `model` explains."""
    causes = find_causes(model, [clash for issue in issues for clash in issue.current_clashes])
    for issue in issues:
        text = describe_issue_cause([causes[clash.id] for clash in issue.current_clashes if clash.id in causes])
        issue.cause = text and f"{text[0].upper()}{text[1:]}."


def _add_fixes(report: ClashReport, issues: Sequence[Issue]) -> None:
    """Set `fix` on each open one of `issues`: a move that was tested, why there is none, or the remedy for its kind."""
    from nwd_gateway.features.fixes.suggestions import suggest_moves

    searched: dict[Issue, list[Clash]] = {}
    for issue in issues:
        clashes = [clash for clash in issue.clashes if clash.status in OPEN_STATUSES]
        if (kinds := set(map(report.get_kind, clashes))) <= _REMEDIES.keys():
            issue.fix = " ".join(remedy for kind, remedy in _REMEDIES.items() if kind in kinds)
        else:
            searched[issue] = clashes
    for issue, suggestion in zip(searched, suggest_moves(report.model, list(searched.values())), strict=True):
        issue.fix = suggestion.description
