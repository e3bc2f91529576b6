"""Storing the results of a report in an IFC host's document, whether or not a model is open."""

from collections.abc import Sequence

from nwd_gateway.features.clash.results.records import Clash, Element, ResultSet
from nwd_gateway.features.clash.reviews.review_edits import format_result_note, to_host_group
from nwd_gateway.hosts.connection import Connection
from nwd_host.contract.clash import ClashResult, ElementDescription, ReportedTest, StoreClashTests
from nwd_host.contract.document import UNDO_PREFIX
from nwd_host.contract.keys import Key
from nwd_host.contract.saved_items import Slot


def store_results(connection: Connection, label: str, result_sets: Sequence[ResultSet]) -> str:
    """Store `result_sets` as one undo step named `label`, and return the step's full label.

    A test whose id is in the document is replaced. An element with a key is linked to that item.
    """
    undo_label = UNDO_PREFIX + label
    connection.call(StoreClashTests(label=undo_label, tests=list(map(_to_reported_test, result_sets))))
    return undo_label


def _to_reported_test(result_set: ResultSet) -> ReportedTest:
    test = result_set.test
    groups = {clash.group.id: clash.group for clash in result_set.clashes if clash.group}.values()
    return ReportedTest(
        slot=Slot(id=test.id, name=test.name),
        type=test.type,
        tolerance=test.tolerance,
        last_run=test.last_run,
        groups=tuple(map(to_host_group, groups)),
        results=tuple(map(_to_host_result, result_set.clashes)),
    )


def _to_host_result(clash: Clash) -> ClashResult:
    return ClashResult(
        id=clash.id,
        name=clash.name,
        status=clash.status,
        distance=clash.distance,
        point=clash.point,
        a=_to_host_side(clash.a),
        b=_to_host_side(clash.b),
        group=clash.group.id if clash.group else "",
        created=clash.created,
        assignee=clash.assignee,
        priority=clash.priority,
        note=format_result_note(clash),
        comments=clash.comments,
        level=clash.level,
        grid=clash.grid,
    )


def _to_host_side(element: Element) -> Key | ElementDescription:
    return element.key or ElementDescription._make(element[: len(ElementDescription._fields)])
