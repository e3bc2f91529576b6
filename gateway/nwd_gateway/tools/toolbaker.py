"""The `toolbaker` toolset."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.scripting.baking import baked_tools, suggestions
from nwd_gateway.features.scripting.runner import ScriptItems
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access


@tool(core=True)
def list_baked_tools(session: Session, page: Page) -> Reply:
    """The user's reviewed scripts and their parameters. Prefer one to nwd_send_code."""
    return build_reply(baked_tools.list_baked_tools(page))


@tool(Access.WRITE, core=True, idempotent=False, open_world=True)
def run_baked_tool(
    session: Session,
    name: str,
    params: dict[str, Any] | None = None,
    item_ids: ScriptItems = (),
    output: Annotated[Literal["inline", "file"], "file: CSV, NDJSON, JSON or text, by shape"] = "inline",
) -> Reply:
    """Run a baked tool as one undo step."""
    return build_reply(baked_tools.run_baked_tool(session, name, params or {}, item_ids, to_file=output == "file"))


@tool(core=True)
def list_bake_suggestions(session: Session, page: Page) -> Reply:
    """Scripts that ran three times with only literals changed, as templates to bake."""
    reply = build_reply(suggestions.list_open_suggestions(page))
    return reply if session.switches.get_current().bake_suggestions else reply | {"learning": False}


@tool(Access.WRITE, core=True, idempotent=False)
def accept_bake_suggestion(
    session: Session,
    id: str,
    name: str,
    description: Annotated[str, Field(max_length=500)] = "",
    rename: Annotated[dict[str, str] | None, "Parameter: better name"] = None,
    overwrite: bool = False,
) -> Reply:
    """Check, compile and sign a suggestion as a named tool. Show the user its template first."""
    suggestion = suggestions.load_suggestion(id)
    return build_reply(baked_tools.accept_suggestion(session, suggestion, name, description, rename or {}, overwrite))


@tool(Access.WRITE, core=True, queued=False)
def dismiss_bake_suggestion(
    session: Session, id: str, snooze_days: Annotated[float | None, Field(gt=0, le=3650)] = None
) -> Reply:
    """Hide a suggestion for snooze_days; for good if that is left out."""
    return build_reply(suggestions.dismiss_suggestion(suggestions.load_suggestion(id), snooze_days))


@tool(core=True)
def create_bake_issue_draft(session: Session, id: str) -> Reply:
    """Markdown asking for a suggestion as a built-in tool, with its values blanked. It is sent nowhere."""
    return build_reply(suggestions.build_issue_draft(suggestions.load_suggestion(id)))
