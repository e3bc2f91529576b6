"""Win32 queries about a foreign window and the desktop. On other platforms they return defaults."""

import ctypes
import sys
from ctypes import wintypes
from typing import Any

from nwd_host.activity.placement import Rect

_GET_CLIENT_AREA_ANIMATION = 0x1042
_user32: Any = None
if sys.platform == "win32":
    _user32 = ctypes.WinDLL("user32")


def get_window_bounds(window_handle: int) -> Rect | None:
    """Return the bounds of `window_handle` in screen pixels, or None if they are unavailable."""
    edges = wintypes.RECT()
    if _user32 and _user32.GetWindowRect(wintypes.HWND(window_handle), ctypes.byref(edges)):
        return Rect(edges.left, edges.top, edges.right - edges.left, edges.bottom - edges.top)
    return None


def is_minimized(window_handle: int) -> bool:
    """Return whether the window `window_handle` is minimized."""
    return bool(_user32 and _user32.IsIconic(wintypes.HWND(window_handle)))


def get_window_scale(window_handle: int) -> float:
    """Return the screen pixels per device-independent pixel of `window_handle`."""
    dots_per_inch: int = _user32.GetDpiForWindow(wintypes.HWND(window_handle)) if _user32 else 0
    return dots_per_inch / 96 or 1.0


def is_animation_enabled() -> bool:
    """Return the "Animation effects" setting of Windows."""
    enabled = wintypes.BOOL(True)
    if _user32:
        _user32.SystemParametersInfoW(_GET_CLIENT_AREA_ANIMATION, 0, ctypes.byref(enabled), 0)
    return bool(enabled.value)
