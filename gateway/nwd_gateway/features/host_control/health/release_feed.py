"""The lookup of the newest stable release in GitHub's releases API. Only the feed's own host is contacted."""

import http.client
import re
import threading
import urllib.request
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

from packaging.version import InvalidVersion, Version
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nwd_host import __version__
from nwd_host.common.build_stamp import get_setup_zip_name

LookupReason = Literal[
    "no_feed_configured",
    "invalid_feed_address",
    "rate_limited",
    "timeout",
    "network_error",
    "not_found",
    "http_error",
    "invalid_response",
    "no_stable_release",
]

LOOKUP_TIMEOUT_S = 4.5
_MAX_RESPONSE_BYTES = 4 * 1024 * 1024
_PLAIN_URL = re.compile(r"https?://[\w./:%+~-]{1,300}", re.ASCII)


class Release(NamedTuple):
    """A stable release in the feed."""

    version: Version
    url: str | None
    has_setup_zip: bool
    """Every release of nwd-mcp has the set-up ZIP of its version among its assets."""


class _Asset(BaseModel):
    name: str


class _FeedEntry(BaseModel):
    tag_name: str = Field(max_length=256)
    html_url: str | None = None
    draft: bool = False
    prerelease: bool = False
    assets: list[_Asset] = Field(default_factory=list)


def fetch_latest_release(feed: str | None, timeout_s: float = LOOKUP_TIMEOUT_S) -> Release | LookupReason:
    """Return the newest stable release at the URL `feed` within `timeout_s` seconds, or why there is none."""
    if not feed:
        return "no_feed_configured"
    if not re.match(r"https://[^/@\s]+/|http://127\.0\.0\.1(:\d+)?/", feed):
        return "invalid_feed_address"
    # A socket's timeout covers neither name resolution nor a response that arrives slowly.
    lookup: Future[Release | LookupReason] = Future()
    threading.Thread(
        target=lambda: lookup.set_result(_query_feed(feed, timeout_s)), name="nwd-feed", daemon=True
    ).start()
    try:
        return lookup.result(timeout_s)
    except TimeoutError:
        return "timeout"


class _SameHostRedirects(urllib.request.HTTPRedirectHandler):
    """GitHub redirects within its API when a repository is renamed."""

    def redirect_request(self, req: urllib.request.Request, *args: Any, **kwargs: Any) -> urllib.request.Request | None:
        same_host = urlsplit(args[-1])[:2] == urlsplit(req.full_url)[:2]
        return super().redirect_request(req, *args, **kwargs) if same_host else None


def _query_feed(feed: str, timeout_s: float) -> Release | LookupReason:
    headers = {"Accept": "application/vnd.github+json", "User-Agent": f"nwd-mcp/{__version__}"}
    proxies = urllib.request.ProxyHandler(None if feed.startswith("https:") else {})
    opener = urllib.request.build_opener(proxies, _SameHostRedirects)
    try:
        with opener.open(urllib.request.Request(feed, headers=headers), timeout=timeout_s) as response:
            entries = TypeAdapter[Any](list[_FeedEntry] | _FeedEntry).validate_json(response.read(_MAX_RESPONSE_BYTES))
    except HTTPError as error:
        with error:
            return _classify_http_error(error)
    except ValidationError:
        return "invalid_response"
    except ValueError:
        return "invalid_feed_address"
    except (OSError, http.client.HTTPException) as error:
        return "timeout" if isinstance(getattr(error, "reason", error), TimeoutError) else "network_error"
    return _select_newest_stable(entries if isinstance(entries, list) else [entries]) or "no_stable_release"


def _classify_http_error(error: HTTPError) -> LookupReason:
    exhausted = error.headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in error.headers
    if error.code == 429 or (error.code == 403 and exhausted):
        return "rate_limited"
    return "not_found" if error.code == 404 else "http_error"


def _select_newest_stable(entries: list[_FeedEntry]) -> Release | None:
    """Return the newest stable release. Titles and notes are untrusted text, and never reach the agent."""
    stable = []
    for entry in entries:
        with suppress(InvalidVersion):
            version = Version(entry.tag_name)
            if not (entry.draft or entry.prerelease or version.is_prerelease or version.local):
                url = entry.html_url if _PLAIN_URL.fullmatch(entry.html_url or "") else None
                stable.append(
                    Release(version, url, any(asset.name == get_setup_zip_name(version) for asset in entry.assets))
                )
    return max(stable, key=lambda release: release.version, default=None)
