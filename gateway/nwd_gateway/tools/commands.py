"""The `commands` toolset."""

from typing import Annotated, Any

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.host_control import commands, dialogs, options, state
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access


@tool()
def get_host_state(session: Session) -> Reply:
    """Why is the host not answering? Works while it is blocked: what it is busy with, any open dialog with its
    text and buttons, its latest log lines and command output, and the options with their values."""
    return build_reply(state.read_host_state(session))


@tool()
def list_commands(session: Session, page: Page, query: Annotated[str, "Words to look for"] = "") -> Reply:
    """Navisworks' add-in plug-ins, or on the IFC host IfcOpenShell's authoring functions. Few matches come with
    their parameters explained."""
    return build_reply(commands.search_commands(session, query, page))


@tool(Access.WRITE, destructive=True, idempotent=False, open_world=True)
def run_command(
    session: Session,
    name: str,
    arguments: Annotated[dict[str, Any] | None, "By parameter name; an entity is #12 or a GlobalId"] = None,
    model: Annotated[str | None, "Which IFC file, if several"] = None,
) -> Reply:
    """Run a command from nwd_list_commands."""
    return build_reply(commands.run_host_command(session, name, arguments or {}, model))


@tool(Access.WRITE, queued=False)
def set_option(session: Session, name: str, value: str) -> Reply:
    """Change an option listed by nwd_get_host_state; gives the previous value. read_only, paused and
    record_calls can only be turned on."""
    return build_reply(options.change_option(session, name, value))


@tool(Access.WRITE, idempotent=False, queued=False)
def answer_prompt(
    session: Session,
    button: Annotated[str | None, "Cancels if left out"] = None,
    discard_changes: Annotated[bool, "Allow a button that drops unsaved work"] = False,
) -> Reply:
    """Press a button of the dialog that nwd_get_host_state shows."""
    return build_reply(dialogs.answer_dialog(session.get_target(), button, discard_changes=discard_changes))
