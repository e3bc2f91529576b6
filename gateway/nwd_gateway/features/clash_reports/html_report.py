"""The HTML report: one self-contained file that can be emailed, opened offline and printed."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results.records import OPEN_STATUSES, Clash, count_statuses
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline
from nwd_gateway.features.clash_reports.issue_scenes import build_issue_scenes
from nwd_gateway.features.clash_reports.issues import KEY_PREFIX, UNASSIGNED, ClashReport, Issue, join_truncated
from nwd_gateway.features.clash_reports.overview import build_overview, group_into_bars
from nwd_gateway.features.clash_reports.review_text import STATUS_COLORS
from nwd_gateway.features.clash_reports.tracker import BASELINE_HEADING
from nwd_gateway.features.visibility.colors import SIDE_A_COLOR, SIDE_B_COLOR, format_hex_color
from nwd_gateway.formats.pages.renderer import write_html_page
from nwd_host.contract.clash import STATUSES, Status

_NO_LEVEL = "No level"
_MAX_LISTED_CLASHES = 8_000
"""Divided among the issues, so that a browser still opens the page quickly."""
_MAX_CLASHES_PER_REPLY_ROW = 5000
"""The number of clash keys that fit in a CSV cell. The reply to a larger group has several rows."""
_FILE_BYTES_PER_ISSUE, _IMAGE_BYTES_PER_ISSUE = 145_000, 50_000
"""These keep 100 issues under 15 MB. A shorter report may be as large as one of 100 issues."""
_MIN_SCENE_BYTES, _MAX_SCENE_BYTES = 10_000, 100_000
_VIEWER_BYTES = 1_000_000
_IMAGE_SCALES = (1, 0.8, 0.6, 0.45, 0.3)


class _Bar(NamedTuple):
    name: str
    counts: dict[Status, int]
    total: int


def write_html_report(path: Path, report: ClashReport) -> None:
    """Write the issues of `report` to `path`."""
    issues, test_names = report.issues, {results.test.id: results.test.name for results in report.tests}
    breakdowns = {
        "assignee": _build_bars(report.clashes, lambda clash: clash.assignee or UNASSIGNED),
        "level": _build_bars(report.clashes, lambda clash: clash.level or _NO_LEVEL),
        "test": _build_bars(report.clashes, lambda clash: test_names[clash.test]),
    }
    used_statuses = {issue.status for issue in issues}
    statuses = [(status, status.title()) for status in STATUSES if status in used_statuses]
    overview = build_overview(report)
    illustrated = [issue for issue in issues if issue.png]
    budget_count = max(100, len(illustrated))
    plans = [*(plan.png for plan in overview.key_plans), *(issue.plan_png for issue in issues)]
    write_page = partial(
        write_html_page,
        path,
        "clash_report.html",
        report=report,
        overview=overview,
        images=_encode_images([issue.png for issue in issues], plans, budget_count * _IMAGE_BYTES_PER_ISSUE),
        baseline_heading=BASELINE_HEADING,
        list_reply_rows=_list_reply_rows,
        counts=count_statuses(report.clashes),
        test_names=list(test_names.values()),
        outdated=[results.test.name for results in report.tests if results.test.state == "outdated"],
        breakdowns={heading: bars for heading, bars in breakdowns.items() if len(bars) > 1},
        filters=[
            (
                "statuses",
                "Status",
                ([("open", "Still open")] if used_statuses & OPEN_STATUSES and used_statuses - OPEN_STATUSES else [])
                + statuses,
            ),
            ("assignees", "Assignee", _list_filter_options((issue.assignees for issue in issues), UNASSIGNED)),
            ("levels", "Level", _list_filter_options((issue.levels for issue in issues), _NO_LEVEL)),
            ("tests", "Test", _list_filter_options(([issue.test_name] for issue in issues), "")),
        ],
        has_images=bool(illustrated),
        max_listed_clashes=max(
            _MAX_LISTED_CLASHES // len(issues), 100 if len(report.clashes) <= _MAX_LISTED_CLASHES else 2
        ),
        statuses=STATUSES,
        open_statuses=OPEN_STATUSES,
        status_colors=STATUS_COLORS,
        side_colors=(format_hex_color(SIDE_A_COLOR), format_hex_color(SIDE_B_COLOR)),
        unassigned=UNASSIGNED,
        key_prefix=KEY_PREFIX,
        join_truncated=join_truncated,
    )
    write_page(scenes={})
    if illustrated:
        # The 3D views get the bytes that the rest of the page leaves. Base64 adds a third.
        free_bytes = (budget_count * _FILE_BYTES_PER_ISSUE - _VIEWER_BYTES - path.stat().st_size) * 3 // 4
        scene_bytes = min(max(free_bytes // len(illustrated), _MIN_SCENE_BYTES), _MAX_SCENE_BYTES)
        write_page(scenes=build_issue_scenes(report.model, illustrated, scene_bytes))


def _list_reply_rows(issue: Issue) -> list[tuple[str, str]]:
    """Return the key and the baseline of each row that a reply to `issue` has in the saved CSV file."""
    rows = []
    for start in range(0, len(issue.clashes), _MAX_CLASHES_PER_REPLY_ROW):
        key = f"{issue.key}-{start}" if start else issue.key
        part = Issue(issue.clashes[start : start + _MAX_CLASHES_PER_REPLY_ROW])
        rows.append((KEY_PREFIX + key, ExportBaseline.from_issue(part, key).to_uri()))
    return rows


def _encode_images(
    close_ups: Sequence[bytes | None], plans: Sequence[bytes | None], max_bytes: int
) -> dict[bytes, bytes]:
    """Map the PNG `close_ups` to JPEG and `plans` to palette PNG, scaled down until they total `max_bytes`."""
    import PIL.Image

    def encode_image(png: bytes, scale: float, *, is_plan: bool) -> bytes:
        raise_if_cancelled()
        image, output = PIL.Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
        image.thumbnail((image.width * scale, image.height * scale))
        if is_plan:
            image.quantize(128, PIL.Image.Quantize.FASTOCTREE).save(output, "PNG")
        else:
            image.save(output, "JPEG", quality=80, optimize=True)
        return output.getvalue()

    for scale in _IMAGE_SCALES:
        images = {png: encode_image(png, scale, is_plan=False) for png in set(close_ups) if png}
        images |= {png: encode_image(png, scale, is_plan=True) for png in set(plans) if png}
        if sum(len(images[png]) for png in (*close_ups, *plans) if png) <= max_bytes:
            break
    return images


def _list_filter_options(values: Iterable[list[str]], blank_label: str) -> list[tuple[str, str]]:
    distinct = {value for issue_values in values for value in issue_values or [""]}
    return [(value, value or blank_label) for value in sorted(distinct, key=lambda text: (not text, text.casefold()))]


def _build_bars(clashes: Sequence[Clash], get_name: Callable[[Clash], str]) -> list[_Bar]:
    """Return the bars of `clashes`, grouped by `get_name`, with their status counts."""
    members: defaultdict[str, list[Clash]] = defaultdict(list)
    for clash in clashes:
        members[get_name(clash)].append(clash)
    bars = []
    for label, names in group_into_bars({name: len(group) for name, group in members.items()}):
        group = [clash for name in names for clash in members[name]]
        bars.append(_Bar(label, count_statuses(group), len(group)))
    return bars
