"""Which ducts, pipes and fittings are connected, and which lie on one straight line, from their shapes alone."""

import math
from functools import cached_property

import numpy as np

from nwd_host.geometry.arrays import Floats, compute_lengths, cross
from nwd_host.geometry.body import Body
from nwd_host.geometry.proximity import find_gap
from nwd_host.geometry.sizes import Form, RunHint, measure_shape

JOINT_GAP_M = 0.01
"""The widest gap between two elements that are connected."""
_TOUCH_M = 0.001
_STRAIGHT_COSINE = math.cos(math.radians(2))


class Component:
    """A body with the box along its own axes."""

    def __init__(self, body: Body, form: Form, hint: RunHint | None = None) -> None:
        self.body = body
        dimensions, self.axes = measure_shape(body.corners, form, hint)
        self.is_segment = form == "segment" and not math.isnan(dimensions.length)
        """It is straight, and runs along the first of `axes`."""
        points = body.vertices @ self.axes.T
        low, high = points.min(axis=0), points.max(axis=0)
        self.center: Floats = (low + high) / 2 @ self.axes + body.origin
        self.extents: Floats = high - low

    @property
    def section_area(self) -> float:
        """Return the area in square meters of the box's face across the first axis."""
        return float(self.extents[1] * self.extents[2])

    @cached_property
    def ends(self) -> Floats:
        """The world centers (2, 3) of both ends of the first axis."""
        return self.center + np.outer((-0.5, 0.5), self.extents[0] * self.axes[0])

    def has_end_in(self, other: Component) -> bool:
        """Return whether this is a segment that ends in or on the box of `other`."""
        offsets = abs((self.ends - other.center) @ other.axes.T)
        return self.is_segment and bool((offsets <= other.extents / 2 + JOINT_GAP_M).all(axis=1).any())

    def is_in_line_with(self, segment: Component) -> bool:
        """Return whether this continues `segment`: as a parallel segment, or as a fitting around its center line."""
        if not self.is_segment:
            offsets = (self.body.vertices + (self.body.origin - segment.center)) @ segment.axes[1:].T
            return bool((offsets.min(axis=0) < 0).all() and (offsets.max(axis=0) > 0).all())
        # An eccentric reducer shifts the center line, but not out of the larger section.
        max_offset = max(self.extents[1:].min(), segment.extents[1:].min()) / 2
        offset = compute_lengths(cross(self.ends - segment.center, segment.axes[0])).min()
        return are_parallel(self.axes[0], segment.axes[0]) and bool(offset < max_offset)


def are_parallel(first: Floats, second: Floats) -> bool:
    """Return whether the unit vectors `first` and `second` are parallel or opposite, within 2 degrees."""
    return bool(abs(first @ second) >= _STRAIGHT_COSINE)


def are_joined_at_end(a: Component, b: Component) -> bool:
    """Return whether one of `a` and `b` is a segment that ends at the other."""
    return a.has_end_in(b) or b.has_end_in(a)


def are_joined_by_contact(a: Component, b: Component) -> bool:
    """Return whether `a` and `b` touch and one is no segment, as a tap on a duct or a valve on a tee."""
    return not (a.is_segment and b.is_segment) and find_gap(a.body, b.body, _TOUCH_M) is not None
