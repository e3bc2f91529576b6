"""Capturing the output of a script or a command."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OUTPUT_LIMIT = 16 * 1024 * 1024
"""In characters. A script that prints more is stopped."""
_TAIL_LENGTH = 4000


class OutputLimitExceeded(BaseException):
    """Not an `Exception`, so that a script's own error handling does not catch it."""


class CapturedOutput(io.TextIOBase):
    """A text stream that buffers up to `OUTPUT_LIMIT` characters."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._buffer = io.StringIO()
        self.overflowed = False

    def writable(self) -> bool:
        """Return True."""
        return True

    def write(self, text: str) -> int:
        """Buffer `text`, raising `OutputLimitExceeded` if it does not fit."""
        capacity = OUTPUT_LIMIT - self._buffer.tell()
        self._buffer.write(text[:capacity])
        if len(text) > capacity:
            self.overflowed = True
            raise OutputLimitExceeded
        return len(text)

    def get_text(self) -> str:
        """Return all buffered output."""
        return replace_lone_surrogates(self._buffer.getvalue())

    def get_tail(self) -> str:
        """Return the end of the output, marked with an ellipsis if it is truncated."""
        text = self.get_text()
        return text if len(text) <= _TAIL_LENGTH else "…" + text[-_TAIL_LENGTH:]


def replace_lone_surrogates(text: str) -> str:
    """Replace the unpaired surrogates in `text`: they have no UTF-8 encoding, and would fail the whole reply."""
    return text if text.isascii() else text.encode(errors="replace").decode()


@contextmanager
def capture_output(output: CapturedOutput) -> Iterator[None]:
    """Redirect stdout and stderr to `output`. Stdin is empty, so that `input()` cannot block the host's thread."""
    streams = sys.stdin, sys.stdout, sys.stderr
    try:
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), output, output
        yield
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams
