"""Positions for the pins of a plan, so that none covers another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rectangle = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

_GAP_PIXELS = 2


def place_pins(
    anchors: NDArray[np.float64], radius: float, size: tuple[int, int], labels: Sequence[Rectangle] = ()
) -> list[tuple[float, float]]:
    """Return the centers of disjoint circles of `radius` in an image of `size`, each near one of `anchors`.

    All values are in pixels. Where there is space nearby, a circle covers no anchor and none of `labels`. The result is
    shorter than `anchors` if the image is full.
    """
    x, y = np.meshgrid(*(np.arange(radius + 1, extent - radius - 1, radius / 2) for extent in size))
    candidates, targets = (x + 1j * y).ravel(), anchors @ (1, 1j)
    penalties = np.zeros(len(candidates))
    for left, top, right, bottom in labels:
        is_over_label = (x > left - radius) & (x < right + radius) & (y > top - radius) & (y < bottom + radius)
        penalties[is_over_label.ravel()] = 2 * radius
    for target in targets:
        penalties[np.abs(candidates - target) < 1.5 * radius] = 6 * radius
    centers = []
    for target in targets:
        if not len(candidates):
            break
        # Of equally near positions, the one above the anchor is preferred.
        center = candidates[(np.abs(candidates - target + 0.5j * radius) + penalties).argmin()]
        centers.append((float(center.real), float(center.imag)))
        is_free = np.abs(candidates - center) >= 2 * radius + _GAP_PIXELS
        candidates, penalties = candidates[is_free], penalties[is_free]
    return centers
