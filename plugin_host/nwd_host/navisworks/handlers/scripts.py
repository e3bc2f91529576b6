"""Scripts in Python and C#."""

import re

from nwd_host.common.errors import NwdError
from nwd_host.contract.scripts import CompileCSharp, RunScript, ScriptOutcome
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.scripting import csharp
from nwd_host.navisworks.scripting.environment import NavisworksScriptEnvironment
from nwd_host.server.adapter import handler
from nwd_host.server.scripts import runner
from nwd_host.server.sliced_work import Sliced

_OWN_TRANSACTION = re.compile(r"\.\s*BeginTransaction\s*\((?!\s*[\w.]*DatabaseChangedAction)|\bTransaction\s*\(\s*doc")


@handler
def run_script(host: NavisworksAdapter, request: RunScript) -> Sliced[ScriptOutcome]:
    """Run `request.code` as one undo step, with the items of `request.keys`."""
    if _OWN_TRANSACTION.search(request.code):
        # Navisworks cannot abort a transaction, and one left open by a failing script would block Undo permanently.
        message = "A script cannot begin a transaction: it runs inside one already. Nothing ran."
        raise NwdError("SCRIPT_ERROR", message, "Remove BeginTransaction and Commit, and send it again.")
    environment = NavisworksScriptEnvironment(host, request, (yield from loops.resolve_items(host, request.keys)))
    run = csharp.run_csharp if request.language == "csharp" else runner.run_python
    return run(host, environment, request)


@handler
def compile_csharp(host: NavisworksAdapter, request: CompileCSharp) -> None:
    """Compile `request.code` without running it, raising SCRIPT_ERROR if it is invalid."""
    csharp.compile_csharp(request.code)
