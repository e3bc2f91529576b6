"""The IFC host's commands are IfcOpenShell's authoring functions."""

from nwd_host.common.errors import NwdError
from nwd_host.contract.commands import Command, CommandResult, ListCommands, RunCommand
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


@handler
def list_commands(host: IfcHost, request: ListCommands) -> list[Command]:
    """Return the IfcOpenShell API functions that can be called with JSON arguments."""
    from nwd_host.ifc.editing import api_commands

    return [function.command for function in api_commands.load_api_functions().values()]


@handler
def run_command(host: IfcHost, request: RunCommand) -> CommandResult:
    """Call the API function `request.name` on the model `request.model`, as one undo step."""
    from nwd_host.ifc.editing import api_commands

    document = host.document
    if not document.models:
        raise NwdError(
            "NO_DOCUMENT", "No IFC file is open.", "Open one, or start one with nwd_close_file and template."
        )
    if (function := api_commands.load_api_functions().get(request.name)) is None:
        raise NwdError("NOT_FOUND", f"There is no command {request.name[:80]!r}.", "Search with nwd_list_commands.")
    requested = (request.model or "").casefold()
    models = [
        model for model in document.models if requested in ("", model.path.name.casefold(), model.path.stem.casefold())
    ]
    if len(models) != 1:
        names = ", ".join(model.path.name for model in document.models)
        raise NwdError(
            "INVALID_ARGUMENT",
            f"model must name one of these files: {names}. Received model={request.model and request.model[:80]!r}.",
            "Pass model.",
        )
    models[0].check_editable()
    before = document.state
    with document.open_transaction(request.label):
        result = api_commands.call_api_function(function, models[0].file, request.arguments)
    return CommandResult(result=result, undoable=document.state is not before)
