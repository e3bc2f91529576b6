"""Short versions of the fault injection and load runs."""

import sys

import pytest

from tests.soak.fault_injectors import (
    DISK_FAULTS,
    FAULTS_BY_HOST,
    cut_socket,
    kill_gateway,
    kill_host,
    kill_worker,
    lock_files,
    raise_dialog,
    remove_files,
)
from tests.soak.faults import Round, find_coverage_errors, start_soak_run
from tests.soak.load import run_load

SELECTED_FAULTS = {
    "ifc": [kill_host, kill_gateway, cut_socket, remove_files, *DISK_FAULTS, kill_worker],
    "navisworks": [cut_socket, lock_files, *DISK_FAULTS, raise_dialog],
}
MAX_ROUNDS_PER_FAULT = 5
"""A fault misses if the round's last call returns first, so it gets further seeds."""


@pytest.mark.skipif(sys.platform == "win32", reason="removes files that are in use, and limits file size")
@pytest.mark.parametrize("kind", SELECTED_FAULTS)
def test_each_selected_fault_strikes_and_leaves_a_consistent_state(kind, tmp_path):
    faults = FAULTS_BY_HOST[kind]
    with start_soak_run(kind, tmp_path) as soak_run:
        for fault in SELECTED_FAULTS[kind]:
            for attempt in range(MAX_ROUNDS_PER_FAULT):
                Round(soak_run, seed=faults.index(fault) + attempt * len(faults)).run()
                if soak_run.strike_counts[fault]:
                    break
    assert find_coverage_errors(soak_run.strike_counts) == []


@pytest.mark.parametrize(
    ("strike_counts", "expected"),
    [({}, ["no fault was selected"]), ({kill_host: 2, cut_socket: 0}, ["cut_socket never struck"])],
)
def test_a_run_without_faults_or_with_a_missed_fault_is_an_error(strike_counts, expected):
    assert find_coverage_errors(strike_counts) == expected


def test_gateways_that_share_a_host_get_their_own_replies(tmp_path):
    outcome_counts = run_load("ifc", tmp_path, gateway_count=2, call_count=200).outcome_counts
    assert outcome_counts["as expected"] > outcome_counts.total() / 2
