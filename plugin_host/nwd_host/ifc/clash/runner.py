"""Running one clash test, and merging its hits into the stored results."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nwd_host import __version__
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import IFC_ENGINE, ClashResult, RunOutcome, Status
from nwd_host.contract.keys import Key
from nwd_host.contract.saved_items import SavedId
from nwd_host.geometry.clashes import ClashKind, Hit, find_clashes
from nwd_host.geometry.parallel import start_workers
from nwd_host.ifc.clash import pair_cache
from nwd_host.ifc.clash.bodies import get_bodies
from nwd_host.ifc.clash.pair_cache import PairResults, Rows
from nwd_host.ifc.clash.results import describe_element, format_current_time
from nwd_host.ifc.clash.stored_tests import StoredResult, StoredTest
from nwd_host.ifc.document import IfcDocument, Item, ItemRef
from nwd_host.ifc.geometry.mesh import Mesh
from nwd_host.ifc.geometry.meshes import get_meshes
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.tree import get_class_lineage
from nwd_host.server.work_queue import raise_if_cancelled

_STATUS_AFTER_HIT: dict[Status, Status] = {"new": "active", "resolved": "new"}
_MIN_PARALLEL_ELEMENT_COUNT = 1000
"""From this size a first run starts the workers while it waits for its meshes."""
_NO_MESH = "no mesh"
_UNDECIDED = "undecided overlap"

_remove_unused_runs_once = cache(pair_cache.remove_unused_runs)


class ClashRun(NamedTuple):
    test: StoredTest
    outcome: RunOutcome


class _LoadedMeshes(NamedTuple):
    meshes: dict[Item, Mesh]
    unmeshed: list[Item]
    """The items without a mesh, except assemblies that their parts represent."""


def run_test(document: IfcDocument, test_id: SavedId, test: StoredTest, a: Sequence[Key], b: Sequence[Key]) -> ClashRun:
    """Test the subtrees of the items `a` against those of `b`, and merge the hits into a copy of `test`.

    The keys are those of `document`. `test_id` selects the cache of the previous run.
    """
    sides = _collect_solids(document, a), _collect_solids(document, b)
    for name, keys, solids in zip("ab", (a, b), sides, strict=True):
        if keys and not solids:
            raise NwdError(
                "INVALID_ARGUMENT",
                f"Side {name} is empty: its {len(keys)} items contain no element.",
                "Correct it with nwd_save_clash_test.",
            )
    if not test.last_run and len(sides[0]) + len(sides[1]) >= _MIN_PARALLEL_ELEMENT_COUNT:
        start_workers()
    meshes, unmeshed = _load_meshes({*sides[0], *sides[1]})
    items = [item for item in dict.fromkeys([*sides[0], *sides[1]]) if item in meshes]
    refs = list(map(document.get_ref, items))
    rows_by_item = {item: row for row, item in enumerate(items)}
    rows_a, rows_b = (
        np.array([rows_by_item[item] for item in side if item in rows_by_item], np.intp) for side in sides
    )

    hits, changed_rows = _find_hits(test_id, test, {item: meshes[item] for item in items}, refs, rows_a, rows_b)

    undecided = [items[row] for hit in hits if not hit.decided for row in (hit.a, hit.b)]
    by_reason = {_NO_MESH: unmeshed, _UNDECIDED: undecided}
    outcome = RunOutcome(
        not_tested={reason: sorted(set(map(document.get_key, group))) for reason, group in by_reason.items() if group},
        unchanged_count=len(items) - len(changed_rows),
        engine=IFC_ENGINE,
    )
    unmeshed_refs = set(map(document.get_ref, unmeshed))
    missing_files = {model.id: f"{model.path.name} is missing" for model in document.models if model.load_error}

    def explain_untested(ref: ItemRef | None) -> str:
        return _NO_MESH if ref in unmeshed_refs else missing_files.get(ref.model, "") if ref else ""

    return ClashRun(_merge_hits(test, items, refs, hits, explain_untested), outcome)


def _find_hits(
    test_id: SavedId, test: StoredTest, meshes: dict[Item, Mesh], refs: list[ItemRef], a: Rows, b: Rows
) -> PairResults:
    """Return the hits between the rows `a` and `b` of `meshes` and `refs`, deepest first."""
    bodies_by_model = {
        model: get_bodies(model, {position: meshes[Item(model, position)] for position in positions})
        for model, positions in _group_by_model(meshes).items()
    }
    bodies = [bodies_by_model[model][position] for model, position in meshes]
    digests = pair_cache.compute_digests(refs, list(meshes.values()))
    _remove_unused_runs_once()

    kind: ClashKind = test.type if test.type in ("clearance", "duplicate") else "hard"

    def find_between(first: Rows, second: Rows) -> Iterable[Hit]:
        return find_clashes(bodies, first, second, kind, test.tolerance, raise_if_cancelled)

    passes = [(a, b), *((rows, rows) for rows, side in ((a, test.a), (b, test.b)) if side.self_intersect)]
    hits: dict[frozenset[int], Hit] = {}
    changed_rows = np.empty(0, np.intp)
    for pass_index, sides in enumerate(passes):
        cache_key = (test_id, pass_index, kind, test.tolerance, IFC_ENGINE, __version__)
        results = pair_cache.find_incrementally(cache_key, digests, *sides, find_between)
        hits = {frozenset((hit.a, hit.b)): hit for hit in results.hits} | hits
        changed_rows = np.union1d(changed_rows, results.changed_rows)
    return PairResults(sorted(hits.values(), key=lambda hit: (round(hit.distance, 6), hit.a, hit.b)), changed_rows)


def _collect_solids(document: IfcDocument, keys: Sequence[Key]) -> list[Item]:
    """Return the elements in the subtrees of `keys`. A space counts only if it is one of `keys`."""
    solids: list[Item] = []
    root_key = None
    for key in sorted(keys):
        if root_key is None or not key.startswith(root_key):
            root_key, (model, start) = key, document.get_item(key)
            schema = model.file.schema_identifier
            for position in model.tree.get_subtree(start):
                entity = model.tree.entities[position]
                if position and _is_solid(entity.is_a(), schema, position == start):
                    solids.append(Item(model, position))
    return solids


@cache
def _is_solid(ifc_class: str, schema: str, is_selected_directly: bool) -> bool:
    lineage = set(get_class_lineage(schema, ifc_class))
    if lineage & {"IfcElement", "IfcProxy"}:
        return lineage.isdisjoint(("IfcFeatureElement", "IfcVirtualElement"))
    return is_selected_directly and bool(lineage & {"IfcSpace", "IfcSpatialZone"})


def _group_by_model(items: Iterable[Item]) -> dict[IfcModel, list[int]]:
    positions: defaultdict[IfcModel, list[int]] = defaultdict(list)
    for item in items:
        positions[item.model].append(item.position)
    return {model: sorted(model_positions) for model, model_positions in positions.items()}


def _load_meshes(items: set[Item]) -> _LoadedMeshes:
    loaded = _LoadedMeshes({}, [])
    for model, positions in _group_by_model(items).items():
        outcomes = get_meshes(model, positions)
        loaded.meshes.update((Item(model, position), mesh) for position, mesh in outcomes.meshes.items())
        loaded.unmeshed.extend(
            Item(model, position)
            for position in positions
            if position not in outcomes.meshes
            and (position in outcomes.missing or len(model.tree.get_subtree(position)) == 1)
        )
    return loaded


def _merge_hits(
    test: StoredTest,
    items: list[Item],
    refs: list[ItemRef],
    hits: list[Hit],
    explain_untested: Callable[[ItemRef | None], str],
) -> StoredTest:
    """Return `test` with its results updated from `hits`. A result that could not be tested keeps its status."""
    unmatched: dict[frozenset[ItemRef | None], Hit] = {frozenset((refs[hit.a], refs[hit.b])): hit for hit in hits}
    results = []
    for result, a, b in test.results:
        hit = unmatched.pop(frozenset((a, b)), None)
        if hit and hit.decided:
            status = _STATUS_AFTER_HIT.get(result.status, result.status)
            result = _apply_hit(result._replace(status=status, level="", grid="", not_tested=""), hit)
        elif result.status != "resolved" and (
            reason := _UNDECIDED if hit else explain_untested(a) or explain_untested(b)
        ):
            result = result._replace(not_tested=reason)
        else:
            result = result._replace(status="resolved", not_tested="")
        results.append(StoredResult(result, a, b))

    run_time, describe_row = format_current_time(), cache(lambda row: describe_element(items[row]))
    new_hits = [hit for hit in unmatched.values() if hit.decided]
    for number, hit in enumerate(new_hits, test.named_so_far + 1):
        elements = describe_row(hit.a), describe_row(hit.b)
        result = ClashResult(str(uuid.uuid4()), f"Clash{number}", "new", None, hit.point, *elements, created=run_time)
        results.append(StoredResult(_apply_hit(result, hit), refs[hit.a], refs[hit.b]))
    named_count = test.named_so_far + len(new_hits)
    return test.model_copy(
        update={"results": tuple(results), "named_so_far": named_count, "last_run": run_time, "engine": IFC_ENGINE}
    )


def _apply_hit(result: ClashResult, hit: Hit) -> ClashResult:
    return result._replace(distance=hit.distance, point=hit.point, overlap_volume=hit.overlap_volume, engine=IFC_ENGINE)
