"""Running one of the adapter's commands and capturing its output."""

from nwd_host.common.errors import NwdError
from nwd_host.contract.commands import CommandResult, RunCommand
from nwd_host.server.adapter import handler
from nwd_host.server.caller import Caller
from nwd_host.server.scripts.output_capture import CapturedOutput, OutputLimitExceeded, capture_output
from nwd_host.server.scripts.runner import make_distinct_label


@handler
def run_command(caller: Caller, request: RunCommand) -> CommandResult:
    """Run the command `request.name` through the adapter, and add the tail of its output to the result."""
    adapter, output = caller.server.adapter, CapturedOutput()
    request = request.model_copy(update={"label": make_distinct_label(adapter, request.label)})
    caller.server.command_output.add(f"> {request.name}")
    try:
        with capture_output(output):
            result: CommandResult = adapter.handlers[RunCommand.__name__].function(adapter, request)
    except OutputLimitExceeded:
        raise NwdError("HOST_ERROR", f"{request.name} exceeded the output limit and was stopped.") from None
    finally:
        caller.server.command_output.add(output.get_text())
    return result.model_copy(update={"label": request.label, "output": output.get_tail()})
