"""`nwd-mcp --http`, as real clients and as a web page would reach it."""

import os
import socket
from contextlib import contextmanager

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from nwd_gateway.cli.mcp_client import connect_client
from tests.support.harness import Agent, start_http_gateway


@contextmanager
def connect_agent(address, mode="auto"):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {address['token']}"}, timeout=60, trust_env=False)
    with connect_client(streamable_http_client(address["url"], http_client=http), mode=mode) as client:
        yield Agent(client.portal, client.client)
        client.portal.call(http.aclose)


@pytest.fixture(scope="module")
def writable(tmp_path_factory):
    with start_http_gateway(tmp_path_factory.mktemp("http"), "--port", 0, "--allow-write") as address:
        yield address


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer " + "0" * 64}, 401),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": ""}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://example.com", "Authorization": ""}, 403),
        ({"Host": "example.com"}, 421),
        ({"Host": "localhost:1"}, 421),
        ({"Host": "example.com", "Authorization": ""}, 421),
    ],
)
def test_a_missing_token_and_foreign_hosts_and_origins_are_refused(writable, headers, status):
    headers = {"Authorization": f"Bearer {writable['token']}"} | headers
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert httpx2.post(writable["url"], json=ping, headers=headers, trust_env=False).status_code == status


@pytest.mark.parametrize("host_name", ["127.0.0.1", "LocalHost"])
def test_loopback_hosts_and_origins_reach_the_token_check(writable, host_name):
    host = f"{host_name}:{httpx2.URL(writable['url']).port}"
    response = httpx2.post(writable["url"], headers={"Host": host, "Origin": f"http://{host}"}, trust_env=False)
    assert response.status_code == 401


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_client_has_its_own_target_and_handles(writable, building, mode):
    with connect_agent(writable, mode) as first, connect_agent(writable, mode) as second:
        first.call("open_file", path=str(building.structure))
        assert second.expect_error("get_document_info")["code"] == "NO_TARGET"
        second.call("open_file", path=str(building.services))
        handle = first.call("find_items_by_name", name="Door")["handle"]
        assert second.expect_error("batch_get_properties", item_ids=handle)["code"] == "STALE_ID"
        assert [agent.call("get_document_info")["title"] for agent in (first, second)] == [
            "structure.ifc",
            "services.ifc",
        ]


def test_by_default_it_has_view_access_and_uses_the_next_free_port(home, building):
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        port = occupied.getsockname()[1]
        with (
            start_http_gateway(home, "--port", port, "--open", building.services) as address,
            connect_agent(address) as agent,
        ):
            assert port < httpx2.URL(address["url"]).port <= port + 9
            assert os.name == "nt" or (home / "http.json").stat().st_mode & 0o077 == 0
            names = {tool.name for tool in agent.list_tools()}
            assert {"nwd_find_items", "nwd_select_items"} <= names
            assert not {"nwd_open_file", "nwd_export_items"} & names
            assert agent.expect_error("import_model", path=str(building.structure))["code"] == "READ_ONLY"
            assert agent.call("select_items_by_search", filters=[{"value": "Duct 1"}])["ok"]
            assert agent.call("get_model_statistics")["selection"] == 9
