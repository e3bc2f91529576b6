"""Taking a snapshot of an open document's clash tests."""

from collections.abc import Sequence
from functools import partial

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import ResultSet
from nwd_gateway.features.clash.results.snapshots import AFTER_RUN, SnapshotCatalog, create_snapshot_id, write_snapshot
from nwd_gateway.model.index.model import Model
from nwd_host.contract.clash import ClashTest


def take_snapshot(model: Model, result_sets: Sequence[ResultSet], reason: str) -> str | None:
    """Store `result_sets` of `model` with `reason`. Return the snapshot's id, or None if there is nothing to store."""
    snapshot_id = create_snapshot_id()
    stored_sets = [result_set for result_set in result_sets if result_set.clashes or reason == AFTER_RUN]
    catalog, model_paths = SnapshotCatalog(model.document), [file.path for file in model.document.models]
    add_boxes = partial(loader.add_element_boxes, model)
    loader.prefetch_boxes(model, stored_sets)
    for result_set in stored_sets:
        report_progress(f"Taking a snapshot of {result_set.test.name}")
        if reason != AFTER_RUN:
            result_set = result_set._replace(test=_get_test_as_run(catalog, result_set.test))
        write_snapshot(snapshot_id, reason, model.document.title, result_set, add_boxes, model_paths)
    return snapshot_id if stored_sets else None


def _get_test_as_run(catalog: SnapshotCatalog, test: ClashTest) -> ClashTest:
    """Return `test` with the criteria that produced its results, which an edit may have changed since."""
    latest = next(catalog.iter_history(test.id), None)
    if latest and test.state != "current" and latest.header.test.last_run == test.last_run:
        return latest.header.test.model_copy(update={"name": test.name})
    return test
