"""The card's position. Rectangles are in screen pixels; sizes and offsets are device-independent."""

from typing import NamedTuple

from nwd_host.common.settings import Corner, Settings

CARD_WIDTH = 340
COLLAPSED_HEIGHT = 62
_SIDE_INSET = 16
_TOP_INSET = 156  # clear of the title bar and the ribbon, whose buttons the user needs
_BOTTOM_INSET = 40  # clear of the status bar


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    def contains(self, x: float, y: float) -> bool:
        """Return whether the point (`x`, `y`) is inside this rectangle."""
        return self.x <= x < self.right and self.y <= y < self.bottom

    def clamp_to(self, area: Rect) -> Rect:
        """Return this rectangle moved by the shortest distance that puts it inside `area`."""
        x, y = min(self.x, area.right - self.width), min(self.y, area.bottom - self.height)
        return self._replace(x=max(x, area.x), y=max(y, area.y))


def get_corner_bounds(window: Rect, scale: float, corner: Corner) -> Rect:
    """Return the bounds of the collapsed card in `corner` of `window`, at the DPI factor `scale`."""
    width, height, side = round(CARD_WIDTH * scale), round(COLLAPSED_HEIGHT * scale), round(_SIDE_INSET * scale)
    x = window.x + side if corner.endswith("left") else window.right - side - width
    if corner.startswith("top"):
        return Rect(x, window.y + round(_TOP_INSET * scale), width, height)
    return Rect(x, window.bottom - round(_BOTTOM_INSET * scale) - height, width, height)


def get_collapsed_bounds(window: Rect, scale: float, settings: Settings) -> Rect:
    """Return the collapsed card's bounds in `window` at the DPI factor `scale`, before clamping.

    The drag offset in `settings` applies only while dragging is enabled.
    """
    corner_bounds = get_corner_bounds(window, scale, settings.toast_corner)
    if not settings.toast_draggable:
        return corner_bounds
    return corner_bounds._replace(
        x=corner_bounds.x + round(settings.toast_offset_x * scale),
        y=corner_bounds.y + round(settings.toast_offset_y * scale),
    )


def compute_offset_settings(collapsed: Rect, window: Rect, scale: float, corner: Corner) -> dict[str, float]:
    """Return the offset settings that put the card at `collapsed`, relative to `corner` of `window` at `scale`."""
    corner_bounds = get_corner_bounds(window, scale, corner)
    return {
        "toast_offset_x": round((collapsed.x - corner_bounds.x) / scale, 1),
        "toast_offset_y": round((collapsed.y - corner_bounds.y) / scale, 1),
    }


def get_expanded_bounds(
    collapsed: Rect, work_area: Rect, corner: Corner, expanded_height: int, expansion: float
) -> Rect:
    """Return the card's bounds in `work_area` at `expansion` (0 to 1) of `expanded_height` pixels.

    `corner` sets the preferred direction. The result always covers `collapsed`, so that the pointer stays on it.
    """
    growth = expanded_height - collapsed.height
    space_above, space_below = collapsed.y - work_area.y, work_area.bottom - collapsed.bottom
    if corner.startswith("bottom"):
        upward = space_above >= growth or space_above >= space_below
    else:
        upward = space_below < growth and space_above > space_below
    height = collapsed.height + round(growth * expansion)
    return collapsed._replace(y=collapsed.bottom - height if upward else collapsed.y, height=height).clamp_to(work_area)
