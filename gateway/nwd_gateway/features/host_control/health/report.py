"""The health report. Nothing here downloads, installs or restarts anything."""

import time
from collections.abc import Mapping
from dataclasses import field

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.replies import ErrorDescription, describe_error
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.host_control.health.components import (
    compute_tool_fingerprint,
    get_gateway_build,
    is_same_build,
    read_plugin_build,
)
from nwd_gateway.features.host_control.health.release_feed import LOOKUP_TIMEOUT_S, fetch_latest_release
from nwd_gateway.features.host_control.health.update_advice import (
    Unobserved,
    UpdateAdvice,
    build_unchecked_advice,
    build_update_advice,
)
from nwd_gateway.session.session import Session
from nwd_gateway.session.target import Target, TargetDescription
from nwd_host.common.errors import NwdError
from nwd_host.common.installations import find_installations
from nwd_host.contract.build import Build
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.status import HostStatus

_MIN_LOOKUP_TIMEOUT_S = 1.0
_VERSION_MISMATCH_ADVICE = "Restart Navisworks and the MCP client. If they still differ, run `nwd-mcp install`."


class BuildDescription(Result):
    """A build. Only `version` is known of a host that did not report its build."""

    version: str
    source_revision: str | None
    file_hash: str | None
    development: bool | None


class GatewayDescription(Result):
    """The gateway's build, and the session's access level."""

    build: BuildDescription = field(metadata=INLINE)
    access: str


class ToolListSummary(Result):
    """The tools that the session offers."""

    count: int
    fingerprint: str


class HostDescription(Result):
    """A target, and the product and nwd-mcp version that it runs."""

    target: TargetDescription = field(metadata=INLINE)
    product: str
    version: str


class ConnectedHost(Result):
    """The health of a host that is connected."""

    host_connected: bool
    host: HostDescription
    status: HostStatus | None
    plugin: BuildDescription
    versions_agree: bool | None
    advice: str | None = None


class DisconnectedHost(Result):
    """The reason why no host is connected. `ok` makes the whole reply a failure."""

    ok: bool
    error: ErrorDescription
    host_connected: bool
    plugin: None
    versions_agree: None
    details: Mapping[str, object] = field(metadata=INLINE)


class HealthReport(Result):
    """The health of gateway and host, and advice on updates."""

    gateway: GatewayDescription
    tool_list: ToolListSummary
    host: ConnectedHost | DisconnectedHost = field(metadata=INLINE)
    advice: UpdateAdvice = field(metadata=INLINE)


def build_health_report(session: Session, *, check_updates: bool) -> HealthReport:
    """Report on `session` and its target. The release feed is queried only if `check_updates`."""
    deadline = time.monotonic() + LOOKUP_TIMEOUT_S
    host: ConnectedHost | DisconnectedHost
    try:
        target = session.get_target()
        status = target.connection.read_status()
        build = read_plugin_build(target) if status else None
        host, plugin = _describe_connected_host(target, status, build), _get_plugin_component(target, build)
    except NwdError as error:
        session.handle_failure(error, get_current_job().target)
        host, plugin = _describe_disconnected_host(error), Unobserved(f"not_connected ({error.code})")
    components = {"gateway": get_gateway_build(), "plugin": plugin}
    feed = session.settings.release_feed
    if check_updates:
        latest = fetch_latest_release(feed, max(deadline - time.monotonic(), _MIN_LOOKUP_TIMEOUT_S))
        advice = build_update_advice(components, latest)
    else:
        advice = build_unchecked_advice(components, has_feed=bool(feed))
    return HealthReport(
        gateway=GatewayDescription(build=_describe_build(get_gateway_build()), access=session.access.name.lower()),
        tool_list=ToolListSummary(count=len(session.tools), fingerprint=compute_tool_fingerprint(session.tools)),
        host=host,
        advice=advice,
    )


def _describe_build(build: Build) -> BuildDescription:
    return BuildDescription(
        version=build.version,
        source_revision=build.source_revision,
        file_hash=build.file_hash,
        development=build.development,
    )


def _describe_connected_host(target: Target, status: HostStatus | None, build: Build | None) -> ConnectedHost:
    identity = target.connection.host
    versions_agree = is_same_build(identity.version, build)
    unknown_build = BuildDescription(version=identity.version, source_revision=None, file_hash=None, development=None)
    return ConnectedHost(
        host_connected=True,
        host=HostDescription(target=target.describe(), product=identity.product, version=identity.version),
        status=status,
        plugin=_describe_build(build) if build else unknown_build,
        versions_agree=versions_agree,
        advice=_VERSION_MISMATCH_ADVICE if versions_agree is False else None,
    )


def _describe_disconnected_host(error: NwdError) -> DisconnectedHost:
    return DisconnectedHost(
        ok=False,
        error=describe_error(error),
        host_connected=False,
        plugin=None,
        versions_agree=None,
        details=error.details,
    )


def _get_plugin_component(target: Target, build: Build | None) -> Build | Unobserved:
    if not target.connection.supports(Capability.INSTALLED_PLUGIN) and find_installations():
        return Unobserved("the target is the IFC host, not Navisworks")
    return build or Unobserved("the host did not report its build")
