"""Request dispatch for every host: handler lookup, preconditions, edit batches and error responses."""

import logging
import traceback
from typing import Any

from pydantic import ValidationError

from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.contract.document import ApplyEdits, Call, EditOutcome
from nwd_host.contract.primitive import Edit, Primitive, get_result_codec
from nwd_host.contract.wire import LINE_LIMIT, ExpectedRevisions, Failure, Response
from nwd_host.server.adapter import Adapter, Handler, Handlers, RawJson
from nwd_host.server.sliced_work import Sliced, as_sliced
from nwd_host.server.work_queue import Interrupted

log = logging.getLogger(__name__)


def find_handler(adapter: Adapter, call: Call, *tables: Handlers) -> Handler:
    """Return the handler of `call` from the first of `tables` that has one, or else from `adapter`."""
    for table in (*tables, adapter.handlers):
        if call.op in table:
            return table[call.op]
    raise NwdError("UNSUPPORTED", f"{adapter.identity.product} cannot do {call.op[:80]}.")


def parse_request(handler: Handler, call: Call) -> Primitive[Any]:
    """Validate the arguments of `call` as the primitive of `handler`."""
    try:
        return handler.primitive.model_validate(call.args)
    except ValidationError as error:
        raise NwdError("INVALID_ARGUMENT", f"{call.op}: {format_validation_error(error)}") from None


def check_ready(adapter: Adapter, request: Primitive[Any], expected_revisions: ExpectedRevisions | None) -> None:
    """Raise if a dialog is open, `expected_revisions` are outdated, or `request` lacks the document that it needs."""
    if dialog := adapter.get_dialog():
        raise _make_dialog_error(adapter, dialog.title)
    if expected_revisions and not expected_revisions.matches(adapter.get_revisions()):
        raise make_document_changed_error()
    if request.needs_document and adapter.get_title() is None:
        raise NwdError("NO_DOCUMENT", "No model is open.", "Open one with nwd_open_file.")


def make_document_changed_error() -> NwdError:
    """Return the error for a request whose revisions are outdated."""
    return NwdError(
        "DOCUMENT_CHANGED",
        "The document changed while this call was being prepared. Nothing was applied.",
        "Look at the document again, then repeat the call.",
    )


def _make_dialog_error(adapter: Adapter, title: str) -> NwdError:
    """Return the error for a request that the modal dialog `title` blocks."""
    return NwdError(
        "HOST_BUSY",
        f"{adapter.identity.product} is waiting at the dialog {title!r}. The request did not start.",
        "Ask the user to close it, or read it with nwd_get_host_state.",
        dialog=title,
    )


def apply_edits(adapter: Adapter, batch: ApplyEdits) -> Sliced[EditOutcome]:
    """Validate every edit of `batch`, then apply them all in one transaction."""
    prepared = []
    for index, call in enumerate(batch.edits):
        handler = find_handler(adapter, call)
        if not issubclass(handler.primitive, Edit):
            raise NwdError("INVALID_ARGUMENT", f"edits[{index}].op must name an edit. Received {call.op!r}.")
        apply = yield from as_sliced(handler.function(adapter, parse_request(handler, call)))
        prepared.append((get_result_codec(handler.primitive), apply))
    with adapter.open_transaction(batch.label):
        results = [codec.dump_python(apply(), mode="json") for codec, apply in prepared]
    return EditOutcome(results=results, undoable=adapter.get_next_undo_label() == batch.label)


def build_response(adapter: Adapter, request_id: int, request: Primitive[Any], steps: Sliced[object]) -> Sliced[bytes]:
    """Run `steps`, the handler of `request`, and return its result or error as the response line for `request_id`."""
    try:
        result = yield from steps
        codec = get_result_codec(type(request))
        body = result.text if isinstance(result, RawJson) else codec.dump_json(result)
        if len(body) > LINE_LIMIT - 100:
            raise NwdError(
                "RESPONSE_TOO_LARGE", f"The host's response of {len(body):,} bytes is too large.", "Ask for less."
            )
        return b'{"id":%d,"result":%b}' % (request_id, body)
    except NwdError as error:
        return encode_error(request_id, error)
    except Interrupted:
        return encode_error(request_id, NwdError("CANCELLED", "The work was cancelled."))
    except Exception as error:
        reason = adapter.describe_error(error)
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed: %s\n%s", type(request).__name__, reason, frames)
        message = f"{adapter.identity.product} failed at {type(request).__name__}: {reason}"
        return encode_error(request_id, NwdError("HOST_ERROR", message, "The host's log has the details."))


def encode_error(request_id: int, error: NwdError) -> bytes:
    """Return the response line that reports `error` for `request_id`."""
    return Response(id=request_id, error=Failure.from_error(error)).model_dump_json().encode()
