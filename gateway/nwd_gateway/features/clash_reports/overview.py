"""The figures that the PDF and HTML reports show before their issues."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nwd_gateway.features.clash.history.trend import compute_trend
from nwd_gateway.features.clash.results.records import OPEN_STATUSES, Clash, count_statuses
from nwd_gateway.features.clash_reports.issues import ClashReport, KeyPlan, build_issues
from nwd_host.contract.clash import Status

_MAX_BAR_COUNT, _MAX_TRADE_COUNT = 6, 10
_OTHER_TRADES = "Others"


class Summary(NamedTuple):
    issue_count: int
    open_issue_count: int
    overdue_issue_count: int
    unassigned_issue_count: int
    clash_count: int
    open_clash_count: int
    status_counts: dict[Status, int]
    kind_counts: dict[str, int]
    assignee_counts: dict[str, int]
    level_counts: dict[str, int]
    """These three count the open clashes, the most frequent value first. The empty string stands for no value."""


class TradeMatrix(NamedTuple):
    trades: list[str]
    counts: list[list[int]]
    """The open clashes between each two trades. Symmetric; the diagonal counts those within a trade."""


class TrendPoint(NamedTuple):
    """The clashes of the report's tests after one run."""

    time: str
    """ISO 8601."""
    open_count: int
    new_count: int
    closed_count: int


class Overview(NamedTuple):
    summary: Summary
    matrix: TradeMatrix
    trend: list[TrendPoint]
    """Oldest first."""
    key_plans: Sequence[KeyPlan]
    """From the lowest level up."""


def build_overview(report: ClashReport) -> Overview:
    """Return the overview of `report`. Its figures include the issues that `top` omitted from the report."""
    open_clashes = [clash for clash in report.all_clashes if clash.status in OPEN_STATUSES]
    trend = [
        TrendPoint(point.time.isoformat(), point.open, point.new + point.reopened, point.fixed + point.vanished)
        for point in compute_trend(report.model, [results.test for results in report.all_tests])
    ]
    return Overview(_build_summary(report, open_clashes), _build_matrix(report, open_clashes), trend, report.key_plans)


def group_into_bars(counts: Mapping[str, int]) -> list[tuple[str, list[str]]]:
    """Return each bar's label and names: one for each of the most frequent names in `counts`, and one for the rest."""
    names = sorted(counts, key=lambda name: (-counts[name], name))
    bars = [(name, [name]) for name in names]
    if len(bars) > _MAX_BAR_COUNT:
        remainder = names[_MAX_BAR_COUNT - 1 :]
        bars[_MAX_BAR_COUNT - 1 :] = [(f"{len(remainder)} others", remainder)]
    return bars


def _build_summary(report: ClashReport, open_clashes: list[Clash]) -> Summary:
    issues = build_issues(report.all_tests)
    open_issues = [issue for issue in issues if issue.status in OPEN_STATUSES]
    return Summary(
        issue_count=len(issues),
        open_issue_count=len(open_issues),
        overdue_issue_count=sum(issue.is_overdue(report.created_at.date()) for issue in open_issues),
        unassigned_issue_count=sum(not issue.assignees for issue in open_issues),
        clash_count=len(report.all_clashes),
        open_clash_count=len(open_clashes),
        status_counts=count_statuses(report.all_clashes),
        kind_counts=dict(Counter(map(report.get_kind, open_clashes)).most_common()),
        assignee_counts=dict(Counter(clash.assignee for clash in open_clashes).most_common()),
        level_counts=dict(Counter(clash.level for clash in open_clashes).most_common()),
    )


def _build_matrix(report: ClashReport, clashes: list[Clash]) -> TradeMatrix:
    pairs = Counter(map(report.get_trades, clashes))
    totals: Counter[str] = Counter()
    for pair, count in pairs.items():
        totals.update(dict.fromkeys(pair, count))
    trades = [trade for trade, _ in totals.most_common()]
    if len(trades) > _MAX_TRADE_COUNT:
        trades[_MAX_TRADE_COUNT - 1 :] = [_OTHER_TRADES]
    indexes = {trade: index for index, trade in enumerate(trades)}
    counts = [[0] * len(trades) for _ in trades]
    for pair, count in pairs.items():
        a, b = (indexes.get(trade, len(trades) - 1) for trade in pair)
        counts[a][b] += count
        counts[b][a] = counts[a][b]
    return TradeMatrix(trades, counts)
