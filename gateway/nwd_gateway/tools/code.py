"""The `code` toolset."""

from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.scripting.baking import recurrence
from nwd_gateway.features.scripting.runner import ScriptItems, run_script
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access
from nwd_host.contract.scripts import Language


@tool(Access.WRITE, core=True, destructive=True, idempotent=False, open_world=True)
def send_code(session: Session, code: str, language: Language = "python", item_ids: ScriptItems = ()) -> Reply:
    """Run a script in the host as one undo step, when no other tool fits. Gives its last expression as result,
    and stdout. Python has doc, item(id) and id_of(item); in Navisworks the API is imported, in document units;
    on the IFC host doc is the first of `files` (IfcOpenShell). csharp (Navisworks) is a C# 5 method body, so
    no $"" or ?., with doc, Item(id), IdOf(item)."""
    result = run_script(session, "Script", code, language, item_ids)
    if session.settings.enable_toolbaker and session.switches.get_current().bake_suggestions:
        recurrence.record_run(recurrence.ScriptRun(session.get_target().file.kind, language, code))
    return build_reply(result)
