"""Showing, hiding and closing the main window."""

from typing import Any

from Autodesk.Navisworks.Api import Application
from System import Action
from System.Windows.Forms import Control, Form, FormWindowState

from nwd_host.common.errors import NwdError
from nwd_host.contract.application import ExitApplication
from nwd_host.contract.document import ShowWindow
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.server.adapter import handler


@handler
def show_window(host: NavisworksAdapter, request: ShowWindow) -> bool:
    """Show or hide the main window by `request.visible`, and return whether it is visible."""
    window = _get_main_window(host)
    window.Visible = request.visible
    if request.visible:
        if window.WindowState == FormWindowState.Minimized:
            window.WindowState = FormWindowState.Normal
        window.Activate()
    return bool(window.Visible)


@handler
def exit_application(host: NavisworksAdapter, request: ExitApplication) -> None:
    """Close the main window once this request has returned. Unsaved changes would raise a dialog, and are refused."""
    if host.document.IsModified and not host.document.IsClear:
        raise NwdError("UNSAVED_CHANGES", f"{host.identity.product} has unsaved changes.", "Save or close the file.")
    window = _get_main_window(host)
    window.BeginInvoke(Action(window.Close))


def _get_main_window(host: NavisworksAdapter) -> Any:
    window = Control.FromHandle(Application.Gui.MainWindow.Handle)
    if not isinstance(window, Form):
        raise NwdError("UNSUPPORTED", f"{host.identity.product} has no main window that can be controlled.")
    return window
