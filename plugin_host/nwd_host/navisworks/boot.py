"""The bundle's entry point into Python. It runs on its own thread, so that the imports do not block Navisworks."""

import logging
from pathlib import Path

import clr
from System import Action, AppDomain

from nwd_host.common.settings import start_logging

log = logging.getLogger(__name__)


def boot() -> None:
    """Import the plug-in and schedule its start on the UI thread. The bundle reports any exception to the gateway."""
    start_logging("navisworks")
    try:
        _reference_assemblies()
        from NwdMcp import UiThread

        import nwd_host.common.settings_sources  # noqa: F401 - preloaded, because `load_settings` runs on the UI thread
        from nwd_host.navisworks.server_lifecycle import start_with_gui
    except BaseException:
        log.exception("The plug-in could not start")
        raise
    UiThread.Post(Action(start_with_gui))


def _reference_assemblies() -> None:
    """Load the installed API assemblies. Navisworks loads most on first use, and Simulate may lack some."""
    for part in ("Api", "Clash", "Timeliner", "Takeoff", "ComApi", "Interop.ComApi"):
        name = f"Autodesk.Navisworks.{part}"
        if Path(AppDomain.CurrentDomain.BaseDirectory, f"{name}.dll").is_file():
            clr.AddReference(name)
