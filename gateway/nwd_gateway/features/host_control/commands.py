"""Search and execution of a host's commands."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.index.model import UndoStep
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.commands import Command, ListCommands, Parameter, RunCommand
from nwd_host.contract.document import UNDO_PREFIX

_MAX_DESCRIBED_MATCHES = 5


class CommandOutcome(Result):
    """What a command returned and printed."""

    command: str
    result: object
    output: str = ""
    undo: UndoStep = field(metadata=INLINE)


class _StaticCommandLists(dict[str, list[Command]]):
    """The commands of each product whose list never changes, so that a session's IFC hosts share one."""


def search_commands(session: Session, query: str, page: Page) -> TablePage:
    """Return `page` of the target's command named `query`, or else of those that contain every word of it."""
    words = query.casefold().split()
    commands = _list_commands(session)
    matches = [command for command in commands if command.name.casefold() == query.strip().casefold()] or [
        command for command in commands if all(word in _get_search_text(command) for word in words)
    ]
    matches.sort(key=lambda command: (-sum(word in command.name.casefold() for word in words), command.name))
    described = len(matches) <= _MAX_DESCRIBED_MATCHES
    rows = [
        [command.name, command.summary, _format_parameters(command, described=described), command.enabled]
        for command in matches[page.get_slice(len(matches))]
    ]
    return page.build_table(["name", "summary", "parameters", "enabled"], rows, len(matches))


def run_host_command(session: Session, name: str, arguments: Mapping[str, Any], model: str | None) -> CommandOutcome:
    """Run the target's command `name` with `arguments`. `model` selects the file on an IFC host."""
    target = session.get_target()
    commands = {command.name.casefold(): command for command in _list_commands(session)}
    command = commands.get(name.strip().casefold())
    if command is None:
        nearest = ", ".join(find_nearest_names(name, (command.name for command in commands.values()), 3)) or "none"
        message = f"{target.connection.host.product} has no command with name={name[:80]!r}."
        raise NwdError("NOT_FOUND", message, f"Nearest: {nearest}. Search with nwd_list_commands.")
    _check_argument_names(command, arguments)
    label = UNDO_PREFIX + command.name
    response = target.call(RunCommand(label=label, name=command.name, arguments=dict(arguments), model=model))
    undo = UndoStep(undo=response.label) if response.undoable else UndoStep(undoable=False)
    return CommandOutcome(command=command.name, result=response.result, output=response.output, undo=undo)


def _list_commands(session: Session) -> list[Command]:
    connection = session.get_target().connection
    if connection.supports(Capability.DYNAMIC_COMMANDS):
        return connection.call(ListCommands())
    cached = session.caches.get(_StaticCommandLists)
    if connection.host.product not in cached:
        cached[connection.host.product] = connection.call(ListCommands())
    return cached[connection.host.product]


def _check_argument_names(command: Command, arguments: Mapping[str, Any]) -> None:
    is_required = {parameter.name: parameter.required for parameter in command.parameters}
    problems = [f"has no parameter {name[:60]!r}" for name in arguments if name not in is_required]
    problems += [f"needs {name}" for name, required in is_required.items() if required and name not in arguments]
    if problems:
        signature = "; ".join(_format_parameters(command, described=False)) or "nothing"
        message = f"arguments is invalid: {command.name} {' and '.join(problems[:4])}."
        raise NwdError("INVALID_ARGUMENT", message, f"It takes: {signature}.")


def _get_search_text(command: Command) -> str:
    return " ".join([command.name, command.summary, *(parameter.name for parameter in command.parameters)]).casefold()


def _format_parameters(command: Command, *, described: bool) -> list[str]:
    return [_format_parameter(parameter, described=described) for parameter in command.parameters]


def _format_parameter(parameter: Parameter, *, described: bool) -> str:
    default = "" if parameter.required else f" = {parameter.default!r}"
    description = f" ({parameter.description})" if described and parameter.description else ""
    return f"{parameter.name}: {parameter.type}{default}{description}"
