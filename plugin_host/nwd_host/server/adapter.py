"""The interface that the server requires of an adapter, and the declaration of an adapter's handlers."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from nwd_host.contract.document import Revisions
from nwd_host.contract.primitive import Primitive
from nwd_host.contract.status import Dialog, HostIdentity

_HANDLER_MARK = "is_primitive_handler"


class RawJson(NamedTuple):
    """A result that is already serialized as one line of JSON, and is forwarded unparsed."""

    text: bytes


class Handler(NamedTuple):
    primitive: type[Primitive[Any]]
    function: Callable[[Any, Any], Any]


type Handlers = dict[str, Handler]
"""Handlers by primitive name. The server announces the keys to each gateway."""


def handler[Function: Callable[[Any, Any], Any]](function: Function) -> Function:
    """Mark `function(adapter, request)` as the handler of the primitive that annotates `request`.

    It returns the primitive's result or `RawJson`. The handler of an `Edit` only validates, and returns
    a function without parameters that applies the edit and returns the result. Either kind may be `Sliced`.
    """
    setattr(function, _HANDLER_MARK, True)
    return function


def collect_handlers(modules: Iterable[ModuleType]) -> Handlers:
    """Return the functions of `modules` that are marked with `handler`, by primitive name."""
    handlers: Handlers = {}
    for module in modules:
        for function in vars(module).values():
            if inspect.isfunction(function) and hasattr(function, _HANDLER_MARK):
                _, request = inspect.signature(function).parameters.values()
                handlers[request.annotation.__name__] = Handler(request.annotation, function)
    return handlers


class Adapter(Protocol):
    """A host application. Every method is called on the host's thread, unless its docstring says otherwise."""

    identity: HostIdentity
    handlers: Handlers

    def get_revisions(self) -> Revisions:
        """Return the document's current revisions."""

    def get_title(self) -> str | None:
        """Return the document's title, or None if no document is open."""

    def get_dialog(self) -> Dialog | None:
        """Return the open modal dialog, if any. Called on any thread."""

    def open_transaction(self, label: str) -> AbstractContextManager[None]:
        """Record the block's edits as one undo step named `label`, and roll them back if the block raises."""

    def get_next_undo_label(self) -> str | None:
        """Return the label of the step that undo would revert."""

    def describe_error(self, error: Exception) -> str:
        """Return a one-line description of the unexpected `error`, without a stack trace."""
