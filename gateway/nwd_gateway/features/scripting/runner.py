"""Runs a script on the session's host."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any

from pydantic_core import from_json

from nwd_gateway.core.replies import REPLY_LIMIT_BYTES, encode_json
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.scripting.result_files import ResultFile, write_result_file
from nwd_gateway.model.items.references import resolve_references
from nwd_gateway.session.session import Session
from nwd_gateway.storage.spill import write_spill_file
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.contract.scripts import Language, RunScript, ScriptOutcome

SCRIPT_TOOLS = ("nwd_send_code", "nwd_run_baked_tool")
"""The tools whose arguments, results and error messages contain scripts or their values."""

ScriptItems = Annotated[Sequence[str], "Ids, handles, sets…: the script's `items`"]

_INLINE_BYTES = REPLY_LIMIT_BYTES - 4096
_PREVIEW_CHARACTERS = 2000


class ScriptValue(Result):
    """A script's result, returned inline."""

    result: Any


class ScriptResult(Result):
    """A script's result and standard output, each inline or as a file with a preview."""

    value: ScriptValue | ResultFile = field(metadata=INLINE)
    result_preview: str | None = None
    stdout: str
    stdout_file: str | None = None
    stdout_truncated: bool = False
    warning: str | None = None
    undo: str | None = None


def run_script(
    session: Session,
    name: str,
    code: str,
    language: Language,
    item_ids: Sequence[str],
    arguments: dict[str, Any] | None = None,
    *,
    to_file: bool = False,
) -> ScriptResult:
    """Run `code` as the undo step `name`, with `item_ids` as its `items` and `arguments` as its parameters.

    The result goes to a file if `to_file` is set or it exceeds the reply limit.
    """
    target = session.get_target()
    model = session.read_model() if item_ids else None
    keys = resolve_references(model, item_ids).get_keys() if model else []
    request = RunScript(label=UNDO_PREFIX + name, code=code, language=language, arguments=arguments or {}, keys=keys)
    return _describe_outcome((model or target).call(request), to_file)


def _describe_outcome(outcome: ScriptOutcome, to_file: bool) -> ScriptResult:
    result = from_json(outcome.result_json)
    result_size, stdout_size = len(outcome.result_json.encode()), len(encode_json(outcome.stdout))
    is_too_large = result_size + stdout_size > _INLINE_BYTES
    result_file = stdout_file = warning = None
    try:
        if to_file or (is_too_large and result_size > _INLINE_BYTES // 2):
            result_file = write_result_file(result, by_shape=to_file)
        if is_too_large and stdout_size > _INLINE_BYTES // 2:
            stdout_file = str(write_spill_file("script-output", ".txt", outcome.stdout.encode()))
    except OSError as error:
        # The script has already run: an error would make the agent run it again.
        warning = f"The script ran, but its output could not be written to a file: {error.strerror}."
    return ScriptResult(
        value=result_file or ScriptValue(result=result),
        result_preview=outcome.result_json[:_PREVIEW_CHARACTERS] if result_file else None,
        stdout=outcome.stdout[:_PREVIEW_CHARACTERS] if stdout_file else outcome.stdout,
        stdout_file=stdout_file,
        stdout_truncated=stdout_file is not None,
        warning=warning,
        undo=outcome.undo or None,
    )
