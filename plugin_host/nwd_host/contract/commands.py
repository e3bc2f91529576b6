"""A host's native commands: add-in plug-ins in Navisworks, IfcOpenShell's authoring functions on the IFC host."""

from typing import Any

from nwd_host.contract.primitive import Message, Read, Write


class Parameter(Message):
    name: str
    type: str
    """For display: `str`, `entity`, `list[entity]`."""
    required: bool
    default: Any = None
    description: str = ""


class Command(Message):
    name: str
    """The value of `RunCommand.name`: `pset.add_pset`, or a plug-in's id."""
    summary: str
    """One sentence."""
    parameters: list[Parameter]
    enabled: bool = True


class ListCommands(Read[list[Command]]):
    """List all commands. The gateway filters and pages them."""

    needs_document = False


class CommandResult(Message):
    result: Any
    """A JSON value."""
    undoable: bool
    """The command created an undo step with the request's label."""
    label: str = ""
    output: str = ""
    """The command's printed output. The server sets this and `label`, the label that the adapter received."""


class RunCommand(Write[CommandResult]):
    """Validate the arguments, run the command as one undo step if the host can, and advance the revisions."""

    needs_document = False
    label: str
    name: str
    """Exactly a `Command.name`."""
    arguments: dict[str, Any]
    """By parameter name. The gateway has already rejected unknown and missing ones."""
    model: str | None = None
    """The name of the IFC file to modify; required only if the document has several."""
