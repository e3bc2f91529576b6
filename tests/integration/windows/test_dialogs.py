"""The Win32 dialog probe, against real windows on a separate thread."""

import ctypes
import queue
import threading
from ctypes import wintypes

import pytest

from nwd_host.navisworks.win32_dialogs import Dialogs
from tests.support.polling import wait_until

user32 = ctypes.WinDLL("user32")
user32.CreateWindowExW.restype = wintypes.HWND

VISIBLE_WINDOW, TOOL_WINDOW = 0x10CF_0000, 0x80
YES_NO_CANCEL, CANCEL, NO = 3, 2, 7


def create_window(title, extended_style=0):
    return user32.CreateWindowExW(extended_style, "STATIC", title, VISIBLE_WINDOW, 0, 0, 300, 200, *[None] * 4)


class UiThread(threading.Thread):
    """Owns a main window and a floating pane. It pumps messages only inside a dialog, and blocks otherwise."""

    def __init__(self):
        super().__init__(daemon=True)
        self.prompts, self.results = queue.SimpleQueue(), queue.SimpleQueue()
        self.start()
        self.window = self.results.get(timeout=30)

    def run(self):
        window = create_window("Navisworks")
        create_window("Selection Tree", TOOL_WINDOW)
        self.results.put(window)
        while prompt := self.prompts.get():
            self.results.put(user32.MessageBoxW(wintypes.HWND(window), *prompt, YES_NO_CANCEL))


@pytest.fixture
def ui():
    thread = UiThread()
    yield thread
    thread.prompts.put(None)


def show_message_box(ui, text, title):
    ui.prompts.put((text, title))
    dialogs = Dialogs(ui.window)
    wait_until(lambda: (dialog := dialogs.get_current()) and dialog.title == title and len(dialog.buttons) == 3)
    return dialogs


def test_a_blocked_thread_with_a_floating_pane_is_not_a_dialog(ui):
    dialogs = Dialogs(ui.window)
    assert (dialogs.get_current(), dialogs.press_button("OK"), dialogs.close()) == (None, False, False)


def test_a_message_box_is_read_and_answered_by_name(ui):
    dialogs = show_message_box(ui, "Save the changes to Büro 東京.nwf?", "Änderungen")
    dialog = dialogs.get_current()
    assert (dialog.text, dialog.buttons) == ("Save the changes to Büro 東京.nwf?", ["Yes", "No", "Cancel"])
    assert not dialogs.press_button("Maybe")
    assert dialogs.press_button("No")
    assert ui.results.get(timeout=30) == NO
    assert dialogs.get_current() is None


def test_the_close_box_cancels(ui):
    assert show_message_box(ui, "Go on?", "Question").close()
    assert ui.results.get(timeout=30) == CANCEL
