"""Primitives about requests: the queue's status, withdrawal and edit batches."""

from nwd_host.contract.document import ApplyEdits, EditOutcome
from nwd_host.contract.status import HostStatus, ReadStatus, Withdraw
from nwd_host.server import dispatch
from nwd_host.server.adapter import handler
from nwd_host.server.caller import Caller
from nwd_host.server.sliced_work import Sliced


@handler
def read_status(caller: Caller, request: ReadStatus) -> HostStatus:
    """Return the server's status."""
    return caller.server.get_status()


@handler
def withdraw_request(caller: Caller, request: Withdraw) -> bool:
    """Withdraw the caller's request `request.request`. Return True if it had not started."""
    return caller.server.queue.withdraw(caller.connection, request.request, interrupt=request.interrupt)


@handler
def apply_edits(caller: Caller, request: ApplyEdits) -> Sliced[EditOutcome]:
    """Apply `request.edits` as one undo step."""
    return dispatch.apply_edits(caller.server.adapter, request)
