"""The IfcOpenShell internals that `transaction_hook` relies on. An upgrade that changes them fails here."""

import inspect
import re
import typing
from unittest.mock import call, create_autospec

import ifcopenshell
import pytest

from nwd_host.ifc.transaction_hook import Transaction, install_transaction


@pytest.fixture
def file():
    return ifcopenshell.file(schema="IFC4")


@pytest.fixture
def transaction(file):
    transaction = create_autospec(Transaction, instance=True)
    uninstall = install_transaction(file, transaction)
    yield transaction
    uninstall()


def test_state_is_a_registered_list_of_history_future_and_transaction(file):
    assert file.state == [[], [], None]
    assert any(state is file.state for state in file.registry.values())
    file.begin_transaction()
    assert file.state[2] is file.transaction is not None
    file.discard_transaction()


def test_protocol_has_every_method_that_the_library_calls(file):
    classes = (*type(file).__mro__, *type(file.create_entity("IfcWall")).__mro__)
    modules = {inspect.getmodule(cls) for cls in classes if cls.__module__.startswith("ifcopenshell")}
    called = {name for module in modules for name in re.findall(r"\.transaction\.(\w+)\(", inspect.getsource(module))}
    assert called == typing.get_protocol_members(Transaction)


def test_creation_assignment_and_removal_are_reported(file, transaction):
    wall = file.create_entity("IfcWall")
    transaction.store_create.assert_called_once_with(wall)

    old_names = []
    transaction.store_edit.side_effect = lambda entity, index, value: old_names.append(entity.Name)
    # `by_id` returns another wrapper, which must share the transaction.
    file.by_id(wall.id()).Name = "New"
    assert (transaction.store_edit.call_args, old_names) == (call(wall, 2, "New"), [None])

    removed_names = []
    transaction.store_delete.side_effect = lambda entity: removed_names.append(entity.Name)
    file.remove(wall)
    assert removed_names == ["New"]


def test_library_transactions_cannot_replace_the_installed_one(file, transaction):
    file.begin_transaction()
    assert file.transaction is transaction
    file.discard_transaction()
    transaction.rollback.assert_called_once_with()
    assert file.transaction is transaction


def test_uninstalling_removes_the_registry_entry(file):
    transaction = create_autospec(Transaction, instance=True)
    install_transaction(file, transaction)()
    assert file.transaction is None
    assert all(state[2] is not transaction for state in file.registry.values())
