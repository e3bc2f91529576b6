"""Distribution of a long list of pair tests over worker processes. manifold3d holds the GIL, so threads cannot."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from itertools import batched, count

from nwd_host.geometry.arrays import CancellationCheck
from nwd_host.geometry.body import Body
from nwd_host.geometry.worker_pool import WorkerPool, is_task_claimed

RowPair = tuple[int, int]

_BATCH_SIZE = 24
_BATCHES_PER_PROCESSOR = 4
"""Batches are few, because each waits for this process's GIL on its way to a worker and back."""
_MIN_ELAPSED_S = 0.05
_MIN_REMAINING_S = 0.6
"""A worker takes a fraction of this to start."""

_pool = WorkerPool()
_task_ids = count(1)
_worker_bodies: dict[int, Body] = {}
"""In a worker process, by `Body.serial_number`."""


def start_workers() -> None:
    """Start the worker processes in the background, ahead of a `map_pairs` call that is likely to need them."""
    with _pool.acquire_executor():
        pass


def map_pairs[T](
    test_pair: Callable[[Body, Body], T],
    bodies: Sequence[Body],
    pairs: Sequence[RowPair],
    raise_if_cancelled: CancellationCheck,
) -> Iterator[tuple[RowPair, T]]:
    """Yield each of `pairs` of rows of `bodies` with the result of the picklable `test_pair`, in no fixed order."""

    def test_locally(pair: RowPair) -> tuple[RowPair, T]:
        raise_if_cancelled()
        return pair, test_pair(bodies[pair[0]], bodies[pair[1]])

    remaining, start = list(pairs), time.perf_counter()
    while remaining and not (_pool.is_running and len(remaining) > _BATCH_SIZE):
        yield test_locally(remaining.pop())
        elapsed_s = time.perf_counter() - start
        if elapsed_s > _MIN_ELAPSED_S and elapsed_s * len(remaining) / (len(pairs) - len(remaining)) > _MIN_REMAINING_S:
            break
    if not remaining:
        return

    # Workers take tasks from the highest id down and this process from the lowest up, so few solids are built twice.
    batch_size = max(_BATCH_SIZE, len(remaining) // (_BATCHES_PER_PROCESSOR * (os.process_cpu_count() or 1)))
    batches = list(batched(((next(_task_ids), pair) for pair in reversed(remaining)), batch_size, strict=False))
    futures: dict[int, Future[list[tuple[int, T]]]] = {}
    with _pool.acquire_executor() as executor:
        try:
            # If workers cannot start or have died, this process tests the pairs that have no result.
            with suppress(OSError, BrokenProcessPool):
                if executor:
                    for index, batch in reversed(list(enumerate(batches))):
                        tasks = [(task_id, bodies[row_a], bodies[row_b]) for task_id, (row_a, row_b) in reversed(batch)]
                        futures[index] = executor.submit(_test_in_worker, test_pair, tasks)
            for index, batch in enumerate(batches):
                if (future := futures.get(index)) and future.cancel():
                    future = None
                results: dict[int, T] = {}
                for task_id, pair in batch:
                    _pool.claim_tasks(task_id)
                    if future and future.done() and not future.exception():
                        results, future = dict(future.result()), None
                    yield (pair, results[task_id]) if task_id in results else test_locally(pair)
        finally:
            _pool.claim_tasks(batches[-1][-1][0])
            for future in futures.values():
                future.cancel()


def _test_in_worker[T](
    test_pair: Callable[[Body, Body], T], tasks: Sequence[tuple[int, Body, Body]]
) -> list[tuple[int, T]]:
    """Return the id and result of each of `tasks` that the parent process has not claimed in the meantime."""
    return [
        (task_id, test_pair(_intern_body(a), _intern_body(b)))
        for task_id, a, b in tasks
        if not is_task_claimed(task_id)
    ]


def _intern_body(body: Body) -> Body:
    """Return the first copy of `body` that this worker received, which holds its cached solid."""
    if body.prototype:
        body.prototype = _intern_body(body.prototype)
    return _worker_bodies.setdefault(body.serial_number, body)
