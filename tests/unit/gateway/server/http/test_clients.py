"""The eviction of HTTP clients' sessions."""

from contextlib import closing

import pytest

from nwd_gateway.server.app import create_session
from nwd_gateway.server.http import clients
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from tests.support.polling import wait_until


def test_the_least_recently_used_session_is_closed_and_its_client_is_told_once(monkeypatch):
    monkeypatch.setattr(clients, "MAX_CLIENT_COUNT", 2)
    closed = []
    with closing(clients.ClientSessions(lambda: create_session(Settings()))) as sessions:
        first, second = sessions.get_session("first"), sessions.get_session("second")
        monkeypatch.setattr(second, "close", lambda: closed.append(second))
        assert sessions.get_session("first") is first
        sessions.get_session("third")
        assert wait_until(lambda: closed) == [second]
        assert sessions.get_session("first") is first

        with pytest.raises(NwdError, match="evicted by 2 more recent"):
            sessions.get_session("second").targets.list_available()
        assert sessions.get_session("second").targets.list_available() == []
