"""Showing and hiding a target's window."""

import os
import subprocess
import sys
import threading
from typing import TYPE_CHECKING

from nwd_gateway.core.results import Result
from nwd_gateway.session.target import Target
from nwd_host.contract.document import ShowWindow
from nwd_host.contract.window import ReadWindowState

if TYPE_CHECKING:
    from nwd_gateway.features.window.server import WindowServer

_BROWSER_SCRIPT = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"
_BROWSER_TIMEOUT_S = 1.0


class WindowVisibility(Result):
    visible: bool
    url: str | None = None
    hint: str | None = None


class _WindowSlot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.server: WindowServer | None = None


def set_window_visibility(target: Target, *, visible: bool) -> WindowVisibility:
    """Show or hide the window of `target`, according to `visible`: its own, or else a page in the user's browser."""
    if ReadWindowState.__name__ not in target.connection.primitive_names:
        return WindowVisibility(visible=target.call(ShowWindow(visible=visible)))
    from nwd_gateway.features.window.server import WindowServer

    slot = target.connection.caches.get(_WindowSlot)
    with slot.lock:
        if not visible:
            if slot.server:
                slot.server.stop()
            slot.server = None
            return WindowVisibility(visible=False)
        server = slot.server = slot.server or WindowServer(target.connection)
    target.connection.notify(ReadWindowState())  # loads the meshes while the browser starts
    if server.has_visible_page or _open_browser(server.url):
        return WindowVisibility(visible=True, url=server.url)
    hint = "No browser could be started. Give the user the url, which works only on this computer."
    return WindowVisibility(visible=False, url=server.url, hint=hint)


def _open_browser(url: str) -> bool:
    """Open `url` from a child process, so that the browser cannot inherit the streams that carry MCP."""
    process = subprocess.Popen(
        [sys.executable, "-I", "-c", _BROWSER_SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != "TERM"},  # excludes text-mode browsers
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    waiter = threading.Thread(target=process.communicate, args=(url.encode(),), name="nwd-browser", daemon=True)
    waiter.start()
    waiter.join(_BROWSER_TIMEOUT_S)
    # Some launchers run until the browser exits.
    return not process.returncode
