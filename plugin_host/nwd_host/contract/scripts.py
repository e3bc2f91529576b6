"""Running a script on the host's thread."""

from typing import Any, Literal

from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Message, Write

Language = Literal["python", "csharp"]

ARGUMENTS_NAME = "nwd_args"
"""The name of the dictionary that holds a baked tool's arguments."""


class ScriptOutcome(Message):
    result_json: str
    stdout: str
    undo: str | None
    """The label of the undo step, if the script created one."""


class RunScript(Write[ScriptOutcome]):
    """Run a script as one undo step, which is rolled back if the script fails or is cancelled."""

    needs_document = False
    label: str
    code: str
    language: Language
    arguments: dict[str, Any]
    keys: list[Key]
    """The items that the script receives as `items`."""


class CompileCSharp(Write[None]):
    """Fail with SCRIPT_ERROR unless the code compiles. Nothing runs."""

    needs_document = False
    code: str
