"""Seeded rounds of tool calls with one fault each: `python -m tests.soak.faults --rounds 200`.

A seed determines a round's calls, its fault and the call that triggers it. The exact timing depends on the machine.
A run fails if it selects no fault, or if a selected fault strikes in none of its rounds.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
from mcp import MCPError

from tests.soak.cluster import Cluster, Gateway, is_alive, kill_process
from tests.soak.fault_injectors import FAULTS_BY_HOST, cut_socket, kill_gateway, kill_host, kill_worker
from tests.soak.proxy import CuttingProxy
from tests.soak.workload import EXPORT_STEPS, READ_STEPS, WRITE_STEPS, Workload, retry_while_busy

_SETTINGS = {"NWD_MCP_TIME_LIMIT_S": "0.7", "NWD_MCP_RECORD_CALLS": "1"}
"""The time limit is short enough for slow calls to become jobs."""
_STEP_COUNT = 5
_FATAL_FAULTS = (kill_host, kill_gateway)
# The allowed numbers of times that a write was applied.
NEVER, ONCE, AT_MOST_ONCE = {0}, {1}, {0, 1}


class SoakRun:
    """The state that rounds share, so that each restarts only the processes that the previous one killed."""

    def __init__(self, cluster, stack):
        cluster.start_processes()
        self.cluster, self.workload, self._stack = cluster, Workload(cluster), stack
        self.proxy = stack.enter_context(closing(CuttingProxy()))
        self.step_durations_s = {}
        self.outcome_counts = Counter()
        self.strike_counts = {}
        """For each selected fault, the number of rounds in which it struck."""
        self._proxied_gateway = None

    def connect_through_proxy(self, target):
        """Return a second gateway that reaches `target` through the proxy."""
        if self._proxied_gateway is None:
            gateway = Gateway(self.cluster.directory / "proxied", **_SETTINGS)
            self._proxied_gateway = self._stack.enter_context(closing(gateway))
        self.proxy.host_port = target.port
        self._proxied_gateway.register_target(target, self.proxy.port)
        self._proxied_gateway.call("switch_target", target=target.id)
        return self._proxied_gateway


@contextmanager
def start_soak_run(kind, directory):
    """Yield a `SoakRun` on a host of `kind`, with its files in `directory`."""
    with ExitStack() as stack:
        yield SoakRun(stack.enter_context(closing(Cluster(kind, directory, **_SETTINGS))), stack)


def find_coverage_errors(strike_counts):
    """Return a message for each reason why a run with `strike_counts` did not test its faults."""
    if not strike_counts:
        return ["no fault was selected"]
    return [f"{fault.__name__} never struck" for fault, count in strike_counts.items() if not count]


class Round:
    """The calls and the fault that `seed` selects, and the state that they may leave."""

    def __init__(self, soak_run, seed):
        self.soak_run, self.cluster = soak_run, soak_run.cluster
        self.workload, self.proxy = soak_run.workload, soak_run.proxy
        self.random = random.Random(f"{self.cluster.kind} {seed}")
        self.directory = self.cluster.directory / f"round-{seed}"
        faults = FAULTS_BY_HOST[self.cluster.kind]
        self.fault = faults[seed % len(faults)]
        candidates = (*WRITE_STEPS, *WRITE_STEPS[:2], *READ_STEPS, *EXPORT_STEPS, *self.workload.save_steps * 2)
        self.steps = self.random.sample(candidates, _STEP_COUNT)
        self.trigger_step = self.random.choice(self.steps)
        if self.fault is kill_worker:
            self.trigger_step = self.random.choice(("clash run", "image"))
            self.steps.insert(0, self.trigger_step)
        self.steps = list(dict.fromkeys(self.steps))
        self.allowed_in_document = dict.fromkeys(WRITE_STEPS, NEVER)
        self.allowed_on_disk = dict.fromkeys(WRITE_STEPS, NEVER)
        self.has_struck = False
        """Whether the fault was injected before the last call returned."""
        self.log = []

    def run(self):
        """Make the calls while the fault is injected, then check the document and its files."""
        self.soak_run.strike_counts.setdefault(self.fault, 0)
        shutil.copytree(self.workload.template_directory, self.directory)
        self.cluster.start_processes()
        self.agent = self.cluster.gateway
        self._open_file(self.directory / self.workload.project_name)
        target = self.cluster.read_target_file()
        self.host = psutil.Process(target.pid)
        if self.fault is cut_socket:
            self.agent = self.soak_run.connect_through_proxy(target)

        calls_finished = threading.Event()

        def inject_fault(delay_s):
            time.sleep(delay_s)
            self.has_struck = not calls_finished.is_set()
            trigger()

        with self.fault(self) as trigger, ThreadPoolExecutor(1) as executor:
            for step in self.steps:
                if step == self.trigger_step:
                    delay_s = self.random.random() * self.soak_run.step_durations_s.get(step, 0.05)
                    injection = executor.submit(inject_fault, delay_s)
                if not self._run_step(step) and self.fault in _FATAL_FAULTS:
                    break
            calls_finished.set()
        injection.result()
        self.soak_run.strike_counts[self.fault] += self.has_struck
        self._check_state()
        shutil.rmtree(self.directory)

    def restore_files(self):
        """Restore the files from the template, and save again so that they hold the document's writes."""
        shutil.copytree(self.workload.template_directory, self.directory, dirs_exist_ok=True)
        for step in reversed(self.workload.save_steps):
            tool, arguments = self.workload.build_call(step, self.directory)
            retry_while_busy(self.agent.call, tool, **arguments)
        self.allowed_on_disk = self.allowed_in_document

    def _open_file(self, path):
        retry_while_busy(self.cluster.gateway.call, "open_file", path=str(path), discard_changes=True)

    def _run_step(self, step):
        """Make the call of `step`. Return False if the gateway or its host was lost."""
        (tool, arguments), start = self.workload.build_call(step, self.directory), time.monotonic()
        try:
            body = self.agent.request(tool, **arguments).body
        except MCPError as error:
            assert self.fault is kill_gateway and "timed out" not in str(error).lower(), error
            body = {"ok": False, "error": {"code": "gateway killed", "message": "may or may not", "hint": "-"}}
        error = body.get("error", {"code": "ok"})
        self.log.append((step, error))
        self.soak_run.outcome_counts[self.fault.__name__, error["code"]] += 1
        if body["ok"]:
            durations_s = self.soak_run.step_durations_s
            durations_s[step] = min(time.monotonic() - start, 2 * durations_s.get(step, 1))
            assert step not in ("find", "sql") or body["total"] == len(self.workload.door_guids)
        else:
            assert error["code"] != "INTERNAL_ERROR" and error["hint"] and "Traceback" not in error["message"]
        # Any other failure guarantees that nothing was applied.
        is_indeterminate = not body["ok"] and ("may or may not" in error["message"] or body.get("partly_applied"))
        if step in WRITE_STEPS:
            self.allowed_in_document[step] = ONCE if body["ok"] else AT_MOST_ONCE if is_indeterminate else NEVER
        for write in WRITE_STEPS:
            if step == self.workload.get_save_step(write) and (body["ok"] or is_indeterminate):
                previous = self.allowed_on_disk[write] if is_indeterminate else set()
                self.allowed_on_disk[write] = self.allowed_in_document[write] | previous
        return error["code"] not in ("TARGET_LOST", "gateway killed")

    def _check_state(self):
        is_host_alive = is_alive(self.host)
        assert is_host_alive or self.fault in _FATAL_FAULTS, "the host exited"
        if is_alive(self.agent.process):
            code = self.agent.request("get_document_info").body.get("error", {}).get("code")
            expected_codes = (None, "TARGET_LOST", "HOST_BUSY") if is_host_alive else ("TARGET_LOST", "NO_TARGET")
            assert code in expected_codes, code
        self.cluster.start_processes()
        agent, project_path = self.cluster.gateway, self.directory / self.workload.project_name
        if not is_host_alive and self.cluster.kind == "ifc":
            unsaved = [row["path"] for row in agent.fetch_rows("list_recent_files") if row["source"] == "unsaved work"]
            assert len(unsaved) <= 1
            self._open_file(unsaved[0] if unsaved else project_path)
        # Navisworks loses its unsaved changes when it exits.
        if is_host_alive or self.cluster.kind == "ifc":
            reader = self.agent if is_alive(self.agent.process) else agent
            self._check_write_counts("the document", reader, self.allowed_in_document)
        elif agent.request("open_file", path=str(project_path), discard_changes=True).is_error:
            last_step, _ = self.log[-1]
            assert last_step == "save", "the file is corrupt, although no save was in progress"
            project_path = max(self.directory.glob("*.backup*.nwf"), key=lambda backup: backup.stat().st_mtime_ns)
        self._open_file(project_path)
        self._check_write_counts("the saved file", agent, self.allowed_on_disk)
        self.workload.check_exports(self.directory)
        for line in (self.cluster.home / "mcp-calls.jsonl").read_bytes().splitlines():
            json.loads(line)
        (self.cluster.home / "mcp-calls.jsonl").unlink()

    def _check_write_counts(self, subject, agent, allowed_counts):
        for write, count in self.workload.count_applied_writes(agent).items():
            assert count in allowed_counts[write], f"{subject} has {write!r} {count} times, not {allowed_counts[write]}"


def run_rounds(kind, seeds):
    """Run and print a round for each of `seeds` on a host of `kind`. Return the number of failures."""
    failure_count, start = 0, time.monotonic()
    with tempfile.TemporaryDirectory() as directory, start_soak_run(kind, Path(directory)) as soak_run:
        for seed in seeds:
            round = Round(soak_run, seed)
            try:
                round.run()
            except Exception:
                failure_count += 1
                print(f"FAILED {round.log}\n{traceback.format_exc(-3)}", end="")
                kill_process(soak_run.cluster.gateway.process)
                shutil.rmtree(soak_run.cluster.home / "recovery", ignore_errors=True)
            suffix = "" if round.has_struck else " (missed)"
            print(f"{kind} {seed}: {round.fault.__name__} during {round.trigger_step}{suffix}", flush=True)
    print(f"{kind}: {len(seeds)} rounds in {time.monotonic() - start:.0f} s. Outcomes of the calls:")
    for (fault_name, code), count in sorted(soak_run.outcome_counts.items()):
        print(f"  {fault_name:16} {code:18} {count}")
    for message in find_coverage_errors(soak_run.strike_counts):
        failure_count += 1
        print(f"FAILED {kind}: {message}")
    return failure_count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="divided between the hosts")
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("--host", choices=FAULTS_BY_HOST)
    options = parser.parse_args()
    kinds = [options.host] if options.host else list(FAULTS_BY_HOST)
    seeds = range(options.seed, options.seed + options.rounds // len(kinds))
    failure_count = sum(run_rounds(kind, seeds) for kind in kinds)
    print(f"{failure_count} failures")
    return failure_count > 0


if __name__ == "__main__":
    sys.exit(main())
