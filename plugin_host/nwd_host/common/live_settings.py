"""The settings that can change while a process runs: Record, suggestions and the card."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings, get_config_path, read_config, save_settings, validate_settings

CARD_SETTINGS = tuple(name for name in Settings.model_fields if "toast" in name)
NO_OFFSET: dict[str, object] = {"toast_offset_x": 0, "toast_offset_y": 0}
_RELOADED_SETTINGS = ("record_calls", "bake_suggestions", *CARD_SETTINGS)


class LiveSettings:
    """The latest change applies, made here or in config.json. Environment variables win again at the next launch."""

    def __init__(self, initial: Settings) -> None:
        self.listeners: list[Callable[[], None]] = []
        """Called on the thread that detected the change."""
        self._current = initial
        self._path = get_config_path()
        self._lock = threading.Lock()
        self._stamp = self._read_file_stamp()
        self._stored = self._read_stored_values() or {}

    def get_current(self) -> Settings:
        """Return the current settings, after reloading config.json if it has changed."""
        if self._read_file_stamp() != self._stamp:
            with self._lock:
                edited = self._read_file_changes()
                self._current = self._current.model_copy(update=edited)
            self._notify_listeners()
        return self._current

    def update(self, **changes: object) -> str | None:
        """Apply `changes` and save them. Return the error message if saving failed; they still apply."""
        with self._lock:
            previous = self._current.model_copy(update=self._read_file_changes())
            if changes.get("toast_corner", previous.toast_corner) != previous.toast_corner:
                changes = NO_OFFSET | changes
            self._current = validate_settings(dict(previous) | changes)
        self._notify_listeners()
        try:
            save_settings(**{name: getattr(self._current, name) for name in changes})
        except NwdError as error:
            return error.message
        except OSError as error:
            return f"config.json cannot be written: {error.strerror or 'another program holds it'}."
        return None

    def _notify_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()

    def _read_file_changes(self) -> dict[str, Any]:
        self._stamp = self._read_file_stamp()
        if (stored := self._read_stored_values()) is None:
            return {}
        previous, self._stored = self._stored, stored
        defaults = Settings()
        edited = [name for name in _RELOADED_SETTINGS if stored.get(name) != previous.get(name)]
        return {name: stored.get(name, getattr(defaults, name)) for name in edited}

    def _read_stored_values(self) -> dict[str, Any] | None:
        """Return None if the file is invalid, as during an edit, so that the current settings stay in effect."""
        with suppress(NwdError):
            return validate_settings(read_config()).model_dump(exclude_unset=True)
        return None

    def _read_file_stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_mtime_ns, status.st_size, status.st_ino
        return None
