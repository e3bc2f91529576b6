"""The modal dialog that blocks Navisworks, accessed only through Win32: on any thread, and without blocking."""

import ctypes
import re
import sys
from collections.abc import Callable
from ctypes import wintypes

from nwd_host.contract.status import Dialog

assert sys.platform == "win32"

_WM_COMMAND, _WM_SYSCOMMAND, _SC_CLOSE = 0x0111, 0x0112, 0xF060
_GWL_STYLE, _GWL_EXSTYLE = -16, -20
_WS_EX_TOOLWINDOW, _WS_EX_NOACTIVATE = 0x80, 0x0800_0000
_WS_CAPTION = 0x00C0_0000
_PUSH_BUTTON_STYLES = (0, 1, 0xB, 0xC, 0xD, 0xE, 0xF)  # plain, default, owner-drawn, split and command links
_MAX_TEXT_LENGTH = 2000
_MAX_CONTROL_COUNT = 200

_Visitor = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
_user32 = ctypes.WinDLL("user32")
_user32.GetParent.restype = wintypes.HWND


class Dialogs:
    def __init__(self, main_window: int) -> None:
        self._main_window = wintypes.HWND(main_window)

    def get_current(self) -> Dialog | None:
        """Return the open modal dialog, if any."""
        window = self._find_modal_window()
        if window is None:
            return None
        texts = [text for label in _find_controls(window, "static") if (text := _get_window_text(label))]
        return Dialog(title=_get_window_text(window), text="\n".join(texts), buttons=list(_find_buttons(window)))

    def press_button(self, caption: str) -> bool:
        """Click the dialog's button whose caption is exactly `caption`, without waiting. Return whether it exists."""
        window = self._find_modal_window()
        button = None if window is None else _find_buttons(window).get(caption)
        if button is None:
            return False
        # BM_CLICK is lost on a dialog that is not the active window; this is what a click sends.
        control_id = wintypes.WPARAM(_user32.GetDlgCtrlID(button) & 0xFFFF)
        return bool(_user32.PostMessageW(wintypes.HWND(_user32.GetParent(button)), _WM_COMMAND, control_id, button))

    def close(self) -> bool:
        """Click the dialog's close box without waiting. Return whether there is a dialog. A Yes/No box ignores it."""
        window = self._find_modal_window()
        return window is not None and bool(
            _user32.PostMessageW(window, _WM_SYSCOMMAND, wintypes.WPARAM(_SC_CLOSE), None)
        )

    def _find_modal_window(self) -> wintypes.HWND | None:
        """Find the innermost dialog, which is the only enabled one. A modal dialog disables the main window."""
        if _user32.IsWindowEnabled(self._main_window):
            return None
        thread = _user32.GetWindowThreadProcessId(self._main_window, None)
        candidates = [
            window
            for window in _list_visible_windows(_user32.EnumThreadWindows, thread)
            if _user32.IsWindowEnabled(window) and not _user32.GetWindowLongW(window, _GWL_EXSTYLE) & _WS_EX_NOACTIVATE
        ]
        # Floating panes and tooltips can stay enabled beside a dialog.
        return min(candidates, key=_rank_dialog_candidate, default=None)


def _rank_dialog_candidate(window: wintypes.HWND) -> tuple[bool, bool]:
    has_caption = _user32.GetWindowLongW(window, _GWL_STYLE) & _WS_CAPTION == _WS_CAPTION
    return bool(_user32.GetWindowLongW(window, _GWL_EXSTYLE) & _WS_EX_TOOLWINDOW), not has_caption


def _find_buttons(window: wintypes.HWND) -> dict[str, wintypes.HWND]:
    return {
        caption: button
        for button in _find_controls(window, "button")
        if _user32.IsWindowEnabled(button)
        and _user32.GetWindowLongW(button, _GWL_STYLE) & 0xF in _PUSH_BUTTON_STYLES
        and (caption := re.sub("&(.)", r"\1", _get_window_text(button)))
    }


def _find_controls(window: wintypes.HWND, kind: str) -> list[wintypes.HWND]:
    """Find the controls whose class name contains `kind`. WinForms uses names like WindowsForms10.BUTTON.app.0."""
    name = ctypes.create_unicode_buffer(256)
    children = _list_visible_windows(_user32.EnumChildWindows, window)[:_MAX_CONTROL_COUNT]
    return [child for child in children if _user32.GetClassNameW(child, name, len(name)) and kind in name.value.lower()]


def _list_visible_windows(enumerate_windows: Callable[..., int], owner: object) -> list[wintypes.HWND]:
    """List the visible windows of `owner`, front to back."""
    windows: list[wintypes.HWND] = []

    def visit(window: int, unused: int) -> bool:
        windows.append(wintypes.HWND(window))
        return True

    enumerate_windows(owner, _Visitor(visit), None)
    return [window for window in windows if _user32.IsWindowVisible(window)]


def _get_window_text(window: wintypes.HWND) -> str:
    """Read the text of `window`. Unlike GetWindowText, this sends no message to the window's thread."""
    text = ctypes.create_unicode_buffer(_MAX_TEXT_LENGTH)
    _user32.InternalGetWindowText(window, text, len(text))
    return text.value
