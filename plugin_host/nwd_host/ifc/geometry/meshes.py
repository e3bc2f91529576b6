"""A model's meshes, computed on first use and cached in memory and on disk."""

import logging
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from nwd_host.common.errors import NwdError
from nwd_host.common.settings import load_mesh_cache_mb
from nwd_host.common.worker_pipes import WorkerExitedError
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry import cache
from nwd_host.ifc.geometry.extraction import extract_products
from nwd_host.ifc.geometry.mesh import Mesh, MeshOutcome
from nwd_host.ifc.geometry.planner import Planner
from nwd_host.ifc.geometry.recipe import Recipe, find_step_solids
from nwd_host.ifc.geometry.representations import get_bodies
from nwd_host.ifc.geometry.solid_kinds import list_ifclite_solids
from nwd_host.ifc.geometry.worker_messages import MeshRequest, StepText, TessellationRequest
from nwd_host.ifc.geometry.worker_process import mesh_worker
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity
from nwd_host.server.work_queue import raise_if_cancelled

log = logging.getLogger(__name__)

FAST_TIMEOUT_S = 15.0
REFERENCE_TIMEOUT_S = 60.0
_MAX_EXTRACTED_COUNT = 500
"""For more products, parsing the whole file again is faster than extracting them."""

KERNEL_FAILURE_REASON = "meshing it crashes or never ends"
_MALFORMED_REASON = "its representation breaks the IFC schema"


class MeshOutcomes(NamedTuple):
    """By position in the model's tree. An item with no body representation is in neither."""

    meshes: dict[int, Mesh]
    missing: dict[int, str]
    """The reason for each item that has a body but no mesh."""


def get_meshes(model: IfcModel, positions: Iterable[int]) -> MeshOutcomes:
    """Return the meshes, in world coordinates, of the items at `positions` in the tree of `model`, without children.

    Pass many positions at once: each call may cost a round trip to the worker.
    """
    store, entities = model.caches.get(_MeshStore), model.tree.entities
    store.set_geometry_hash(model.geometry_hash)
    product_ids = {position: entities[position].id() for position in positions if position}
    store.mesh_products(model, product_ids.values())
    store.set_world_transform(model.to_world)
    result = MeshOutcomes({}, {})
    for position, product_id in product_ids.items():
        outcome = store.get_world_outcome(product_id)
        if isinstance(outcome, Mesh):
            result.meshes[position] = outcome
        elif outcome:
            result.missing[position] = outcome
    return result


def prefetch_meshes(model: IfcModel) -> None:
    """Start meshing `model` into the disk cache, unless it is cached. `get_meshes` meshes what this omits."""
    with suppress(OSError, NwdError, *SCHEMA_ERRORS):
        is_started = mesh_worker.is_prefetching(model.geometry_hash) or cache.find_parts(model.geometry_hash)
        if load_mesh_cache_mb() and not is_started and not model.load_error:
            solids = list_ifclite_solids(model.file)
            tessellation = TessellationRequest(_get_source(model) if solids else None, solids, FAST_TIMEOUT_S)
            cache_path = cache.create_part_path(model.geometry_hash)
            mesh_worker.start_prefetch(model.geometry_hash, tessellation, partial(_plan_prefetch, model), cache_path)


def _plan_prefetch(model: IfcModel) -> dict[int, Recipe | None]:
    products = {
        product.id(): product
        for product in model.file.by_type("IfcProduct")
        if not product.is_a("IfcOpeningElement") and get_bodies(product)
    }
    return _plan_products(model, products)


class _MeshStore:
    """The outcomes of one model's products, for one geometry hash at a time."""

    def __init__(self) -> None:
        self._geometry_hash = ""
        self._outcomes: dict[int, MeshOutcome | None] = {}
        """By STEP id, in the file's own coordinates; None for an entity without a body."""
        self._to_world: Floats | None = None
        self._world_meshes: dict[int, Mesh] = {}
        self._meshed_count = 0

    def set_geometry_hash(self, geometry_hash: str) -> None:
        """Replace the outcomes with those in the disk cache for `geometry_hash`, unless it is the current one."""
        if geometry_hash != self._geometry_hash:
            mesh_worker.wait_for_prefetch(geometry_hash)
            self._outcomes = dict(cache.load_outcomes(geometry_hash))
            self._geometry_hash, self._world_meshes, self._meshed_count = geometry_hash, {}, 0

    def set_world_transform(self, to_world: Floats | None) -> None:
        if to_world is not None and np.array_equal(to_world, np.eye(4)):
            to_world = None
        if to_world is None or self._to_world is None or not np.array_equal(to_world, self._to_world):
            self._to_world, self._world_meshes = to_world, {}

    def get_world_outcome(self, product_id: int) -> MeshOutcome | None:
        outcome = self._outcomes[product_id]
        if self._to_world is None or not isinstance(outcome, Mesh):
            return outcome
        if product_id not in self._world_meshes:
            self._world_meshes[product_id] = Mesh.from_shape(outcome.shape, self._to_world @ outcome.matrix)
        return self._world_meshes[product_id]

    def mesh_products(self, model: IfcModel, product_ids: Iterable[int]) -> None:
        if not (products := self._select_unmeshed(map(model.file.by_id, set(product_ids).difference(self._outcomes)))):
            return
        # Each request scans the whole file. Doubling the meshed count keeps a read in many slices linear.
        remaining = (entity for entity in model.tree.entities[1:] if entity.id() not in self._outcomes)
        products |= self._select_unmeshed(islice(remaining, self._meshed_count))
        outcomes: dict[int, MeshOutcome] = {}
        try:
            _mesh_with_fallbacks(model, _plan_products(model, products), outcomes)
        finally:
            if outcomes:
                self._outcomes |= outcomes
                self._meshed_count += len(outcomes)
                # The cause may have been the machine, so the next host retries the products that crashed.
                cacheable = {
                    product_id: outcome for product_id, outcome in outcomes.items() if outcome != KERNEL_FAILURE_REASON
                }
                cache.store_outcomes(self._geometry_hash, cacheable)

    def _select_unmeshed(self, entities: Iterable[Entity]) -> dict[int, Entity]:
        """Return the `entities` that have a body, by STEP id, and record the outcome of the others."""
        products = {}
        for entity in entities:
            try:
                if entity.is_a("IfcProduct") and get_bodies(entity):
                    products[entity.id()] = entity
                else:
                    self._outcomes[entity.id()] = None
            except SCHEMA_ERRORS:
                self._outcomes[entity.id()] = _MALFORMED_REASON
        return products


def _plan_products(model: IfcModel, products: dict[int, Entity]) -> dict[int, Recipe | None]:
    planner = Planner(model.file, model.units.meters_per_unit)
    recipes = {}
    for product_id in sorted(products):
        raise_if_cancelled()
        recipes[product_id] = planner.plan_product(products[product_id])
    return recipes


def _mesh_with_fallbacks(model: IfcModel, recipes: dict[int, Recipe | None], outcomes: dict[int, MeshOutcome]) -> None:
    """Add an outcome for each of `recipes` to `outcomes`, which keeps what was finished if the call is cancelled."""
    # Without any result, ifclite is the likely cause of a crash.
    use_ifclite = _send_request(model, _create_fast_request(model, recipes), outcomes) or bool(outcomes)
    while remaining := {product_id: recipe for product_id, recipe in recipes.items() if product_id not in outcomes}:
        text = (
            model.get_step_text() if len(remaining) > _MAX_EXTRACTED_COUNT else extract_products(model.file, remaining)
        )
        source = StepText(text, model.file.get_max_id(), model.units.meters_per_unit)
        request = MeshRequest(remaining, source, use_ifclite, use_reference=True, timeout_s=REFERENCE_TIMEOUT_S)
        _send_request(model, request, outcomes)
        if (failed_id := next((product_id for product_id in remaining if product_id not in outcomes), None)) is None:
            return
        if recipes[failed_id] is None:
            outcomes[failed_id] = KERNEL_FAILURE_REASON
        recipes[failed_id] = None


def _send_request(model: IfcModel, request: MeshRequest, outcomes: dict[int, MeshOutcome]) -> bool:
    """Add the worker's replies to `outcomes`, and return whether it finished `request`."""
    try:
        with closing(mesh_worker.request_meshes(request)) as batches:
            for batch in batches:
                outcomes.update(batch.iterate_outcomes())
    except WorkerExitedError:
        log.warning("The meshing process crashed or timed out on %s", model.path.name)
        return False
    return True


def _get_source(model: IfcModel) -> StepText:
    return StepText(model.get_step_text(), model.file.get_max_id(), model.units.meters_per_unit)


def _create_fast_request(model: IfcModel, recipes: dict[int, Recipe | None]) -> MeshRequest:
    source = _get_source(model) if find_step_solids(filter(None, recipes.values())) else None
    return MeshRequest(recipes, source, use_ifclite=True, use_reference=False, timeout_s=FAST_TIMEOUT_S)
