"""Add-in plug-ins, and the dialogs that they or Navisworks open."""

import sys
from typing import Any

import System
from Autodesk.Navisworks.Api import Application
from Autodesk.Navisworks.Api.Plugins import AddInPluginRecord

from nwd_host.common.errors import NwdError
from nwd_host.contract.activity import PressButton
from nwd_host.contract.commands import Command, CommandResult, ListCommands, Parameter, RunCommand
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.scripting.csharp import redirect_console
from nwd_host.server.adapter import handler

_PARAMETERS = Parameter(
    name="parameters", type="list[str]", required=False, default=[], description="passed to the add-in as they are"
)


def _list_add_ins() -> list[Any]:
    """List the add-in plug-ins. Ribbon commands are excluded, because they include this plug-in's own switches."""
    return [record for record in Application.Plugins.PluginRecords if isinstance(record, AddInPluginRecord)]


@handler
def list_commands(host: NavisworksAdapter, request: ListCommands) -> list[Command]:
    """Return one command for each add-in."""
    return [
        Command(
            name=record.Id,
            summary=": ".join(dict.fromkeys(filter(None, (record.DisplayName, record.ToolTip)))),
            parameters=[_PARAMETERS],
            enabled=record.IsEnabled,
        )
        for record in _list_add_ins()
    ]


@handler
def run_command(host: NavisworksAdapter, request: RunCommand) -> CommandResult:
    """Run the add-in `request.name` as its button would, outside any transaction: add-ins open files and undo."""
    argument = request.arguments.get(_PARAMETERS.name, [])
    parameters = [argument] if isinstance(argument, str) else argument
    if not (isinstance(parameters, list) and all(isinstance(parameter, str) for parameter in parameters)):
        message = f"parameters must be a list of strings. Received {argument!r:.80}."
        raise NwdError("INVALID_ARGUMENT", message, 'Pass {"parameters": ["a", "b"]}.')
    record = next((add_in for add_in in _list_add_ins() if add_in.Id == request.name), None)
    if record is None:
        raise NwdError("NOT_FOUND", f"No add-in has the name {request.name[:80]!r}.", "nwd_list_commands lists them.")
    if not (record.IsEnabled and record.CanExecute().IsEnabled):
        raise NwdError("UNSUPPORTED", f"{record.Id} cannot run now.", "It may need an open model or a selection.")
    try:
        with redirect_console(sys.stdout.write):
            status = record.Execute(System.Array[System.String](parameters))
    finally:
        host.changes.advance(geometry=True, saved_items=True)
    return CommandResult(result=status, undoable=False)


@handler
def press_button(host: NavisworksAdapter, request: PressButton) -> None:
    """Press `request.button` in `request.dialog`, or close the dialog if no button is specified."""
    dialogs = host.dialogs
    if dialogs.get_current() != request.dialog or not (
        dialogs.press_button(request.button) if request.button else dialogs.close()
    ):
        raise NwdError(
            "DOCUMENT_CHANGED", "That dialog is no longer open. Nothing was pressed.", "See nwd_get_host_state."
        )
