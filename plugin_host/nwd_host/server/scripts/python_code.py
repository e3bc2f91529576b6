"""Compiling and running Python whose last expression is its result."""

import ast
import builtins
import re
import traceback
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from nwd_host.common.errors import NwdError
from nwd_host.server.scripts.output_capture import CapturedOutput, OutputLimitExceeded, replace_lone_surrogates
from nwd_host.server.work_queue import Interrupted, is_cancelled

_FILE_NAME = "<script>"
_STOP_CHECK = "__nwd_stop__"
_CSHARP_PATTERN = re.compile(
    r"^[ \t]*(var \w+ *=|foreach *\(|using [A-Z]|//)|\bConsole\.Write|\bnew [A-Z{\[]|\w\)? *=> *\w|;[ \t\r]*$",
    re.MULTILINE,
)


class CompiledScript(NamedTuple):
    statements: CodeType
    last_expression: CodeType | None


@lru_cache(maxsize=64)
def compile_python(code: str) -> CompiledScript:
    """Compile the script `code`, raising SCRIPT_ERROR if it is invalid."""
    try:
        # A SyntaxWarning quotes the script, and warnings may be sent to the log.
        with warnings.catch_warnings(action="ignore"):
            return _compile_script(code.removeprefix("\ufeff"))
    except SyntaxError as error:
        raise _make_script_error(code, error, error.msg, [error.lineno] if error.lineno else []) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise _make_script_error(code, error, "the script cannot be compiled", []) from None


def _compile_script(code: str) -> CompiledScript:
    module = ast.parse(code, _FILE_NAME)
    for node in ast.walk(module):
        if isinstance(node, ast.ExceptHandler):
            # Otherwise a bare `except:` in a loop would swallow every cancellation.
            check = ast.Expr(ast.Call(ast.Name(_STOP_CHECK, ast.Load()), [], []))
            node.body.insert(0, ast.fix_missing_locations(ast.copy_location(check, node)))
    last_expression = None
    if module.body and isinstance(statement := module.body[-1], ast.Expr):
        module.body.pop()
        last_expression = compile(ast.Expression(statement.value), _FILE_NAME, "eval")
    return CompiledScript(compile(module, _FILE_NAME, "exec"), last_expression)


def evaluate_script(compiled: CompiledScript, variables: dict[str, Any], output: CapturedOutput) -> object:
    """Run `compiled` with the globals `variables`, and return its last expression. Stop once `output` overflows."""

    def raise_if_stopped() -> None:
        if output.overflowed:
            raise OutputLimitExceeded
        if is_cancelled():
            raise Interrupted

    scope = {"__name__": "__main__", "__builtins__": builtins, _STOP_CHECK: raise_if_stopped, **variables}
    try:
        exec(compiled.statements, scope)
        return eval(compiled.last_expression, scope) if compiled.last_expression else None
    except SystemExit as exit_request:
        if exit_request.code not in (None, 0):
            raise
        return None


def convert_script_error(code: str, error: BaseException) -> NwdError:
    """Return the `NwdError` for `error`, which the script `code` raised, with the script's line numbers."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == _FILE_NAME]
    if isinstance(error, NwdError):
        location = f"Line {lines[-1]}: " if lines else ""
        return NwdError(error.code, location + error.message, error.hint)
    try:
        # The text of a .NET exception ends with its stack trace.
        reason = re.split(r"\r?\n\s+at ", str(error))[0]
    except Exception:
        reason = ""
    return _make_script_error(code, error, reason, lines)


def _make_script_error(code: str, error: BaseException, reason: str, lines: list[int]) -> NwdError:
    callers = list(dict.fromkeys(reversed(lines)))[1:6]
    location = f" at line {lines[-1]}" if lines else ""
    location += f" (called from line {', '.join(map(str, callers))})" if callers else ""
    hint = "Correct the script and send it again. Its last expression is the result."
    if isinstance(error, SyntaxError | NameError) and _CSHARP_PATTERN.search(code):
        hint = 'This looks like C#, and it was run as Python. Pass language="csharp".'
    message = replace_lone_surrogates(f"{type(error).__name__}{location}: {reason[:1500]}".removesuffix(": "))
    return NwdError("SCRIPT_ERROR", message, hint, **({"line": lines[-1]} if lines else {}))
