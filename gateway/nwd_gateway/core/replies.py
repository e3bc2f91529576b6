"""Serialization of replies: compact JSON, the size policy, and redaction of errors."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_json

from nwd_gateway.core.results import Result, build_reply
from nwd_host.common.errors import ErrorCode, NwdError

Reply = dict[str, Any]
"""What a tool returns: JSON values, pydantic models, and at most one `ReplyImage`."""

LARGE_REPLY_BYTES = 64 * 1024
VERY_LARGE_REPLY_BYTES = 256 * 1024
REPLY_LIMIT_BYTES = 1024 * 1024

_MAX_MESSAGE_CHARACTERS = 4000
_REDUCE_SIZE_HINT = "Lower max_items, name fewer columns, narrow the scope, or pass output=file where offered."
_DIRECTORY_PREFIX = re.compile(
    r"""(?: (?<!\w)[A-Za-z]:[\\/]+ | (?<![\w\\])\\{2,} | (?<![\w:/.)\]*])/ (?=[^\s/]+ [^/\n'"]* /) )
        (?: [^\\/\s"<>|:] (?: [^\\/\n"<>|:]* [^\\/\s"'<>|:] )? [\\/]+ )*""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"\b[0-9a-f]{64}\b")


class ReplyImage(NamedTuple):
    """An image that is sent as a content block beside the text, and omitted from the JSON."""

    png: bytes


class ErrorDescription(Result):
    """An error as a client receives it."""

    code: ErrorCode
    message: str
    hint: str


@dataclass(frozen=True)
class Outcome:
    """A serialized reply: `text` is `body` as JSON."""

    body: Reply
    text: str
    image: ReplyImage | None = None

    @property
    def failed(self) -> bool:
        """Whether the call failed."""
        return not self.body["ok"]


def redact_paths_and_tokens(text: str) -> str:
    """Return `text` truncated, with absolute paths reduced to file names and tokens redacted."""
    omitted_count = len(text) - _MAX_MESSAGE_CHARACTERS
    marker = f"… ({omitted_count:,} more characters)" if omitted_count > 0 else ""
    return redact_tokens(_DIRECTORY_PREFIX.sub("", text[:_MAX_MESSAGE_CHARACTERS])) + marker


def redact_tokens(text: str) -> str:
    """Return `text` with a placeholder for each authentication token."""
    return _TOKEN.sub("<token>", text)


def encode_json(value: object) -> bytes:
    """Return `value` as compact UTF-8 JSON, with null for NaN and infinities."""
    return to_json(value, inf_nan_mode="null")


def build_success_outcome(reply: Reply, *, wrote: bool = False) -> Outcome:
    """Serialize `reply`. One over the size limit becomes an error, or is compacted if the call `wrote`."""
    image = next((value for value in reply.values() if isinstance(value, ReplyImage)), None)
    body = {"ok": True} | {key: value for key, value in reply.items() if not isinstance(value, ReplyImage)}
    text = encode_json(body)
    if len(text) > REPLY_LIMIT_BYTES:
        if not wrote:
            message = f"The reply would be {len(text) / 2**20:.1f} MiB; the limit is 1 MiB."
            return build_failure_outcome(NwdError("RESPONSE_TOO_LARGE", message, _REDUCE_SIZE_HINT))
        # The change is applied: an error would make the agent repeat it.
        body = {key: value for key, value in body.items() if len(encode_json(value)) < 1024}
        body |= {"response_compacted": True, "mutation_applied": True}
        text = encode_json(body)
    elif len(text) >= LARGE_REPLY_BYTES:
        size = "very large, and may crowd out your context" if len(text) >= VERY_LARGE_REPLY_BYTES else "large"
        body["_response_warning"] = f"This reply is {size} ({len(text) // 1024} KiB). {_REDUCE_SIZE_HINT}"
        text = encode_json(body)
    return Outcome(body, text.decode(), image)


def describe_error(error: NwdError) -> ErrorDescription:
    """Return `error` redacted, with a default hint if it has none."""
    hint = error.hint or _FALLBACK_HINTS.get(error.code, "Check the call against the tool's description.")
    # A lone surrogate from a client or a file name has no UTF-8 form.
    message, hint = (redact_paths_and_tokens(text).encode(errors="replace").decode() for text in (error.message, hint))
    return ErrorDescription(code=error.code, message=message, hint=hint)


def build_failure_outcome(error: NwdError) -> Outcome:
    """Serialize `error` and its details."""
    body = {"ok": False, "error": build_reply(describe_error(error))} | error.details
    return Outcome(body, encode_json(body).decode())


_FALLBACK_HINTS = {
    "CANCELLED": "Call the tool again to start anew.",
    "HOST_ERROR": "nwd_health_check shows the host's state.",
    "UNSUPPORTED": "nwd_list_available_targets shows the other hosts.",
    "INVALID_FILE": "Correct the file and call again.",
}
