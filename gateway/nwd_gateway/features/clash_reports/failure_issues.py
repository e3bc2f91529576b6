"""Failures of geometric rules and of IDS specifications as the issues of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nwd_gateway.features.check_failures import FAILURE_PREFIX, Failure
from nwd_gateway.features.clash.results.elements import ElementCache
from nwd_gateway.features.clash.results.locations import Locator
from nwd_gateway.features.clash.results.records import NO_POINT, Element
from nwd_gateway.features.clash_reports.failure_reviews import read_failure_reviews
from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import ClashResult


@dataclass(eq=False, kw_only=True)
class FailureIssue(Issue):
    """An issue whose only clash holds the review, the element and the location of `failure`."""

    failure: Failure
    obstacles: list[Element]

    @cached_property
    def sides(self) -> tuple[list[Element], list[Element]]:
        """The failed element, and its obstacles."""
        return [self.clashes[0].a], self.obstacles


def build_failure_issues(model: Model, failures: Sequence[Failure]) -> list[FailureIssue]:
    """Return an issue for each of `failures` of `model`, with its stored review."""
    keys = (key for failure in failures for key in (failure.element, *failure.obstacles))
    elements = ElementCache().get_boxed_elements(model, keys)
    reviews = read_failure_reviews(model, (FAILURE_PREFIX + failure.key for failure in failures))
    results = []
    for failure in failures:
        box = elements[failure.element].box if failure.element else None
        x, y, z = np.mean(failure.points or ([box[:3], box[3:]] if box else [NO_POINT]), axis=0).tolist()
        results.append(ClashResult("", "", "new", None, (x, y, z), None, None))
    locations = zip(*Locator().locate_results(model, results), strict=True)
    issues = []
    for failure, review, result, (level, grid, room) in zip(failures, reviews, results, locations, strict=True):
        element = elements.get(failure.element) or Element(failure.label)
        clash = review._replace(a=element, point=result.point, level=level, grid=grid, room=room)
        obstacles = [elements[key] for key in failure.obstacles]
        issues.append(FailureIssue([clash], failure.rule, kinds=[failure.check], failure=failure, obstacles=obstacles))
    return issues
