"""`nwd-mcp doctor`, and its checks of a running host."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from nwd_host.common.settings import Settings

if TYPE_CHECKING:
    from nwd_gateway.session.session import Session
    from nwd_host.contract.discovery import TargetFile
    from nwd_installer.doctor.finding import Finding

_UI_THREAD_TIMEOUT_S = 5.0


def doctor() -> None:
    """Check each link from the registry to Navisworks' UI thread, and say how to fix the first broken one.

    The exit status is 1 if a link is broken.
    """
    from nwd_installer.doctor import checks
    from nwd_installer.layout import Layout

    findings = []
    for finding in checks.run_checks(Layout.for_current_user(), _probe_target):
        findings.append(finding)
        typer.echo(checks.format_finding(finding))
    typer.echo(f"\n{checks.format_conclusion(findings)}")
    raise typer.Exit(int(any(finding.state == "broken" for finding in findings)))


def _probe_target(target: TargetFile) -> Iterator[Finding]:
    """Check the connection and the UI thread of `target` with real tool calls, as a client would make them."""
    from nwd_gateway.server.app import create_session
    from nwd_gateway.server.dispatch import start_call
    from nwd_installer.doctor.finding import Finding

    session = create_session(Settings(target=target.id, read_only=True, time_limit_s=_UI_THREAD_TIMEOUT_S))
    try:
        health = start_call(session, "nwd_health_check", {}).outcome.result().body
        if not health["ok"]:
            yield Finding("connection", "broken", health["error"]["message"], health["error"]["hint"])
            return
        if health["versions_agree"] is False:
            text = f"{target.id} runs another build ({health['host']['version']}) than this command."
            yield Finding("connection", "broken", text, health["advice"])
        else:
            yield Finding("connection", "ok", f"{health['host']['product']} accepted the handshake.")
        yield _check_ui_thread(session, target)
    finally:
        session.close()


def _check_ui_thread(session: Session, target: TargetFile) -> Finding:
    from nwd_gateway.server.dispatch import start_call
    from nwd_installer.doctor.finding import Finding

    wait_hint = "Wait for Navisworks to finish."
    job = start_call(session, "nwd_get_document_info", {})
    job.wait(_UI_THREAD_TIMEOUT_S + 1)
    reply = job.get_outcome().body
    if not job.outcome.done():
        return Finding("UI thread", "broken", f"{target.id} has not answered.", wait_hint)
    if reply["ok"] or reply["error"]["code"] == "NO_DOCUMENT":
        return Finding("UI thread", "ok", f"{target.id} answered in {time.monotonic() - job.started:.2f} s.")
    message = reply["error"]["message"]
    fix = "Close that dialog; it may be behind the Navisworks window." if "dialog" in message else wait_hint
    return Finding("UI thread", "broken", message, fix)
