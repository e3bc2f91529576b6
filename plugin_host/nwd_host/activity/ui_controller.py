"""Connects the ribbon, the activity card and the Status window to a running server."""

from collections import deque
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from Autodesk.Navisworks.Api import Application
from NwdMcp import Ribbon
from System import Action, String

from nwd_host.activity.card import CallEntry
from nwd_host.activity.screen import guard_callback
from nwd_host.common.live_settings import LiveSettings
from nwd_host.common.settings import Settings
from nwd_host.contract.activity import CallSummary
from nwd_host.server.host_server import HostServer

if TYPE_CHECKING:
    from nwd_host.activity.card_window import CardWindow
    from nwd_host.activity.status_window import StatusWindow

_TOGGLES = {"ID_NwdMcp_Toasts": "enable_toast", "ID_NwdMcp_Brand": "toast_brand", "ID_NwdMcp_Record": "record_calls"}


class ActivityUiController:
    """Created and closed on the UI thread. The windows are imported on first use, not while Navisworks starts."""

    def __init__(self, server: HostServer, settings: Settings) -> None:
        self._server = server
        self._live_settings = LiveSettings(settings)
        self._pending_entries: deque[CallEntry] = deque()
        self._card_window: CardWindow | None = None
        self._status_window: StatusWindow | None = None
        self._save_failure: str | None = None
        # Created once: the server caches a .NET delegate for each function that it posts.
        self._live_settings.listeners.append(partial(server.post, guard_callback(self._apply_settings)))
        self._post_calls = partial(server.post, guard_callback(self._show_calls))
        server.attach_live_settings(self._live_settings)
        server.show_call = self._on_call
        Ribbon.Connect(Action[String](guard_callback(self._on_button)))
        self._apply_settings()

    def close(self) -> None:
        """Disconnect the ribbon and close both windows."""
        Ribbon.Disconnect()
        for window in (self._card_window, self._status_window):
            if window:
                window.close()

    def _on_call(self, call: CallSummary) -> None:
        """Queue `call` for the card. Called on a connection's thread."""
        if self._live_settings.get_current().enable_toast:
            self._pending_entries.append(CallEntry.from_summary(call, datetime.now()))
            self._post_calls()

    def _show_calls(self) -> None:
        if self._card_window is None:
            from nwd_host.activity.card_window import CardWindow

            self._card_window = CardWindow(Application.Gui.MainWindow, self._live_settings, self._change_settings)
        while self._pending_entries:
            self._card_window.add(self._pending_entries.popleft())

    def _apply_settings(self) -> None:
        settings = self._live_settings.get_current()
        for command, name in _TOGGLES.items():
            Ribbon.SetChecked(command, getattr(settings, name))
        if self._card_window and not settings.enable_toast:
            self._card_window.close()

    def _on_button(self, command: str) -> None:
        if name := _TOGGLES.get(command):
            self._change_settings(**{name: not getattr(self._live_settings.get_current(), name)})
        if name is None or self._save_failure:
            self._open_status_window()

    def _change_settings(self, **changes: object) -> None:
        self._save_failure = self._live_settings.update(**changes)
        self._apply_settings()
        if self._status_window and self._status_window.is_open:
            self._status_window.show_save_failure(self._save_failure)

    def _open_status_window(self) -> None:
        from nwd_host.activity.status_window import StatusWindow

        if not (self._status_window and self._status_window.is_open):
            self._status_window = StatusWindow(
                Application.Gui.MainWindow, self._server, self._live_settings, self._change_settings
            )
        self._status_window.show_save_failure(self._save_failure)
        self._status_window.activate()
