"""Geometry of Navisworks' main window and the desktop, and the guard for .NET callbacks."""

import logging
from collections.abc import Callable
from typing import Any

from System.Drawing import Rectangle
from System.Windows.Forms import Control, Screen

from nwd_host.activity import win32
from nwd_host.activity.placement import Rect
from nwd_host.server.work_queue import Interrupted

log = logging.getLogger(__name__)


def _to_rect(bounds: Any) -> Rect:
    return Rect(bounds.X, bounds.Y, bounds.Width, bounds.Height)


def get_window_bounds(window: Any) -> Rect:
    """Return the bounds of the .NET `window`, in screen pixels."""
    return win32.get_window_bounds(window.Handle.ToInt64()) or _to_rect(Control.FromHandle(window.Handle).Bounds)


def is_minimized(window: Any) -> bool:
    """Return whether the .NET `window` is minimized."""
    return win32.is_minimized(window.Handle.ToInt64())


def get_window_scale(window: Any) -> float:
    """Return the screen pixels per device-independent pixel of the .NET `window`."""
    return win32.get_window_scale(window.Handle.ToInt64())


def get_nearest_work_area(bounds: Rect) -> Rect:
    """Return the work area of the screen nearest to `bounds`, in screen pixels."""
    return _to_rect(Screen.FromRectangle(Rectangle(*bounds)).WorkingArea)


def guard_callback(callback: Callable[..., object]) -> Callable[..., None]:
    """Wrap `callback` for .NET to call: an exception that escaped would open Navisworks' crash dialog."""

    def guarded_callback(*arguments: object) -> None:
        try:
            callback(*arguments)
        except Interrupted:
            pass  # Intended for a script that pumps messages; its gateway repeats the cancellation.
        except Exception:
            log.exception("A window callback failed")

    return guarded_callback
