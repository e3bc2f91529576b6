"""The summary of skipped tests at the end of a run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import skip_summary

SAMPLE_TESTS = """
import pytest
from tests.support.harness import require_shared_file

@pytest.mark.parametrize("index", range(2))
def test_parametrized(index):
    require_shared_file("absent.ifc")

def test_single():
    require_shared_file("absent.ifc")

@pytest.mark.skipif(True, reason="Windows only")
def test_marked():
    pass

@pytest.mark.xfail
def test_expected_failure():
    raise ValueError

def test_passing():
    pass
"""


@pytest.fixture
def run_pytest(tmp_path):
    (tmp_path / "test_sample.py").write_text(SAMPLE_TESTS, encoding="utf-8")
    (tmp_path / "test_module.py").write_text(
        "import pytest\npytest.skip('No compiler', allow_module_level=True)", encoding="utf-8"
    )

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-q", "-p", skip_summary.__name__, *options]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True).stdout

    return run


@pytest.mark.parametrize("worker_count", ["0", "2"])
def test_skipped_tests_are_grouped_by_reason(run_pytest, worker_count):
    summary = run_pytest("-n", worker_count).partition("skipped tests, by reason")[2]
    assert summary.splitlines()[1:-1] == [
        "3 skipped: The public test data ../shared/absent.ifc is missing",
        "    test_sample.py::test_parametrized (2 cases)",
        "    test_sample.py::test_single",
        "1 skipped: No compiler",
        "    test_module.py",
        "1 skipped: Windows only",
        "    test_sample.py::test_marked",
    ]


def test_a_run_without_skips_has_no_summary(run_pytest):
    assert "by reason" not in run_pytest("test_sample.py::test_passing")


def test_the_suite_uses_the_summary(pytestconfig):
    hooks = pytestconfig.hook.pytest_terminal_summary.get_hookimpls()
    assert skip_summary.pytest_terminal_summary in [hook.function for hook in hooks]
