"""The call record: one line of mcp-calls.jsonl per tool call, never with a reply, a script or its values."""

import hashlib
from typing import Any

from nwd_gateway.core.registry import Tool
from nwd_gateway.core.replies import Reply, encode_json, redact_tokens
from nwd_gateway.features.scripting.runner import SCRIPT_TOOLS
from nwd_gateway.session.application import FinishedCall
from nwd_gateway.storage.journal import append_entry
from nwd_host.common.settings import ensure_data_directory

_MAX_VALUE_LENGTH = 2000
_RECORDED_SCRIPT_ARGUMENTS = ("name", "language", "output")
_NOT_RECORDED = "<not recorded>"


def record_call(call: FinishedCall) -> None:
    """Append `call` to the record, if recording is on in the gateway or in the call's host."""
    target = call.job.target or call.session.bound_target
    if not (call.session.switches.get_current().record_calls or (target and target.connection.recording)):
        return
    entry = {
        "tool": _sanitize_text(call.job.tool[:80]),
        "arguments": redact_arguments(
            call.session.application.tools.get(call.job.tool), call.arguments, call.outcome.failed
        ),
        "ok": not call.outcome.failed,
        "error": call.outcome.body.get("error", {}).get("code"),
        "ms": round(call.seconds * 1000, 1),
        "reply_bytes": len(call.outcome.text.encode()),
        "target": target.id if target else None,
        "client": _sanitize_text(call.session.client_name[:80]),
    }
    append_entry(ensure_data_directory("") / "mcp-calls.jsonl", entry)


def redact_arguments(tool: Tool | None, arguments: dict[str, Any], failed: bool) -> Reply:
    """Return the `arguments` of a call of `tool` without scripts and tokens. Less is kept if the call `failed`.

    An argument that the tool does not have may be a misplaced script, so it is only counted.
    """
    valid_names = tool.signature.schema.get("properties", {}) if tool else {}
    runs_script = tool is not None and tool.name in SCRIPT_TOOLS
    recorded: Reply = {}
    for name, value in arguments.items():
        if name == "code":
            code = value if isinstance(value, str) else ascii(value)
            recorded["code_length"] = len(code)
            recorded["code_sha256"] = hashlib.sha256(code.encode(errors="replace")).hexdigest()
        elif name not in valid_names:
            recorded["unknown_arguments"] = recorded.get("unknown_arguments", 0) + 1
        elif runs_script and (name not in _RECORDED_SCRIPT_ARGUMENTS or (failed and not str(value).isidentifier())):
            recorded[name] = _NOT_RECORDED
        else:
            recorded[name] = _truncate_value(value)
    return recorded


def _truncate_value(value: object) -> object:
    try:
        text = encode_json(value).decode()
    except ValueError:
        return _NOT_RECORDED
    if len(text) > _MAX_VALUE_LENGTH:
        return redact_tokens(text[: _MAX_VALUE_LENGTH + 64])[:_MAX_VALUE_LENGTH] + f"… ({len(text):,} characters)"
    if redact_tokens(text) == text:
        return value
    return redact_tokens(value if isinstance(value, str) else text)


def _sanitize_text(text: str) -> str:
    return redact_tokens("".join(filter(str.isprintable, text)))
