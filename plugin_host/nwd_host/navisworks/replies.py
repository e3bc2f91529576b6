"""Copying a bulk read's result out of the bundle's buffer."""

from typing import Any

from nwd_host.server.adapter import RawJson


def copy_reply(segment: Any) -> RawJson:
    """Return a copy of the bytes in `segment`. Call it immediately: the next read overwrites the buffer."""
    with memoryview(segment.Array) as buffer:
        return RawJson(buffer[: segment.Count].tobytes())
