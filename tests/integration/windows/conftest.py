"""These tests write to the registry, so they run only on a disposable Windows: Wine, or a CI runner."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest

if sys.platform == "win32" and "NWD_TEST_SETUP" in os.environ:
    import winreg
else:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def setup_directory():
    """The set-up ZIP, unpacked."""
    return Path(os.environ["NWD_TEST_SETUP"])


@pytest.fixture
def registry():
    """`registry(hive, key, name=value)` sets values, and the keys are deleted after the test."""
    created_keys = []

    def write_values(hive, key, **values):
        with winreg.CreateKey(hive, key) as handle:
            for name, value in values.items():
                winreg.SetValueEx(handle, name, 0, winreg.REG_QWORD if isinstance(value, int) else winreg.REG_SZ, value)
        created_keys.append((hive, key))

    yield write_values
    for hive, key in created_keys:
        with suppress(OSError):
            winreg.DeleteKey(hive, key)
