"""Fault injectors. Each is a context manager that takes a `Round`, yields a trigger, and clears the fault on exit."""

import shutil
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil
from filelock import FileLock

from tests.soak.cluster import MODEL_NAMES, kill_process
from tests.soak.workload import EXPORT_STEPS, retry_while_busy

_MAX_PAUSE_S = 2.0


@contextmanager
def kill_host(round):
    yield lambda: kill_process(round.host)


@contextmanager
def kill_gateway(round):
    yield lambda: kill_process(round.agent.process)


@contextmanager
def kill_worker(round):
    """Kill the meshing worker, which an empty cache forces to start, and the SQL worker."""
    shutil.rmtree(round.cluster.home / "cache", ignore_errors=True)
    retry_while_busy(round.agent.call, "set_view", item_ids=round.workload.door_guids[:1])
    workers = [child for child in round.agent.process.children(recursive=True) if child != round.host]
    assert any(worker.parent() == round.host for worker in workers)
    yield lambda: [kill_process(worker) for worker in workers]


@contextmanager
def cut_socket(round):
    """Cut the next request or reply. The trigger only arms the proxy, so the fault misses if no message follows."""
    direction, fraction = round.random.choice(("request", "reply")), round.random.random()
    initial_cut_count = round.proxy.cut_count
    yield lambda: round.proxy.schedule_cut(direction, fraction)
    round.proxy.cancel_cut()
    round.has_struck = round.proxy.cut_count > initial_cut_count


@contextmanager
def fill_disk(round):
    """Limit the file size, which fails a write midway as a full disk does, but affects no other process."""
    limit_bytes = round.random.choice((0, 100, 1000, 4000, 30_000))
    processes = round.random.choice(([round.host], [round.agent.process], [round.host, round.agent.process]))
    soft_limit, hard_limit = round.host.rlimit(psutil.RLIMIT_FSIZE)
    try:
        yield lambda: [process.rlimit(psutil.RLIMIT_FSIZE, (limit_bytes, hard_limit)) for process in processes]
    finally:
        for parent in processes:
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (soft_limit, hard_limit))


@contextmanager
def lock_files(round):
    """Replace the output files with directories: only Windows refuses to replace a file that is merely open."""
    paths = [round.directory / name for name in (round.workload.project_name, *EXPORT_STEPS)]
    locks = ExitStack()

    def acquire_locks():
        locks.enter_context(FileLock(round.cluster.home / "recent.lock", thread_local=False))
        for path in paths:
            with suppress(OSError):
                path.unlink()
                path.mkdir()
                locks.callback(path.rmdir)

    with locks:
        yield acquire_locks
    round.restore_files()


@contextmanager
def remove_files(round):
    """Remove the product's data directories, the user's whole directory, or three of the user's files."""
    data_paths = [round.cluster.home / name for name in ("recovery", "snapshots", "cache", "spill")]
    user_names = (round.workload.project_name, "extra.ifc", *MODEL_NAMES, *EXPORT_STEPS)
    user_paths = [round.directory / name for name in user_names]
    paths = round.random.choice((data_paths, [round.directory], round.random.sample(user_paths, 3)))

    def remove_paths():
        for path in paths:
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)

    yield remove_paths
    round.restore_files()


@contextmanager
def _pause_host(round, enter_pause):
    duration_s = round.random.uniform(0.1, _MAX_PAUSE_S)

    def hold_pause():
        with enter_pause():
            threading.Event().wait(duration_s)

    yield hold_pause


def raise_dialog(round):
    return _pause_host(round, lambda: round.cluster.standin.show_dialog("Autosave"))


def block_ui_thread(round):
    return _pause_host(round, round.cluster.standin.block_ui_thread)


def freeze_host(round):
    """Suspend the whole host including its listener, as when native code holds the GIL."""

    @contextmanager
    def suspend_host():
        round.host.suspend()
        try:
            yield
        finally:
            round.host.resume()

    return _pause_host(round, suspend_host)


DISK_FAULTS = [fill_disk] if hasattr(psutil, "RLIMIT_FSIZE") else []
_COMMON_FAULTS = [kill_host, kill_gateway, cut_socket, lock_files, remove_files, freeze_host, *DISK_FAULTS]
FAULTS_BY_HOST = {"ifc": [*_COMMON_FAULTS, kill_worker], "navisworks": [*_COMMON_FAULTS, raise_dialog, block_ui_thread]}
