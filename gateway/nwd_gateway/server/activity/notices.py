"""Notices of finished calls, with a short summary for the activity card in Navisworks."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.core.replies import Reply, redact_paths_and_tokens
from nwd_gateway.features.scripting.runner import SCRIPT_TOOLS
from nwd_gateway.session.application import FinishedCall
from nwd_host.contract.activity import CallSummary, NoteActivity
from nwd_host.contract.capabilities import Capability

_HIDDEN_TOOL = "nwd_health_check"
_MAX_SUMMARY_LENGTH = 200
_NAMING_KEYS = ("title", "name", "path", "command", "option")
_NOUNS = {"total": "item", "count": "item", "items": "item", "models": "model", "clients": "client"}
_PARTICIPLE = re.compile(r"[a-z]+ed|hidden|undone|redone")
_ACRONYMS = re.compile(r"\b(ids|xml|ifc)\b")
_SCRIPT_FAILURES = {
    "SCRIPT_ERROR": "The script failed",
    "READ_ONLY": "Refused: writes are paused or not allowed",
    "CANCELLED": "The script was cancelled",
}


def notify_host(call: FinishedCall) -> None:
    """Send a summary of `call` to its host, if the host has an activity card."""
    target = call.job.target or call.session.bound_target
    if target is None or not target.connection.supports(Capability.ACTIVITY_UI):
        return
    tool, call_summary = call.job.tool, None
    if tool != _HIDDEN_TOOL:
        summary = summarize_reply(tool, call.outcome.body)
        title = format_tool_title(tool) if tool in call.session.application.tools else "Unknown tool"
        call_summary = CallSummary(tool=title, summary=summary, failed=call.outcome.failed, seconds=call.seconds)
    client = _sanitize_text(call.session.client_name, 80)
    target.connection.notify(
        NoteActivity(client=client, recording=call.session.switches.get_current().record_calls, call=call_summary)
    )


def format_tool_title(tool: str) -> str:
    """Return the name `tool` as a title, such as "Check IDS"."""
    return _ACRONYMS.sub(lambda word: word[0].upper(), tool.removeprefix(TOOL_PREFIX).replace("_", " ").capitalize())


def summarize_reply(tool: str, reply: Reply) -> str:
    """Return a one-line summary of the `reply` of `tool`, from its counts and names only."""
    if not reply["ok"]:
        code = reply["error"]["code"]
        if tool in SCRIPT_TOOLS or code == "SCRIPT_ERROR":
            line = f" at line {reply['line']}" if isinstance(reply.get("line"), int) else ""
            return _SCRIPT_FAILURES.get(code, code.replace("_", " ").capitalize()) + line
        return _sanitize_text(reply["error"]["message"], _MAX_SUMMARY_LENGTH)
    if "stdout" in reply:
        return "The script changed the document" if "undo" in reply else "The script ran"
    if reply.get("state") == "running":
        return "Still running"
    parts = ["Preview"] if reply.get("dry_run") else []
    if naming_key := next((key for key in _NAMING_KEYS if isinstance(reply.get(key), str) and reply[key]), None):
        parts.append(PureWindowsPath(reply[naming_key]).name if naming_key == "path" else reply[naming_key])
    parts += list(_format_counts(reply))[:2]
    return _sanitize_text(" · ".join(parts), _MAX_SUMMARY_LENGTH) or "Done"


def _format_counts(reply: Reply) -> Iterator[str]:
    """Yield the counts in `reply` that form a phrase such as "3 hidden" or "12 items"."""
    has_non_item_rows = "rows" in reply and list(reply.get("columns", ()))[:3] != ["id", "name", "type"]
    for key, value in reply.items():
        count = len(value) if isinstance(value, list) and key != "rows" else value
        if type(count) is not int:
            continue
        if noun := "result" if key == "total" and has_non_item_rows else _NOUNS.get(key):
            yield f"{count:,} {noun}{'s' * (count != 1)}"
        elif _PARTICIPLE.fullmatch(key) and count:
            yield f"{count:,} {key}"


def _sanitize_text(text: str, length: int) -> str:
    line = "".join(filter(str.isprintable, " ".join(redact_paths_and_tokens(text).split())))
    return line if len(line) <= length else line[: length - 1] + "…"
