"""Call notifications for the activity card, and the host's state and switches."""

from nwd_host.common.errors import NwdError
from nwd_host.common.live_settings import CARD_SETTINGS
from nwd_host.contract.activity import HostState, NoteActivity, ReadHostState, SetSwitch
from nwd_host.server.adapter import handler
from nwd_host.server.caller import Caller

_PING_TIMEOUT_S = 0.4


@handler
def record_activity(caller: Caller, request: NoteActivity) -> None:
    """Update the calling client's details from `request`, and show its call on the card."""
    if client := caller.server.get_clients().get(caller.connection):
        client.name, client.recording = request.client, request.recording
        client.call_count += 1
    if request.call:
        caller.server.show_call(request.call)


@handler
def read_host_state(caller: Caller, request: ReadHostState) -> HostState:
    """Return the host's responsiveness, recent log lines, command output and switches."""
    server = caller.server
    settings = server.live_settings.get_current() if server.live_settings else None
    switches = settings.model_dump(include={"record_calls", *CARD_SETTINGS}) if settings else {}
    is_free = not server.queue.running and server.queue.is_thread_responsive(_PING_TIMEOUT_S)
    return HostState(
        thread_free=is_free,
        log=server.log_lines.get_lines(),
        command_output=server.command_output.get_lines(),
        switches=switches,
    )


@handler
def set_switch(caller: Caller, request: SetSwitch) -> str | None:
    """Set the switch `request.name` to `request.value`. Return the reason if the change could not be saved."""
    server = caller.server
    if server.live_settings is None:
        raise NwdError("UNSUPPORTED", f"{server.adapter.identity.product} has no Status window and no switches.")
    if request.name not in CARD_SETTINGS and (request.name not in SetSwitch.ONLY_ON or request.value is not True):
        message = f"Only the user can set {request.name[:80]} to {request.value!r:.80}."
        raise NwdError("READ_ONLY", message, "They do it in the Status window.")
    if request.name == "paused":
        server.paused = True
        return None
    return server.live_settings.update(**{request.name: request.value})
