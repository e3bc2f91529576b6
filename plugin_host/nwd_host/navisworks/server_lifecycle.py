"""Starting and stopping the server, on the UI thread."""

import logging
import os
from collections.abc import Callable
from functools import cache, partial

from Autodesk.Navisworks.Api import Application
from NwdMcp import StartFailure, UiThread
from System import Action

from nwd_host.activity.ui_controller import ActivityUiController
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import load_settings
from nwd_host.navisworks.adapter import describe_exception
from nwd_host.navisworks.app import create_adapter
from nwd_host.server.host_server import HostServer

log = logging.getLogger(__name__)


class UiDispatcher:
    """Runs functions on the UI thread, but defers them while a progress bar is shown.

    A progress bar's message loop also runs posted work, while the document is only partly changed.
    """

    def __init__(self) -> None:
        self._in_progress = False
        self._deferred: set[Callable[[], None]] = set()
        self._get_action = cache(lambda work: Action(partial(self._run, work)))
        Application.ProgressBeginning += self._on_progress_beginning
        Application.ProgressEnded += self._on_progress_ended

    def post(self, work: Callable[[], None]) -> None:
        """Schedule `work` on the UI thread. Safe on any thread."""
        UiThread.Post(self._get_action(work))

    def _run(self, work: Callable[[], None]) -> None:
        if self._in_progress:
            self._deferred.add(work)
        else:
            work()

    def _on_progress_beginning(self, sender: object, arguments: object) -> None:
        self._in_progress = True

    def _on_progress_ended(self, sender: object, arguments: object) -> None:
        self._in_progress = False
        while self._deferred:
            self.post(self._deferred.pop())


def start_with_gui() -> None:
    """Start the server now, or as soon as Navisworks has created its GUI."""
    if Application.Gui is None:
        Application.GuiCreated += lambda *_: _start_server()
    else:
        _start_server()


def _start_server() -> None:
    try:
        adapter = create_adapter()
        server = HostServer(adapter, UiDispatcher().post, target_id=f"nw{adapter.year}-{os.getpid()}")
        adapter.changes.on_title_changed = server.update_title
        server.update_title()
        server.start()
    except Exception as error:
        log.exception("The plug-in could not start")
        StartFailure.Report(describe_exception(error))
        return

    def stop() -> None:
        server.stop()
        adapter.close()

    UiThread.Closing += Action(stop)
    try:
        _start_activity_ui(server)
    except Exception:
        # A UI that fails to start must not stop the server.
        log.exception("The activity UI could not start")


def _start_activity_ui(server: HostServer) -> None:
    try:
        settings = load_settings()
    except NwdError as error:
        # Continuing to serve would silently ignore a misspelled Record setting.
        server.stop()
        StartFailure.Report(f"{error.message} {error.hint}")
        return
    UiThread.Closing += Action(ActivityUiController(server, settings).close)
