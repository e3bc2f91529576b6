"""Advice to the agent about updates: a pure function of the running builds and the latest release."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from packaging.version import InvalidVersion, Version

from nwd_gateway.core.results import Result
from nwd_gateway.features.host_control.health.release_feed import LookupReason, Release
from nwd_host.common.build_stamp import get_setup_zip_name
from nwd_host.contract.build import Build

NotificationCode = Literal[
    "NEW_RELEASE_AVAILABLE",
    "RELEASE_REVIEW_REQUIRED",
    "RELEASE_IDENTITY_UNVERIFIED",
    "UPDATE_CHECK_UNAVAILABLE",
    "LOCAL_VERSION_AHEAD",
]
GuidanceMode = Literal["none", "check_only", "retry_check", "review", "prepare_update"]

_AGENT_ACTIONS: dict[NotificationCode, str] = {
    "NEW_RELEASE_AVAILABLE": "Tell the user once, and offer the steps. Do none of them without their approval.",
    "RELEASE_REVIEW_REQUIRED": "Tell the user that a newer release exists, and what stands in the way. Do not update.",
    "RELEASE_IDENTITY_UNVERIFIED": "Do not say that nwd-mcp is up to date or out of date, and do not update.",
    "UPDATE_CHECK_UNAVAILABLE": "Carry on: nothing is wrong on this PC. Do not say that nwd-mcp is up to date.",
    "LOCAL_VERSION_AHEAD": "Carry on. Never replace this build with the older release.",
}
_TRANSIENT_REASONS: set[LookupReason] = {"rate_limited", "timeout", "network_error", "http_error", "invalid_response"}


class Unobserved(NamedTuple):
    """A component whose build is unknown."""

    reason: str


class ComponentStatus(Result):
    """Whether a component is older than the latest release; None if that is unknown."""

    update_available: bool | None


class ComponentBlocker(Result):
    """A component that prevents an update from being offered."""

    component: str
    reason: str


class Notification(Result):
    """What the agent should tell the user."""

    code: NotificationCode
    message: str
    agent_action: str


class UpdateStatus(Result):
    """The outcome of an update check. It has `lookup_reason` if the feed gave no release."""

    checked: bool
    lookup_reason: LookupReason | None = None
    components: Mapping[str, ComponentStatus]
    notification: Notification | None


class ReleaseUpdateStatus(UpdateStatus):
    """The outcome of an update check that found a release."""

    latest_version: str
    release_url: str | None


class UpdateGuidance(Result):
    """What the agent may do next. Without an update check, it has only `mode`."""

    mode: GuidanceMode
    protected_components: Sequence[ComponentBlocker] | None = None
    unobserved_components: Sequence[ComponentBlocker] | None = None
    requires_user_approval: bool = False
    steps: Sequence[str] = ()


class UpdateAdvice(Result):
    """The part of the health report that concerns updates."""

    update: UpdateStatus
    update_guidance: UpdateGuidance


class _Decision(NamedTuple):
    mode: GuidanceMode
    code: NotificationCode | None = None
    message: str = ""


def build_unchecked_advice(component_names: Iterable[str], *, has_feed: bool) -> UpdateAdvice:
    """Return the advice on `component_names` without an update check, which it suggests if `has_feed`."""
    components = dict.fromkeys(component_names, ComponentStatus(update_available=None))
    return UpdateAdvice(
        update=UpdateStatus(checked=False, components=components, notification=None),
        update_guidance=UpdateGuidance(mode="check_only" if has_feed else "none"),
    )


def build_update_advice(components: Mapping[str, Build | Unobserved], latest: Release | LookupReason) -> UpdateAdvice:
    """Compare the builds of `components`, by name, with the `latest` release."""
    release = latest if isinstance(latest, Release) and latest.has_setup_zip else None
    statuses = {
        name: ComponentStatus(update_available=_is_outdated(build, release)) for name, build in components.items()
    }
    unobserved = [
        ComponentBlocker(component=name, reason=build.reason)
        for name, build in components.items()
        if isinstance(build, Unobserved)
    ]
    protected = [
        ComponentBlocker(component=name, reason=reason)
        for name, build in components.items()
        if isinstance(build, Build) and (reason := _get_protection_reason(build, release))
    ]
    is_outdated = any(status.update_available for status in statuses.values())
    decision = _decide_action(latest, protected, unobserved, is_outdated=is_outdated)
    steps = _list_update_steps(release) if release and decision.mode == "prepare_update" else []
    return UpdateAdvice(
        update=_build_update_status(latest, statuses, decision),
        update_guidance=UpdateGuidance(
            mode=decision.mode,
            protected_components=protected,
            unobserved_components=unobserved,
            requires_user_approval=bool(steps),
            steps=steps,
        ),
    )


def _build_update_status(
    latest: Release | LookupReason, components: Mapping[str, ComponentStatus], decision: _Decision
) -> UpdateStatus:
    code = decision.code
    notification = (
        Notification(code=code, message=decision.message, agent_action=_AGENT_ACTIONS[code]) if code else None
    )
    if not isinstance(latest, Release):
        return UpdateStatus(checked=True, lookup_reason=latest, components=components, notification=notification)
    return ReleaseUpdateStatus(
        checked=True,
        components=components,
        notification=notification,
        latest_version=str(latest.version),
        release_url=latest.url,
    )


def _decide_action(
    latest: Release | LookupReason,
    protected: list[ComponentBlocker],
    unobserved: list[ComponentBlocker],
    *,
    is_outdated: bool,
) -> _Decision:
    if not isinstance(latest, Release):
        mode: GuidanceMode = "retry_check" if latest in _TRANSIENT_REASONS else "none"
        return _Decision(mode, "UPDATE_CHECK_UNAVAILABLE", f"The newest release is unknown ({latest}).")
    if not latest.has_setup_zip:
        message = f"Release {latest.version} has no {get_setup_zip_name(latest.version)}: it may not be nwd-mcp's."
        return _Decision("review", "RELEASE_IDENTITY_UNVERIFIED", message)
    if is_outdated and (protected or unobserved):
        names = " and the ".join(blocker.component for blocker in protected + unobserved)
        message = f"nwd-mcp {latest.version} is out, but look at the {names} first."
        return _Decision("review", "RELEASE_REVIEW_REQUIRED", message)
    if is_outdated:
        return _Decision("prepare_update", "NEW_RELEASE_AVAILABLE", f"nwd-mcp {latest.version} is out.")
    if any(blocker.reason == "newer_than_release" for blocker in protected):
        return _Decision("none", "LOCAL_VERSION_AHEAD", f"This build is newer than release {latest.version}.")
    if protected:
        message = f"A development build cannot be shown to be release {latest.version}."
        return _Decision("review", "RELEASE_IDENTITY_UNVERIFIED", message)
    return _Decision("check_only" if unobserved else "none")


def _parse_version(build: Build) -> Version | None:
    try:
        return Version(build.version)
    except InvalidVersion:
        return None


def _get_protection_reason(build: Build, release: Release | None) -> str | None:
    version = _parse_version(build)
    if version and release and version > release.version:
        return "newer_than_release"
    return "development_build" if build.development or not version or version.is_devrelease else None


def _is_outdated(build: Build | Unobserved, release: Release | None) -> bool | None:
    if release is None or isinstance(build, Unobserved) or (version := _parse_version(build)) is None:
        return None
    # A development build keeps its version number while its code changes.
    return None if version == release.version and build.development else version < release.version


def _list_update_steps(release: Release) -> list[str]:
    return [
        f"Download {get_setup_zip_name(release.version)} from {release.url or 'the release page'} and unpack it.",
        "Run install.ps1 -WhatIf there to see the plan, then install.ps1. Navisworks can stay open.",
        "Save your work, then restart Navisworks and the MCP client.",
        "Call nwd_health_check to see the new version. `nwd-mcp rollback` returns to this one.",
    ]
