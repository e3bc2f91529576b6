"""`python -m nwd_host.ifc.geometry.worker`: the process in which a geometry kernel may crash or hang.

It exits when its host closes the pipe or exits. A kernel that hangs holds the GIL, so the timeouts are enforced by
faulthandler's watchdog, a native thread.
"""

import faulthandler
import importlib
import os
import pickle
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

from nwd_host.common.worker_pipes import ParentConnection
from nwd_host.ifc.geometry.evaluator import Evaluator
from nwd_host.ifc.geometry.ifclite_kernel import QUALITIES, tessellate_solids
from nwd_host.ifc.geometry.mesh import MeshBatch, MeshOutcome
from nwd_host.ifc.geometry.recipe import Recipe, StepSolid, UnsupportedGeometryError, find_step_solids
from nwd_host.ifc.geometry.triangles import Triangles
from nwd_host.ifc.geometry.worker_messages import (
    IDLE_TIMEOUT_S,
    MeshRequest,
    PrefetchRequest,
    Signal,
    TessellationRequest,
)

_BATCH_INTERVAL_S = 0.1
_TIMEOUT_S_PER_BYTE = 1e-6
"""Added for the steps that parse the whole file."""
_ifclite_executor = ThreadPoolExecutor(1)
"""ifclite releases the GIL, so a prefetch runs it here while the host plans and the main thread evaluates."""

type SolidMeshes = dict[StepSolid, Triangles]


def mesh_products(
    request: MeshRequest, passes: Iterable[SolidMeshes] | None = None
) -> Iterator[tuple[int, MeshOutcome]]:
    """Yield the outcome of each product of `request` with its STEP id, in the request's order.

    With `passes`, the results of a running tessellation, products are yielded as soon as they are ready.
    """
    source, reference = request.source, None
    meshes: SolidMeshes = {}
    product_ids: Iterable[int] = request.recipes
    if passes is not None:
        product_ids = _generate_ready_ids(request.recipes, passes, meshes)
    elif source and request.use_ifclite:
        for pass_meshes in tessellate_solids(source, find_step_solids(filter(None, request.recipes.values()))):
            meshes |= pass_meshes
    if source and request.use_reference:
        from nwd_host.ifc.geometry.reference_kernel import ReferenceKernel

        reference = ReferenceKernel(source)

    def tessellate(solid: StepSolid) -> Triangles:
        if solid in meshes:
            return meshes[solid]
        if reference:
            return reference.tessellate_solid(solid)
        raise UnsupportedGeometryError(f"#{solid.entity_id} needs OpenCASCADE")

    evaluator = Evaluator(tessellate)
    for product_id in product_ids:
        recipe = request.recipes[product_id]
        try:
            outcome = evaluator.evaluate_recipe(recipe) if recipe else None
        except UnsupportedGeometryError:
            outcome = None
        if outcome is None and reference:
            outcome = reference.mesh_product(product_id, recipe.color if recipe else None)
        if outcome is not None:
            yield product_id, outcome


def _generate_ready_ids(
    recipes: dict[int, Recipe | None], passes: Iterable[SolidMeshes], meshes: SolidMeshes
) -> Iterator[int]:
    """Add each of `passes` to `meshes`, and yield the key of each of `recipes` once `meshes` has all its solids."""
    waiting = {product_id: set(find_step_solids([recipe])) for product_id, recipe in recipes.items() if recipe}
    for pass_meshes in chain([{}], passes):
        meshes |= pass_meshes
        for product_id in [product_id for product_id, solids in waiting.items() if solids <= meshes.keys()]:
            del waiting[product_id]
            yield product_id


def _compute_file_timeout(request: MeshRequest | TessellationRequest) -> float:
    return request.timeout_s + _TIMEOUT_S_PER_BYTE * len(request.source.text if request.source else b"")


def _generate_batches(
    request: MeshRequest, passes: Iterable[SolidMeshes] | None = None
) -> Iterator[dict[int, MeshOutcome]]:
    file_timeout_s = _compute_file_timeout(request)
    _schedule_exit(file_timeout_s)
    batch: dict[int, MeshOutcome] = {}
    batch_start_time = time.monotonic()
    for product_id, outcome in mesh_products(request, passes):
        batch[product_id] = outcome
        if request.use_reference or time.monotonic() - batch_start_time > _BATCH_INTERVAL_S:
            yield batch
            _schedule_exit(request.timeout_s if passes is None else file_timeout_s)
            batch, batch_start_time = {}, time.monotonic()
    yield batch


def _serve_request(request: MeshRequest | PrefetchRequest, host: ParentConnection) -> None:
    if isinstance(request, MeshRequest):
        for batch in _generate_batches(request):
            _send_message(MeshBatch.from_outcomes(batch), host)
    else:
        _serve_prefetch(request, host)


def _serve_prefetch(prefetch: PrefetchRequest, host: ParentConnection) -> None:
    tessellation: TessellationRequest = _consume_pickle(prefetch.tessellation_path)

    def start_passes(solids: list[StepSolid]) -> Iterator[SolidMeshes]:
        passes = tessellate_solids(tessellation.source, solids) if tessellation.source else iter(())
        return _ifclite_executor.map(lambda _: next(passes, {}), QUALITIES)

    if tessellation.source:
        _schedule_exit(_compute_file_timeout(tessellation))
    early_passes = start_passes(tessellation.solids)
    host.receive_message()  # "planned"
    recipes = _consume_pickle(prefetch.recipes_path)
    request = MeshRequest(
        recipes, tessellation.source, use_ifclite=True, use_reference=False, timeout_s=tessellation.timeout_s
    )
    early_solids = set(tessellation.solids)
    used_solids = find_step_solids(filter(None, request.recipes.values()))
    late_passes = start_passes([solid for solid in used_solids if solid not in early_solids])
    if not all(request.recipes.values()) or any(solid.kind == "other" for solid in used_solids):
        # The next request needs it.
        importlib.import_module("nwd_host.ifc.geometry.reference_kernel")
    batches = _generate_batches(request, chain(early_passes, late_passes))
    if outcomes := {product_id: outcome for batch in batches for product_id, outcome in batch.items()}:
        MeshBatch.from_outcomes(outcomes).save(prefetch.cache_path)


def _consume_pickle(path: Path) -> Any:
    with path.open("rb") as stream:
        content = pickle.load(stream)
    path.unlink()
    return content


def _send_message(message: MeshBatch | Signal, host: ParentConnection) -> None:
    # The host may be too busy to read, which must not count toward a kernel's timeout.
    faulthandler.cancel_dump_traceback_later()
    host.send_message(message)


def _schedule_exit(timeout_s: float) -> None:
    faulthandler.dump_traceback_later(timeout_s, exit=True)


def main() -> None:
    """Serve the host's requests until the pipe closes or a timeout expires."""
    host = ParentConnection()
    try:
        _send_message("ready", host)
        while True:
            _schedule_exit(IDLE_TIMEOUT_S)
            _serve_request(host.receive_message(), host)
            _send_message("finished", host)
    finally:
        # Freeing a large model entity by entity takes seconds.
        os._exit(0)


if __name__ == "__main__":
    main()
