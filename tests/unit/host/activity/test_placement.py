import pytest
from hypothesis import given
from hypothesis import strategies as st

from nwd_host.activity.placement import (
    Rect,
    compute_offset_settings,
    get_collapsed_bounds,
    get_corner_bounds,
    get_expanded_bounds,
)
from nwd_host.common.settings import Settings

SCREEN = Rect(-1920, 0, 1920, 1040)
WINDOW = Rect(-1800, 50, 1200, 900)
CORNERS = ("top_left", "top_right", "bottom_left", "bottom_right")


@pytest.mark.parametrize(
    ("corner", "position"), list(zip(CORNERS, [(-1784, 206), (-956, 206), (-1784, 848), (-956, 848)], strict=True))
)
def test_each_corner_is_relative_to_the_window(corner, position):
    assert get_corner_bounds(WINDOW, 1, corner)[:2] == position


def test_an_offset_is_device_independent_and_applies_only_while_dragging_is_enabled():
    corner_bounds = get_corner_bounds(WINDOW, 2, "top_left")
    dropped = corner_bounds._replace(x=corner_bounds.x + 100, y=corner_bounds.y - 40)
    offset = compute_offset_settings(dropped, WINDOW, 2, "top_left")
    assert offset == {"toast_offset_x": 50, "toast_offset_y": -20}
    assert get_collapsed_bounds(WINDOW, 2, Settings(toast_draggable=True, **offset)) == dropped
    assert get_collapsed_bounds(WINDOW, 2, Settings(**offset)) == corner_bounds
    assert corner_bounds.width == 680


@pytest.mark.parametrize(
    ("corner", "y", "top"),
    [("top_left", 500, 500), ("bottom_left", 500, 362), ("top_left", 950, 812), ("bottom_left", 20, 20)],
)
def test_bottom_corners_grow_upward_and_any_flips_where_there_is_no_room(corner, y, top):
    assert get_expanded_bounds(Rect(-900, y, 340, 62), SCREEN, corner, 200, 1) == Rect(-900, top, 340, 200)


@given(st.integers(-9000, 9000), st.integers(-9000, 9000), st.sampled_from(CORNERS), st.floats(0, 1))
def test_the_card_is_on_the_screen_and_covers_its_collapsed_bounds(x, y, corner, expansion):
    collapsed = Rect(x, y, 340, 62).clamp_to(SCREEN)
    card = get_expanded_bounds(collapsed, SCREEN, corner, 200, expansion)
    assert SCREEN.contains(card.x, card.y) and SCREEN.contains(card.right - 1, card.bottom - 1)
    assert card.y <= collapsed.y and card.bottom >= collapsed.bottom
