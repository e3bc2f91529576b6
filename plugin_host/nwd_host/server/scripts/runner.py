"""The steps common to every script, in either language and on either host: undo, output capture and errors."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key, decode_key
from nwd_host.contract.scripts import ARGUMENTS_NAME, RunScript, ScriptOutcome
from nwd_host.server.adapter import Adapter
from nwd_host.server.scripts.output_capture import OUTPUT_LIMIT, CapturedOutput, OutputLimitExceeded, capture_output
from nwd_host.server.scripts.python_code import compile_python, convert_script_error, evaluate_script
from nwd_host.server.scripts.results import ResultFlattener, ValueConverter, encode_result
from nwd_host.server.work_queue import Interrupted, allow_interruption, disallow_interruption


class ScriptEnvironment(ValueConverter, Protocol):
    """The services that a host provides to its scripts."""

    def get_variables(self) -> dict[str, Any]:
        """Return the global variables of a Python script."""

    def open_undo_step(self, label: str) -> AbstractContextManager[object]:
        """Open one undo step named `label`. After it, the revisions cover whatever the script may have changed."""


def run_python(host: Adapter, environment: ScriptEnvironment, request: RunScript) -> ScriptOutcome:
    """Compile the Python script of `request` and run it in `environment`."""
    compiled = compile_python(request.code)
    variables = environment.get_variables() | {ARGUMENTS_NAME: request.arguments}
    return execute_script(host, environment, request, lambda output: evaluate_script(compiled, variables, output))


def execute_script(
    host: Adapter, environment: ScriptEnvironment, request: RunScript, script: Callable[[CapturedOutput], object]
) -> ScriptOutcome:
    """Run `script`, the compiled code of `request`, as one interruptible undo step of `environment`."""
    output = CapturedOutput()
    label = make_distinct_label(host, request.label)
    with environment.open_undo_step(label):
        try:
            with capture_output(output), allow_interruption():
                # Iterating a lazy result runs more of the script, so it is flattened inside this block.
                flattened = ResultFlattener(environment).flatten(script(output))
        except Interrupted:
            disallow_interruption()
            raise
        except BaseException as error:
            # No other exception may escape: the server logs unexpected errors, which would quote the script's values.
            raise _attach_output(_convert_error(request, error), output) from None
    undo = label if host.get_next_undo_label() == label else None
    return ScriptOutcome(result_json=encode_result(flattened), stdout=output.get_text(), undo=undo)


def make_distinct_label(host: Adapter, label: str) -> str:
    """Return `label`, with a suffix if the previous undo step has the same one.

    Otherwise work that changed nothing would report that step as its own.
    """
    return f"{label} (2)" if host.get_next_undo_label() == label else label


def format_item_id(host: Adapter, key: Key) -> str:
    """Return the item id of `key` at the current tree revision of `host`."""
    return f"{host.get_revisions().tree}-{key}"


def parse_item_id(host: Adapter, item_id: object) -> Key:
    """Return the key in `item_id`, raising NOT_FOUND if it is malformed and STALE_ID if it has expired."""
    revision, _, key = str(item_id).strip().partition("-")
    try:
        decode_key(key)
    except ValueError:
        hint = "Pass handles, GUIDs and sets as item_ids; the script finds them in `items`."
        raise NwdError("NOT_FOUND", f"item_id {str(item_id)[:80]!r} is not the id of an item.", hint) from None
    if revision != host.get_revisions().tree:
        message = f"item_id {str(item_id)[:80]!r} is from another target, or from before the model last changed."
        raise NwdError("STALE_ID", message, "Search again with nwd_find_items.")
    return key


def _convert_error(request: RunScript, error: BaseException) -> NwdError:
    if isinstance(error, OutputLimitExceeded):
        message = f"The script printed more than {OUTPUT_LIMIT // 2**20} MiB and was stopped."
        return NwdError("SCRIPT_ERROR", message, "Print less, or return the data as the result.")
    if isinstance(error, NwdError) and error.code == "SCRIPT_ERROR":
        return error
    return convert_script_error(request.code, error)


def _attach_output(error: NwdError, output: CapturedOutput) -> NwdError:
    if text := output.get_tail():
        error.details["stdout"] = text
    return error
