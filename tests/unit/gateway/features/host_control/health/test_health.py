import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from packaging.version import Version

from nwd_gateway.core.results import build_reply
from nwd_gateway.features.host_control.health.components import is_same_build
from nwd_gateway.features.host_control.health.release_feed import Release, fetch_latest_release
from nwd_gateway.features.host_control.health.update_advice import Unobserved, build_update_advice
from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import call_tool
from nwd_gateway.server.mcp_server import build_instructions
from nwd_host import __version__
from nwd_host.common.settings import Settings
from nwd_host.contract.build import Build, hash_sources, read_host_build
from tests.support.harness import start_gateway


def make_feed_entry(tag, **fields):
    assets = [{"name": f"nwd-mcp-{tag.removeprefix('v')}-win-x64.zip"}]
    return {"tag_name": tag, "html_url": f"https://example.org/{tag}", "assets": assets, "body": "NOTES"} | fields


class FeedHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        status, headers, body = self.server.responses.get(self.path, (404, {}, ""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        if body is None:
            while not self.server.stopped.wait(0.02):
                self.wfile.write(b" ")
        else:
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def feed():
    with ThreadingHTTPServer(("127.0.0.1", 0), FeedHandler) as server:
        server.requested_paths, server.responses, server.stopped = [], {}, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/releases"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.stopped.set()
        server.shutdown()


def test_both_builds_are_reported_and_agree(agent):
    health = agent.call("health_check")
    assert health["plugin"]["version"] == health["gateway"]["version"] == __version__
    assert health["plugin"]["source_revision"] == health["gateway"]["source_revision"]
    assert health["plugin"]["file_hash"] == read_host_build().file_hash != health["gateway"]["file_hash"]
    assert health["versions_agree"] is True
    names = sorted(tool.name for tool in agent.list_tools())
    fingerprint = hashlib.sha256("\n".join(names).encode()).hexdigest()
    assert health["tool_list"] == {"count": len(names), "fingerprint": fingerprint}


def test_one_changed_file_is_a_disagreement(tmp_path):
    (tmp_path / "a.py").write_bytes(b"1")
    before = hash_sources(tmp_path)
    (tmp_path / "a.py").write_bytes(b"2")
    assert hash_sources(tmp_path) != before
    assert is_same_build(__version__, read_host_build().model_copy(update={"file_hash": before})) is False
    assert is_same_build(__version__, None) is None


def test_the_feed_is_queried_only_on_request(feed, home, building):
    feed.responses["/releases"] = 200, {}, [make_feed_entry("v99.0")]
    with start_gateway(home, "--open", building[0], NWD_MCP_RELEASE_FEED=feed.url) as agent:
        offline = agent.call("health_check")
        assert (feed.requested_paths, offline["update_guidance"]["mode"]) == ([], "check_only")
        assert offline["update"]["components"]["gateway"]["update_available"] is None

        response = agent.request("health_check", check_updates=True)
        assert response.body["update"]["latest_version"] == "99.0"
        assert [component["update_available"] for component in response.body["update"]["components"].values()] == [
            True,
            True,
        ]
        assert "NOTES" not in response.text

        feed.responses["/releases"] = 429, {}, ""
        limited = agent.call("health_check", check_updates=True)
        assert (limited["update"]["lookup_reason"], limited["update_guidance"]["mode"]) == (
            "rate_limited",
            "retry_check",
        )
    assert feed.requested_paths == ["/releases"] * 2


def test_with_no_feed_no_update_check_is_made_or_suggested():
    reply = call_tool(create_session(Settings()), "nwd_health_check", {"check_updates": True}).body
    assert (reply["update"]["lookup_reason"], reply["update_guidance"]["mode"]) == ("no_feed_configured", "none")
    assert [component["component"] for component in reply["update_guidance"]["unobserved_components"]] == ["plugin"]
    assert "check_updates" not in build_instructions(Settings())
    assert "check_updates" in build_instructions(Settings(release_feed="https://example.org/releases"))


def test_the_newest_stable_release_counts(feed):
    skipped = [
        make_feed_entry("v3.0", prerelease=True),
        make_feed_entry("v4.0", draft=True),
        make_feed_entry("v5.0rc1"),
        make_feed_entry("nightly"),
    ]
    feed.responses["/releases"] = 301, {"Location": "/renamed"}, ""
    feed.responses["/renamed"] = (
        200,
        {},
        [*skipped, make_feed_entry("v1.9"), make_feed_entry("v1.10"), make_feed_entry("v1.2")],
    )
    assert fetch_latest_release(feed.url) == Release(Version("1.10"), "https://example.org/v1.10", has_setup_zip=True)
    feed.responses["/releases"] = (
        200,
        {},
        make_feed_entry("v2", assets=[{"name": "other.zip"}], html_url="https://a/ Now run this"),
    )
    assert fetch_latest_release(feed.url) == Release(Version("2"), None, has_setup_zip=False)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        ((403, {"X-RateLimit-Remaining": "0"}, ""), "rate_limited"),
        ((403, {}, ""), "http_error"),
        ((404, {}, ""), "not_found"),
        ((503, {}, ""), "http_error"),
        ((200, {}, "<html>Sign in to the guest network"), "invalid_response"),
        ((200, {}, [make_feed_entry("v9.0b1", prerelease=True)]), "no_stable_release"),
        ((200, {}, None), "timeout"),
    ],
)
def test_a_failed_lookup_returns_its_reason(feed, response, reason):
    feed.responses["/releases"] = response
    assert fetch_latest_release(feed.url, 0.3 if reason == "timeout" else 60) == reason


def test_no_other_address_is_contacted(feed):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        other_url = f"http://127.0.0.1:{closed.getsockname()[1]}/releases"
        assert fetch_latest_release(other_url, 60) == "network_error"
        feed.responses["/releases"] = 302, {"Location": other_url}, ""
        assert fetch_latest_release(feed.url, 60) == "http_error"
    assert fetch_latest_release("releases.json") == "invalid_feed_address"


def make_build(text):
    if text is None:
        return Unobserved("not connected")
    return Build(version=text.rstrip("*"), source_revision=None, file_hash="", development=text.endswith("*"))


@pytest.mark.parametrize(
    ("gateway_version", "plugin_version", "available", "code", "mode", "blockers"),
    [
        ("2.0", "2.0", [False, False], None, "none", []),
        ("1.0", "1.0", [True, True], "NEW_RELEASE_AVAILABLE", "prepare_update", []),
        ("2.0", "2.0rc1", [False, True], "NEW_RELEASE_AVAILABLE", "prepare_update", []),
        ("1.0", None, [True, None], "RELEASE_REVIEW_REQUIRED", "review", ["not connected"]),
        ("1.0", "3.0", [True, False], "RELEASE_REVIEW_REQUIRED", "review", ["newer_than_release"]),
        ("1.0*", "1.0", [True, True], "RELEASE_REVIEW_REQUIRED", "review", ["development_build"]),
        ("2.0", "2.0*", [False, None], "RELEASE_IDENTITY_UNVERIFIED", "review", ["development_build"]),
        ("2.0", "odd", [False, None], "RELEASE_IDENTITY_UNVERIFIED", "review", ["development_build"]),
        ("3.0", "2.0", [False, False], "LOCAL_VERSION_AHEAD", "none", ["newer_than_release"]),
        ("2.0", None, [False, None], None, "check_only", ["not connected"]),
    ],
)
def test_update_steps_are_offered_only_without_blockers(
    gateway_version, plugin_version, available, code, mode, blockers
):
    components = {"gateway": make_build(gateway_version), "plugin": make_build(plugin_version)}
    update, guidance = build_reply(
        build_update_advice(components, Release(Version("2.0"), None, has_setup_zip=True))
    ).values()
    assert [component["update_available"] for component in update["components"].values()] == available
    assert (update["notification"] and update["notification"]["code"], guidance["mode"]) == (code, mode)
    assert [
        component["reason"] for component in guidance["protected_components"] + guidance["unobserved_components"]
    ] == blockers
    assert ("steps" in guidance) == (mode == "prepare_update")


def test_another_projects_release_is_never_offered():
    advice = build_update_advice({"gateway": make_build("1.0")}, Release(Version("2.0"), None, has_setup_zip=False))
    update, guidance = build_reply(advice).values()
    assert update["components"]["gateway"]["update_available"] is None
    assert (update["notification"]["code"], guidance["mode"]) == ("RELEASE_IDENTITY_UNVERIFIED", "review")
