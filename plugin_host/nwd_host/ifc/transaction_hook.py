"""The only module that uses the internals of IfcOpenShell's transactions: `file.state` and `file.registry`.

IfcOpenShell has no public way to observe edits. test_transaction_hook.py fails if an upgrade changes these internals.
"""

from collections.abc import Callable
from typing import Any, Protocol

import ifcopenshell

from nwd_host.ifc.tree import Entity


class Transaction(Protocol):
    """The methods that IfcOpenShell calls, by these names, on a file's current transaction."""

    def store_create(self, entity: Entity) -> None:
        """Handle the creation of `entity`, after it happened."""

    def store_edit(self, entity: Entity, index: int, value: object) -> None:
        """Handle the assignment of `value` to attribute `index` of `entity`, before it happens."""

    def store_delete(self, entity: Entity) -> None:
        """Handle the removal of `entity`, before it happens."""

    def batch(self) -> None:
        """Handle the start of a batch of removals."""

    def unbatch(self) -> None:
        """Handle the end of a batch of removals."""

    def rollback(self) -> None:
        """Revert the recorded edits."""


class _PinnedState(list[Any]):
    """A file's [history, future, transaction], read-only so that `begin_transaction` cannot replace the last."""

    def __setitem__(self, index: Any, value: Any) -> None:
        pass


def install_transaction(file: ifcopenshell.file, transaction: Transaction) -> Callable[[], None]:
    """Make `transaction` the permanent transaction of `file`, and return a function that uninstalls it.

    Until that is called, IfcOpenShell's global registry keeps `transaction`, and what it refers to, in memory.
    """
    registry_key = next(key for key, state in file.registry.items() if state is file.state)
    file.state = file.registry[registry_key] = _PinnedState([[], [], transaction])

    def uninstall() -> None:
        file.registry.pop(registry_key, None)
        file.state = [[], [], None]

    return uninstall
