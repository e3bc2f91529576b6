"""The opening schedule as a reply."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import field

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results.records import shorten_id
from nwd_gateway.features.openings.arguments import OpeningSizing, OpeningStatus
from nwd_gateway.features.openings.records import Opening, OpeningRecord, decode_hole
from nwd_gateway.features.openings.schedule import Schedule, build_schedule, explain_closed
from nwd_gateway.formats.text_samples import TextSample, sample_names, truncate_names
from nwd_gateway.model.index.model import Model
from nwd_host.geometry.holes import Hole

_DEFAULT_ROW_COUNT = 20
_COLUMNS = (
    *("id", "status", "shape", "width", "height", "depth", "x", "y", "z", "normal", "width_axis"),
    *("host_guid", "host_name", "service_guids", "assignee", "due", "remark", "last_comment"),
    *("level", "grid_offsets", "fire_rating", "load_bearing", "existing", "clashes"),
)


class ScheduleSummary(Result):
    """The parameters of a schedule, and the reasons why it may be incomplete."""

    margin: float
    merge_distance: float
    by_status: dict[OpeningStatus, int]
    penetrations: int
    """The number of clashes that the openings resolve."""
    not_measured: TextSample | None = None
    """The ids of clashes that may need an opening, but have no triangles or no longer overlap."""
    outdated_tests: Sequence[str] = ()


class OpeningList(Result):
    table: TablePage = field(metadata=INLINE)
    summary: ScheduleSummary = field(metadata=INLINE)
    units: str = "m"


def list_openings(
    model: Model, tests: Sequence[str], sizing: OpeningSizing, statuses: Sequence[OpeningStatus], page: Page
) -> OpeningList:
    """Return `page` of the openings of `tests` under `sizing`: those with one of `statuses`, or else all needed."""
    schedule = build_schedule(model, tests, sizing.margin, sizing.merge_distance)
    entries: list[Opening | OpeningRecord] = [
        opening for opening in schedule.openings if not statuses or opening.record.status in statuses
    ]
    entries += [record for record in schedule.unverified if not statuses or record.status in statuses]
    if "closed" in statuses:
        entries += explain_closed(model, schedule)
    if page.is_default:
        page.size = _DEFAULT_ROW_COUNT
    rows = list(map(_build_row, entries[page.get_slice(len(entries))]))
    return OpeningList(table=page.build_table(_COLUMNS, rows, len(entries)), summary=summarize_schedule(schedule))


def summarize_schedule(schedule: Schedule) -> ScheduleSummary:
    """Return the counts and the parameters of `schedule`."""
    records = [*(opening.record for opening in schedule.openings), *schedule.unverified, *schedule.closed]
    return ScheduleSummary(
        margin=schedule.sizing.margin,
        merge_distance=schedule.sizing.merge_distance,
        by_status=dict(Counter(record.status for record in records)),
        penetrations=len({clash.id for opening in schedule.openings for clash in opening.measured.clashes}),
        not_measured=sample_names([shorten_id(clash.id) for clash in schedule.unmeasured]),
        outdated_tests=truncate_names([test.name for test in schedule.tests if test.state != "current"]),
    )


def _build_row(entry: Opening | OpeningRecord) -> Row:
    if isinstance(entry, OpeningRecord):
        row = _build_record_cells(entry, decode_hole(entry.hole))
        return (*row, *[None] * (len(_COLUMNS) - len(row)))
    measured = entry.measured
    context = (entry.level or None, entry.grid_offsets or None, entry.fire_rating or None, entry.is_load_bearing)
    return (*_build_record_cells(entry.record, measured.hole), *context, measured.existing, len(measured.clashes))


def _build_record_cells(record: OpeningRecord, hole: Hole) -> Row:
    sizes = (hole.shape, hole.width, hole.height, round(hole.depth, 3))
    # Adding zero removes the sign of a negative zero.
    center, (x_axis, normal) = (hole.center.round(4) + 0).tolist(), (hole.axes[::2].round(5) + 0).tolist()
    review = (record.assignee, record.due, record.remark, record.comments[-1].text[:200] if record.comments else "")
    elements = (record.host, record.host_name, record.services)
    return (record.id, record.status, *sizes, *center, normal, x_axis, *elements, *(text or None for text in review))
