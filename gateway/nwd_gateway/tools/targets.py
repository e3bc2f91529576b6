"""The `targets` toolset."""

from collections.abc import Sequence
from typing import Annotated

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.host_control.targets import list_targets, read_target_overview
from nwd_gateway.features.window.control import set_window_visibility
from nwd_gateway.session import launcher
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access


@tool(core=True)
def list_available_targets(session: Session, page: Page) -> Reply:
    """List the running Navisworks instances and this server's IFC hosts, with their documents."""
    return build_reply(list_targets(session.targets, page))


@tool(core=True)
def get_current_target(session: Session) -> Reply:
    """Say which Navisworks or IFC host the calls go to, and with what access."""
    return {"target": build_reply(read_target_overview(session.get_target())), "access": session.access.name.lower()}


@tool(core=True)
def switch_target(session: Session, target: Annotated[str, "A target id, or a Navisworks year"]) -> Reply:
    """Send all later calls to another running target. Ids and handles belong to the target that gave them."""
    return {"target": build_reply(read_target_overview(session.targets.switch(target)))}


@tool(core=True, open_world=True)
def health_check(
    session: Session, check_updates: Annotated[bool, "Also ask the release feed; otherwise offline"] = False
) -> Reply:
    """Report the link to the host, what it is busy with, and whether gateway and plug-in agree.
    Answers even while Navisworks is blocked. Never installs anything."""
    from nwd_gateway.features.host_control.health.report import build_health_report

    return build_reply(build_health_report(session, check_updates=check_updates))


@tool(Access.WRITE, destructive=False, idempotent=False, queued=False)
def launch_target(
    session: Session,
    year: Annotated[int | None, "The newest installed if left out"] = None,
    files: Sequence[str] = (),
    hidden: bool = False,
) -> Reply:
    """Start another Navisworks, open these files together in it, and make it the target."""
    return build_reply(launcher.launch_navisworks(session.targets, year, files, hidden=hidden))


@tool(Access.VIEW, queued=False)
def show_window(session: Session, visible: bool = True) -> Reply:
    """Show or hide the Navisworks window. On IFC, open a live 3D view in the user's browser: it follows the selection,
    colours, hidden items and view, and a click there sets the selection."""
    return build_reply(set_window_visibility(session.get_target(), visible=visible))
