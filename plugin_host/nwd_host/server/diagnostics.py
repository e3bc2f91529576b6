"""Diagnostic state of a host: its clients and its most recent output lines."""

import logging
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime

_MAX_LINE_COUNT = 30
_MAX_LINE_LENGTH = 300


@dataclass
class ClientInfo:
    name: str = ""
    recording: bool = False
    call_count: int = 0
    connected_at: datetime = field(default_factory=datetime.now)


class RecentLines:
    """A ring buffer of truncated text lines."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MAX_LINE_COUNT)

    def add(self, text: str) -> None:
        """Append the lines of `text`, evicting the oldest."""
        self._lines.extend(line[:_MAX_LINE_LENGTH] for line in text.splitlines()[-_MAX_LINE_COUNT:])

    def get_lines(self) -> list[str]:
        """Return the buffered lines, oldest first."""
        return list(self._lines)


class _FirstLineHandler(logging.Handler):
    """Buffers only the first line of each record: the rest is a stack trace, which stays in the log file."""

    def __init__(self, recent_lines: RecentLines) -> None:
        super().__init__()
        self._recent_lines = recent_lines
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        self._recent_lines.add(self.format(record).partition("\n")[0])


def capture_recent_log() -> RecentLines:
    """Return a buffer that receives this process's log records. The log file is shared by every instance."""
    recent_lines = RecentLines()
    logging.getLogger("nwd_host").addHandler(_FirstLineHandler(recent_lines))
    return recent_lines
