"""One session for each HTTP client, so that each has its own target and handles."""

import threading
from collections.abc import Callable
from contextlib import suppress

import psutil
from cachetools import LRUCache
from mcp_types import CLIENT_INFO_META_KEY
from starlette.requests import Request

from nwd_gateway.server.mcp_server import Context
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError

CLIENT_COOKIE = "nwd-mcp-client"
SESSION_HEADER = "mcp-session-id"
MAX_CLIENT_COUNT = 32


class _SessionCache(LRUCache[str, Session]):
    """The sessions by client key. An evicted session is closed, and its key is remembered."""

    def __init__(self) -> None:
        super().__init__(MAX_CLIENT_COUNT)
        self.evicted_keys: set[str] = set()

    def popitem(self) -> tuple[str, Session]:
        key, session = super().popitem()
        self.evicted_keys.add(key)
        _close_in_background(session)
        return key, session


class ClientSessions:
    """One session for each HTTP client. It is not thread-safe: use it on the event loop only."""

    def __init__(self, start_session: Callable[[], Session]) -> None:
        self._start_session = start_session
        self._sessions = _SessionCache()

    def get_session(self, key: str) -> Session:
        """Return the session of the client with `key`, starting one if it has none."""
        if (session := self._sessions.get(key)) is None:
            session = self._sessions[key] = self._start_session()
        if key in self._sessions.evicted_keys:
            self._sessions.evicted_keys.remove(key)
            message = f"This client's session was evicted by {MAX_CLIENT_COUNT} more recent ones. The call did not run."
            session.fail_next_call(NwdError("TARGET_LOST", message, "Check nwd_get_current_target, then continue."))
        return session

    def close_session(self, key: str) -> None:
        """Close the session of the client with `key`, if it has one, without waiting."""
        if session := self._sessions.pop(key, None):
            _close_in_background(session)

    def close(self) -> None:
        """Close every session."""
        for session in self._sessions.values():
            session.close()


def _close_in_background(session: Session) -> None:
    threading.Thread(target=session.close, daemon=True).start()


def get_client_key(context: Context) -> str:
    """Return the key of the client that sent the request of `context`.

    Protocol 2026-07-28 has no sessions, so its clients are identified by a cookie, or else by process and name.
    """
    request = context.request
    assert isinstance(request, Request)
    if key := request.headers.get(SESSION_HEADER) or request.cookies.get(CLIENT_COOKIE):
        return key[:200]
    client_info = dict(context.meta or {}).get(CLIENT_INFO_META_KEY)
    return f"{_find_client_pid(request)} {request.query_params.get('client')} {client_info}"[:500]


def _find_client_pid(request: Request) -> int | None:
    with suppress(psutil.Error):
        for connection in psutil.net_connections("tcp4"):
            if (connection.laddr, connection.raddr) == (tuple(request.scope["client"]), tuple(request.scope["server"])):
                return connection.pid
    return None
