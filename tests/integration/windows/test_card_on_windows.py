import ctypes
import sys
from ctypes import wintypes

import pytest

from nwd_host.activity import win32
from nwd_host.activity.placement import Rect

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="calls the Win32 API")

POPUP, MINIMIZED = 0x8000_0000, 0x2000_0000


@pytest.mark.parametrize("style", [POPUP, POPUP | MINIMIZED])
def test_the_bounds_scale_and_state_of_a_window_are_read(style):
    user32 = ctypes.WinDLL("user32")
    user32.CreateWindowExW.restype = wintypes.HWND
    window = user32.CreateWindowExW(0, "STATIC", "", wintypes.DWORD(style), 30, 40, 500, 300, None, None, None, None)
    if not window:
        pytest.skip("there is no desktop")
    try:
        assert win32.is_minimized(window) == bool(style & MINIMIZED)
        assert style & MINIMIZED or win32.get_window_bounds(window) == Rect(30, 40, 500, 300)
        assert win32.get_window_scale(window) >= 1
    finally:
        user32.DestroyWindow(wintypes.HWND(window))
    assert win32.get_window_bounds(window) is None
