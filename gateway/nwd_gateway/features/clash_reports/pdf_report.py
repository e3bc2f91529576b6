"""The meeting pack: a PDF with the overview, the key plans and a page for each issue."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nwd_gateway.features.clash.results.records import Element, parse_time
from nwd_gateway.features.clash_reports.images import convert_to_jpeg
from nwd_gateway.features.clash_reports.issues import (
    KEY_PREFIX,
    ClashReport,
    Issue,
    format_element,
    join_truncated,
    rank_by_frequency,
)
from nwd_gateway.features.clash_reports.overview import Overview, TrendPoint, build_overview, group_into_bars
from nwd_gateway.features.clash_reports.review_text import STATUS_COLORS
from nwd_gateway.features.visibility.colors import SIDE_A_COLOR, SIDE_B_COLOR, format_hex_color
from nwd_gateway.formats.pdf.writer import write_pdf
from nwd_gateway.formats.xml_files import sanitize_xml_text

DEFAULT_PAGE_COUNT, PAGE_LIMIT = 30, 500

_MAX_TREND_POINTS = 10
_MAX_COMMENTS, _MAX_COMMENT_LENGTH = 8, 1000
_MAX_LISTED_ELEMENTS = 2


def write_pdf_report(path: Path, report: ClashReport) -> str | None:
    """Write the pack of `report` to `path`. Return a warning if no installed font has some of its characters."""
    overview = build_overview(report)
    images = {"logo.png": report.logo} if report.logo else {}

    def add_image(content: bytes | None, extension: str) -> str | None:
        if content is None:
            return None
        images[name := f"{len(images)}.{extension}"] = content
        return name

    indexes = {issue: index for index, issue in enumerate(report.issues)}
    values = _describe_overview(report, overview) | {
        "key_plans": [
            {
                "level": _shorten_text(plan.level),
                "image": add_image(plan.png, "png"),
                "issue_indexes": [indexes[issue] for issue in plan.issues],
            }
            for plan in overview.key_plans
        ],
        "issues": [
            _describe_issue(report, issue)
            | {"image": add_image(issue.png, "jpg"), "plan_image": add_image(issue.plan_png, "png")}
            for issue in report.issues
        ],
    }
    jpeg_names = [name for name in images if name.endswith(".jpg")]
    with ThreadPoolExecutor(2) as executor:
        jpegs = executor.map(convert_to_jpeg, [images[name] for name in jpeg_names])
        images.update(zip(jpeg_names, jpegs, strict=True))
    if missing_texts := write_pdf(path, "clash_pack.typ", values, images):
        listed = join_truncated(missing_texts, 8)
        return f"No installed font has {listed}, so the PDF shows boxes. Install a font for it and restart nwd-mcp."
    return None


def _describe_overview(report: ClashReport, overview: Overview) -> dict[str, object]:
    summary, tests = overview.summary, [results.test for results in report.all_tests]
    outdated = [_shorten_text(test.name) for test in tests if test.state == "outdated"]
    scope = f"{len(tests):,} clash tests" if len(tests) > 1 else tests[0].name
    is_complete = len(report.issues) == summary.issue_count
    return {
        "title": _shorten_text(report.title, 200),
        "short_title": _shorten_text(report.title, 100),
        "subtitle": _shorten_text(
            " · ".join(filter(None, (report.model.document.title, scope, report.filter_description))), 300
        ),
        "date": f"{report.created_at:%Y-%m-%d}",
        "has_logo": bool(report.logo),
        "warnings": [f"The model or test has changed since the last run of {join_truncated(outdated)}."]
        if outdated
        else [],
        "summary": summary._asdict(),
        "breakdowns": {
            "kind": _describe_bars({kind.title(): count for kind, count in summary.kind_counts.items()}, "Unknown"),
            "owner": _describe_bars(summary.assignee_counts, "Unassigned"),
            "level": _describe_bars(summary.level_counts, "No level"),
        },
        "trend": list(map(_describe_trend_point, overview.trend[-_MAX_TREND_POINTS:])),
        "trend_note": _describe_trend(report, overview.trend),
        "matrix": {
            "trades": [_shorten_text(trade, 40) for trade in overview.matrix.trades],
            "counts": overview.matrix.counts,
        },
        "issues_heading": "Issues" if is_complete else f"Top issues: {len(report.issues):,} of {summary.issue_count:,}",
        "status_colors": {status: colors._asdict() for status, colors in STATUS_COLORS.items()},
        "side_colors": [format_hex_color(SIDE_A_COLOR), format_hex_color(SIDE_B_COLOR)],
    }


def _describe_bars(counts: dict[str, int], blank_label: str) -> list[tuple[str, int]]:
    return [
        (_shorten_text(label, 40) or blank_label, sum(counts[name] for name in names))
        for label, names in group_into_bars(counts)
    ]


def _describe_trend_point(point: TrendPoint) -> dict[str, object]:
    time = parse_time(point.time)
    label = f"{time.astimezone():%d %b\n%H:%M}" if time else ""
    return {"label": label, "open": point.open_count, "new": point.new_count, "closed": point.closed_count}


def _describe_trend(report: ClashReport, trend: Sequence[TrendPoint]) -> str:
    notes = (
        "This is the first recorded run." if len(trend) == 1 else "",
        f"The last {_MAX_TREND_POINTS} of {len(trend):,} runs." if len(trend) > _MAX_TREND_POINTS else "",
        "The trend counts all clashes of these tests." if report.filter_description else "",
    )
    return " ".join(filter(None, notes))


def _describe_issue(report: ClashReport, issue: Issue) -> dict[str, object]:
    comments = [
        {
            "author": _shorten_text(comment.author),
            "date": comment.date[:10],
            "text": _shorten_text(comment.text, _MAX_COMMENT_LENGTH),
        }
        for comment in issue.comments[-_MAX_COMMENTS:]
    ]
    references = (
        _shorten_text(issue.test_name, 70),
        issue.created and f"found {issue.created[:10]}",
        KEY_PREFIX + issue.key,
    )
    trades = zip(*map(report.get_trades, issue.current_clashes), strict=True)
    return {
        "label": f"#{issue.number}" if issue.number else issue.label,
        "references": list(filter(None, references)),
        "name": _shorten_text(issue.name, 200),
        "status": issue.status,
        "kinds": issue.kinds,
        "priority": issue.priority,
        "clash_count": len(issue.clashes),
        "extent": _describe_extent(issue),
        "owner": _shorten_text(join_truncated(issue.assignees)),
        "due": issue.due,
        "is_overdue": issue.is_overdue(report.created_at.date()),
        "level": _shorten_text(join_truncated(issue.levels, 2)),
        "location": _shorten_text(join_truncated(issue.locations, 2)),
        "cause": _shorten_text(issue.cause, 500),
        "fix": _shorten_text(issue.fix, 500),
        "sides": [
            _describe_side(elements, side_trades) for elements, side_trades in zip(issue.sides, trades, strict=True)
        ],
        "comments": comments,
        "comment_count": len(issue.comments),
    }


def _describe_extent(issue: Issue) -> str:
    count = f"{len(issue.clashes):,} clashes" if len(issue.clashes) > 1 else "1 clash"
    if issue.distance is None:
        return count
    bound = "" if len(issue.clashes) == 1 else "up to " if issue.distance < 0 else "at least "
    return f"{count}, {bound}{abs(issue.distance) * 1000:,.0f} mm {'deep' if issue.distance < 0 else 'apart'}"


def _describe_side(elements: Sequence[Element], trades: Sequence[str]) -> dict[str, object]:
    names = join_truncated(
        [_shorten_text(format_element(element), 90) for element in elements], _MAX_LISTED_ELEMENTS, "\n"
    )
    return {
        "trade": _shorten_text(join_truncated(rank_by_frequency(trades), 2)),
        "elements": names.split("\n"),
    }


def _shorten_text(text: str, max_length: int = 120) -> str:
    """Return `text` on one line, without control characters, and with an ellipsis if it exceeds `max_length`."""
    line = " ".join(sanitize_xml_text(text).split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"
