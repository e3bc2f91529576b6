"""The images of issues: a close-up of each, a plan of each wide one, and the key plan of each level."""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from dataclasses import field
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.results import Result
from nwd_gateway.features.clash.groups.issues import rank_issues
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import OPEN_STATUSES
from nwd_gateway.features.clash_reports.issues import ClashReport, Issue, KeyPlan, build_issues, sort_by_trade_share
from nwd_gateway.features.views.clash_scenes import build_close_up, split_sides
from nwd_gateway.features.views.display import LevelPins
from nwd_gateway.features.views.images import PlanPin, compute_hidden_keys, render_clash_image
from nwd_gateway.features.views.level_content import FLOOR_FINISH_M
from nwd_gateway.features.visibility.colors import OTHER_VALUES_COLOR
from nwd_gateway.model.index.levels import Level
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.resolvers import ClashSides
from nwd_host.contract.clash import ReadClashTests
from nwd_host.contract.primitive import Point

if TYPE_CHECKING:
    from nwd_gateway.features.views.plans import LevelPlan

IMAGE_WIDTH, IMAGE_HEIGHT = 640, 480

_WIDE_ISSUE_M = 4.0
_CLOSE_UP_RADIUS_M = 1.5
_MAX_LEVEL_PINS = 60
_KEY_PLAN_SIZE = (1600, 1100)


class ImageCounts(Result):
    pictures: int
    without_picture: dict[str, int] = field(default_factory=dict)
    """The number of issues without an image, by reason."""


def get_issue_sides(issue: Issue) -> ClashSides:
    """Return the item keys of both sides of `issue`, and its clash points."""
    a, b = ([element.key for element in side if element.key] for side in issue.sides)
    return ClashSides(a, b, [clash.point for clash in issue.current_clashes if clash.has_point])


def capture_report_images(report: ClashReport, limit: int, *, with_key_plans: bool) -> ImageCounts:
    """Set the images of at most `limit` issues of `report` that have elements of its model on both sides.

    Each gets `png` and `scene`. For a wide issue these show its deepest clash, and `plan_png` shows all of it.
    `with_key_plans` also sets `report.key_plans`, if any issue gets an image.
    """
    if not limit:
        return ImageCounts(pictures=0)
    model, issues = report.model, sort_by_trade_share(report)
    renderable = [(issue, sides) for issue in issues if (sides := get_issue_sides(issue)).a and sides.b]
    image_count = min(limit, len(renderable))
    # Only the thread that draws the plans calls this.
    get_plan = cache(partial(_read_level_plan, model))
    issues_by_level = _group_by_level(model, report.issues if with_key_plans and renderable else [])
    key_plans: list[KeyPlan] = []

    def capture_close_up(issue: Issue, sides: ClashSides) -> None:
        if _is_wide(sides):
            point = _get_pin_point(issue)
            nearby_points = [other for other in sides.points if math.dist(point, other) <= _CLOSE_UP_RADIUS_M]
            sides = ClashSides(sides.a, sides.b, nearby_points)
        issue.png, issue.scene = render_clash_image(model, sides, IMAGE_WIDTH, IMAGE_HEIGHT)

    def capture_plan(issue: Issue, sides: ClashSides) -> None:
        if level := _find_level_name(model, _get_pin_point(issue)):
            _capture_issue_plan(model, get_plan(level), issue, sides)

    def capture_key_plan(level: str) -> None:
        pins = [_build_pin(issue) for issue in issues_by_level[level]]
        png = get_plan(level).render_key_plan(_KEY_PLAN_SIZE, pins, _format_issue_count(len(pins)))
        key_plans.append(KeyPlan(level, png, issues_by_level[level]))

    levels = dict.fromkeys(level.name for level in model.get_levels().levels) if issues_by_level else {}
    _run_image_tasks(
        [partial(capture_close_up, issue, sides) for issue, sides in renderable[:limit]],
        [partial(capture_key_plan, level) for level in levels if level in issues_by_level]
        + [partial(capture_plan, issue, sides) for issue, sides in renderable[:limit] if _is_wide(sides)],
    )
    report.key_plans = key_plans
    omitted = {
        "past max_pictures": len(renderable) - image_count,
        "elements not in the model": len(issues) - len(renderable),
    }
    return ImageCounts(pictures=image_count, without_picture={key: count for key, count in omitted.items() if count})


def find_level_pins(model: Model, item_ids: Sequence[str], level: Level) -> LevelPins:
    """Return pins for the numbered issues of `model` at `level`: those that `item_ids` names, or else the open ones."""
    if not model.has_primitive(ReadClashTests):
        return LevelPins((), "")
    issues = [issue for issue in build_issues(loader.load_named_results(model)) if issue.number]
    if sides := split_sides(model, item_ids).sides:
        points = set(sides.points)
        issues = [issue for issue in issues if any(clash.point in points for clash in issue.clashes)]
    else:
        issues = [issue for issue in issues if issue.status in OPEN_STATUSES]
    issues = _group_by_level(model, issues)[model.get_levels().find_level_name(level.elevation)]
    if len(issues) > _MAX_LEVEL_PINS:
        issues = list(map(Issue, rank_issues(model, [clash for issue in issues for clash in issue.clashes])))
    pins = [_build_pin(issue) for issue in issues[:_MAX_LEVEL_PINS]]
    summary = _format_issue_count(len(issues)) if issues else ""
    return LevelPins(pins, summary if len(pins) == len(issues) else f"The {len(pins)} most urgent of {summary}")


def _run_image_tasks(close_ups: Sequence[Callable[[], None]], plans: Sequence[Callable[[], None]]) -> None:
    """Run `plans` in order, concurrently with `close_ups`.

    A plan is mostly drawn in the gateway and a close-up in the host, which two threads keep supplied with requests.
    """
    executors = ThreadPoolExecutor(2, "nwd-close-ups"), ThreadPoolExecutor(1, "nwd-plans")
    try:
        futures = [
            executor.submit(copy_context().run, task)
            for executor, tasks in zip(executors, (close_ups, plans), strict=True)
            for task in tasks
        ]
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            report_progress("Taking pictures", count, len(futures))
    finally:
        for executor in executors:
            executor.shutdown(wait=False, cancel_futures=True)
        for executor in executors:
            executor.shutdown()


def _is_wide(sides: ClashSides) -> bool:
    return bool(sides.points and np.ptp(sides.points, axis=0).max() > _WIDE_ISSUE_M)


def _read_level_plan(model: Model, level: str) -> LevelPlan:
    from nwd_gateway.features.views.plans import LevelPlan

    return LevelPlan(model, level)


def _capture_issue_plan(model: Model, plan: LevelPlan, issue: Issue, sides: ClashSides) -> None:
    from nwd_gateway.features.views.plans import PlanOptions

    options = PlanOptions(
        pins=[_build_pin(issue)],
        points=sides.points,
        highlights=build_close_up(model, sides).paints,
        other_items="hide",
        hidden=compute_hidden_keys(model, [*sides.a, *sides.b]),
        subject_boxes=np.tile(sides.points, 2),
        detail="The pin marks the close-up",
    )
    image, issue.plan_scene = plan.render_image((IMAGE_WIDTH, IMAGE_HEIGHT), options)
    issue.plan_png = image.png


def _get_pin_point(issue: Issue) -> Point:
    """Return the point of the deepest clash of `issue` that has one."""
    return next(clash.point for clash in (issue.deepest_clash, *issue.current_clashes) if clash.has_point)


def _build_pin(issue: Issue) -> PlanPin:
    return PlanPin(
        issue.label or str(issue.number),
        _get_pin_point(issue),
        None if issue.status in OPEN_STATUSES else OTHER_VALUES_COLOR,
    )


def _find_level_name(model: Model, point: Point) -> str | None:
    return model.get_levels().find_level_name(point[2], FLOOR_FINISH_M)


def _group_by_level(model: Model, issues: Sequence[Issue]) -> defaultdict[str | None, list[Issue]]:
    issues_by_level: defaultdict[str | None, list[Issue]] = defaultdict(list)
    for issue in issues:
        if any(clash.has_point for clash in issue.current_clashes):
            issues_by_level[_find_level_name(model, _get_pin_point(issue))].append(issue)
    return issues_by_level


def _format_issue_count(count: int) -> str:
    return f"{count:,} issue{'' if count == 1 else 's'}"


def convert_to_jpeg(png: bytes) -> bytes:
    """Convert `png` to a much smaller JPEG, for files that are sent by email."""
    import PIL.Image

    PIL.Image.open(io.BytesIO(png)).convert("RGB").save(output := io.BytesIO(), "JPEG", quality=80, optimize=True)
    return output.getvalue()
