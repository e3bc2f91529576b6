"""Eight gateways on one host, and 20,000 mixed calls on each kind of host: `python -m tests.soak.load`."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import psutil

from nwd_host.common.errors import NwdError
from tests.soak.cluster import Cluster, Gateway
from tests.support.clash_models import make_type_filter, save_and_run_test

_CALLERS_PER_GATEWAY = 2
"""More than one, so that requests also overlap on each connection."""
_STAGE_COUNT = 10


class Caller:
    """A client thread whose requests are unique, so that it detects a reply to another caller's request."""

    def __init__(self, name, agent, elements, clash_count):
        self.name, self.agent, self.elements, self.clash_count = name, agent, elements, clash_count
        self.random, self.outcome_counts = random.Random(name), Counter()
        self.expected_set_guids = self.expected_note = None

    def make_calls(self, call_count):
        reads = [self.find_by_name, self.read_properties, self.read_columns, self.summarize_types] * 4 + [
            self.read_set,
            self.read_note,
        ] * 2
        operations = [
            *reads,
            self.list_clashes,
            self.check_health,
            self.read_missing_set,
            self.select_items,
            self.write_set,
            self.write_note,
        ]
        for _ in range(call_count):
            elements = self.random.sample(self.elements, self.random.randint(1, 6))
            try:
                self.random.choice(operations)(elements, [element["guid"] for element in elements])
                self.outcome_counts["as expected"] += 1
            except NwdError as error:
                # Another caller's write came first. The next read shows that this one changed nothing.
                assert error.code == "DOCUMENT_CHANGED", (error.code, error.message)
                self.outcome_counts[error.code] += 1

    def find_by_name(self, elements, guids):
        assert guids[0] in _get_column(
            self.agent.call("find_items_by_name", name=elements[0]["name"], exact=True), "guid"
        )

    def read_properties(self, elements, guids):
        assert guids[0] in str(self.agent.call("get_item_properties", item_id=elements[0]["id"]))

    def read_columns(self, elements, guids):
        assert _get_column(self.agent.call("batch_get_properties", item_ids=guids, columns=["model"]), "guid") == guids

    def summarize_types(self, elements, guids):
        reply = self.agent.call("summarize_items", scope=guids, group_by=["type"], measures=["count"])
        assert dict(reply["rows"]) == Counter(element["type"] for element in elements)

    def list_clashes(self, elements, guids):
        reply = self.agent.call("get_clashes", max_items=len(elements))
        assert (reply["total"], len(reply["rows"])) == (self.clash_count, len(elements))

    def check_health(self, elements, guids):
        assert self.agent.call("health_check")["host_connected"]

    def read_missing_set(self, elements, guids):
        name = f"No set of {self.name} {self.random.random()}"
        assert name in self.agent.expect_error("get_selection_set_items", name=name)["message"]

    def select_items(self, elements, guids):
        self.agent.call("select_items", item_ids=guids)

    def write_set(self, elements, guids):
        assert self.agent.call("save_set", name=self.name, item_ids=guids, overwrite=True)["path"] == self.name
        self.expected_set_guids = sorted(guids)

    def read_set(self, elements, guids):
        if self.expected_set_guids is None:
            return self.write_set(elements, guids)
        assert (
            sorted(_get_column(self.agent.call("get_selection_set_items", name=self.name), "guid"))
            == self.expected_set_guids
        )
        return None

    def write_note(self, elements, guids):
        note = f"note {self.random.random()}"
        self.agent.call("set_properties", item_ids=guids[:1], values={f"Notes::{self.name}": note})
        self.expected_note = guids[0], note

    def read_note(self, elements, guids):
        if self.expected_note is None:
            return self.write_note(elements, guids)
        reply = self.agent.call(
            "batch_get_properties", item_ids=self.expected_note[:1], columns=[f"Notes::{self.name}"]
        )
        assert reply["rows"][0][-1] == self.expected_note[1]
        return None


def _get_column(reply, name):
    return [row[reply["columns"].index(name)] for row in reply["rows"]]


class Usage(NamedTuple):
    memory_mib: int
    handles: int
    threads: int

    @classmethod
    def from_process(cls, process):
        handles = process.num_handles() if psutil.WINDOWS else process.num_fds()
        return cls(process.memory_info().rss // 2**20, handles, process.num_threads())

    def is_stable_since(self, baseline):
        return (
            self.memory_mib <= baseline.memory_mib * 1.1
            and self.handles <= baseline.handles + 4
            and self.threads <= baseline.threads + 4
        )


class LoadResult(NamedTuple):
    outcome_counts: Counter[str]
    usages: list[list[Usage]]
    """After each stage, the usage of the host and then of every gateway."""


def run_load(kind, directory, gateway_count, call_count):
    """Make `call_count` calls through `gateway_count` gateways to one host of `kind`, with files in `directory`."""
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(kind, directory)))
        cluster.start_processes()
        first_path, second_path = (str(cluster.prepare_file(path)) for path in cluster.building)
        cluster.gateway.call("open_file", path=first_path, discard_changes=True)
        cluster.gateway.call("import_model", path=second_path)
        clash_count, target, agents = (
            save_and_run_test(cluster.gateway)["total"],
            cluster.read_target_file(),
            [cluster.gateway],
        )
        types = [make_type_filter(name) for name in ("IfcBeam", "IfcDoor", "IfcDuctSegment")]
        elements = cluster.gateway.fetch_rows("find_items", filters=types, match="any")
        for index in range(1, gateway_count):
            agents.append(stack.enter_context(closing(Gateway(directory / f"home-{index}"))))
            agents[-1].register_target(target)
            agents[-1].call("switch_target", target=target.id)
        callers = [
            Caller(f"Caller {index}", agent, elements, clash_count)
            for index, agent in enumerate(agents * _CALLERS_PER_GATEWAY)
        ]
        processes, usages = [psutil.Process(target.pid), *(agent.process for agent in agents)], []
        with ThreadPoolExecutor(len(callers)) as pool:
            for _ in range(_STAGE_COUNT):
                list(
                    pool.map(lambda caller: caller.make_calls(-(-call_count // (_STAGE_COUNT * len(callers)))), callers)
                )
                usages.append([Usage.from_process(process) for process in processes])
        return LoadResult(sum((caller.outcome_counts for caller in callers), Counter()), usages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="on each host")
    parser.add_argument("--gateways", type=int, default=8)
    parser.add_argument("--host", choices=("ifc", "navisworks"))
    options, has_grown = parser.parse_args(), False
    for kind in [options.host] if options.host else ("ifc", "navisworks"):
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as directory:
            result = run_load(kind, Path(directory), options.gateways, options.calls)
        outcome_counts, usages = result.outcome_counts, result.usages
        elapsed_s = time.monotonic() - start
        print(f"{kind}: {outcome_counts.total()} calls in {elapsed_s:.0f} s, none misrouted: {dict(outcome_counts)}")
        for stage, (host, *gateways) in enumerate(usages, 1):
            largest = Usage(*map(max, *gateways, strict=True))
            print(f"  {stage * 100 // _STAGE_COUNT:3} %  host {host}  largest gateway {largest}")
        is_stable = all(map(Usage.is_stable_since, usages[-1], usages[_STAGE_COUNT // 2 - 1], strict=True))
        print(f"  In the second half, usage {'was stable' if is_stable else 'GREW'}.", flush=True)
        has_grown = has_grown or not is_stable
    return has_grown


if __name__ == "__main__":
    sys.exit(main())
