"""The overview of running targets."""

from collections.abc import Sequence
from dataclasses import field

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.replies import redact_paths_and_tokens
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.session.target import Target, TargetDescription
from nwd_gateway.session.target_manager import TargetManager
from nwd_host.common.errors import NwdError
from nwd_host.contract.discovery import TargetFile, find_start_failures


class TargetOverview(Result):
    """A target, its document and whether it accepts calls."""

    target: TargetDescription = field(metadata=INLINE)
    product: str
    document: str | None
    state: str


class FailedStart(Result):
    """A running Navisworks whose plug-in did not start."""

    year: int | None
    pid: int
    reason: str


class TargetList(Result):
    """One page of the running targets."""

    table: TablePage = field(metadata=INLINE)
    failed_to_start: Sequence[FailedStart] = ()


def read_target_overview(target: Target) -> TargetOverview:
    """Return the overview of `target`, without waiting for its UI thread."""
    status = target.connection.read_status()
    state = "busy" if status is None or status.running else "ready"
    if status and status.dialog:
        state = f"waiting at the dialog {status.dialog.title!r}"
    document = status.document if status else None
    product = target.connection.host.product
    return TargetOverview(target=target.describe(), product=product, document=document, state=state)


def list_targets(targets: TargetManager, page: Page) -> TargetList:
    """Return `page` of the available `targets`, and the plug-ins that failed to start."""
    rows = [_read_row(targets, file) for file in targets.list_available()]
    return TargetList(
        table=page.paginate(["id", "kind", "year", "pid", "document", "state", "current"], rows),
        failed_to_start=[
            FailedStart(year=failure.year, pid=failure.pid, reason=redact_paths_and_tokens(failure.reason))
            for failure in find_start_failures()
        ],
    )


def _read_row(targets: TargetManager, file: TargetFile) -> Row:
    try:
        overview = read_target_overview(targets.connect(file))
        document, state = overview.document, overview.state
    except NwdError as error:
        document, state = None, redact_paths_and_tokens(error.message)
    bound = targets.bound
    return [file.id, file.kind, file.year, file.pid, document, state, bound is not None and bound.id == file.id]
