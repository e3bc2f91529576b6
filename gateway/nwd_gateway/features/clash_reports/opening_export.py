"""Export of the opening schedule, as a tracker or as an IFC file of provisions for voids."""

from dataclasses import field
from pathlib import Path

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results.arguments import ClashFilter
from nwd_gateway.features.clash.results.clash_filter import FilterNotes, filter_clashes
from nwd_gateway.features.clash_reports.exporter import ExportFilter
from nwd_gateway.features.clash_reports.opening_tracker import write_opening_tracker
from nwd_gateway.features.openings.arguments import OpeningSizing, OpeningStatus
from nwd_gateway.features.openings.identities import format_size
from nwd_gateway.features.openings.listing import ScheduleSummary, summarize_schedule
from nwd_gateway.features.openings.records import Opening
from nwd_gateway.features.openings.register import store_records
from nwd_gateway.features.openings.schedule import build_schedule, explain_closed
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.storage.user_files import resolve_output_file, write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Status

OPENING_EXTENSIONS = (".xlsx", ".ifc")
_CLASH_STATUSES: dict[OpeningStatus, Status] = {
    "new": "new",
    "reopened": "active",
    "rejected": "reviewed",
    "approved": "approved",
}
"""The value of the export's `status` filter that selects each status of an opening."""


class OpeningFileExport(Result):
    path: str
    bytes: int
    openings: int
    summary: ScheduleSummary = field(metadata=INLINE)
    notes: FilterNotes = field(metadata=INLINE)
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def resolve_opening_file(path: str | None, viewpoints: str | None, *, overwrite: bool) -> Path:
    """Return the output file `path`, which may exist only if `overwrite`. `viewpoints` must be unset."""
    if viewpoints or not path:
        received = f"path={path and path[:120]!r} and viewpoints={viewpoints and viewpoints[:120]!r}"
        raise NwdError("INVALID_ARGUMENT", f"content='openings' requires path and no viewpoints. Received {received}.")
    return resolve_output_file(path, OPENING_EXTENSIONS, overwrite=overwrite)


def export_opening_file(model: Model, choice: ExportFilter, file: Path, sizing: OpeningSizing) -> OpeningFileExport:
    """Write the openings of `model` that `choice` selects to `file`, and store their ids and `sizing` in `model`."""
    schedule = build_schedule(model, choice.tests, sizing.margin, sizing.merge_distance)
    openings, notes = _filter_openings(model, schedule.openings, choice)
    is_complete = not (choice.get_criteria() or choice.top)
    closed = (
        explain_closed(model, schedule) if is_complete and schedule.closed and file.suffix.lower() != ".ifc" else []
    )
    if not (openings or closed):
        received = ", ".join(f"{name}={str(value)[:100]}" for name, value in choice.get_criteria().items())
        problem = f"No opening matches {received}." if schedule.openings else "These tests need no opening."
        message = " ".join([problem, *notes.warnings, "Nothing was written."])
        raise NwdError("NOT_FOUND", message, "nwd_list_openings shows the schedule.")
    schedule, title = schedule._replace(openings=openings, closed=closed), Path(model.document.title).stem
    with write_output_atomically(file) as temporary_path:
        if file.suffix.lower() == ".ifc":
            _write_provisions(temporary_path, model, title, openings)
        else:
            write_opening_tracker(temporary_path, title, schedule)
        undo = store_records(model, "Issue openings", [opening.record for opening in openings], schedule.sizing)
    return OpeningFileExport(
        path=str(file),
        bytes=file.stat().st_size,
        openings=len(openings),
        summary=summarize_schedule(schedule),
        notes=notes,
        undo=undo,
    )


def _filter_openings(model: Model, openings: list[Opening], choice: ExportFilter) -> tuple[list[Opening], FilterNotes]:
    """Apply `status`, `assignee` and `level` to the openings themselves, and the other criteria to their clashes."""
    criteria = choice.get_criteria()
    statuses, assignees, levels = (
        {text.strip().casefold() for text in criteria.pop(name, ())} for name in ("status", "assignee", "level")
    )
    clashes = list({clash.id: clash for opening in openings for clash in opening.measured.clashes}.values())
    matches = filter_clashes(model, clashes, ClashFilter.model_construct(**criteria))
    matching_ids = {clash.id for clash in matches.clashes}
    selected = [
        opening
        for opening in openings
        if any(clash.id in matching_ids for clash in opening.measured.clashes)
        and (not statuses or _CLASH_STATUSES[opening.record.status] in statuses)
        and (not assignees or opening.record.assignee.casefold() in assignees)
        and (not levels or opening.level.strip().casefold() in levels)
    ]
    return selected[: choice.top], matches.notes


def _write_provisions(path: Path, model: Model, title: str, openings: list[Opening]) -> None:
    from nwd_gateway.formats.void_provisions import Provision, write_provisions

    provisions = []
    for record, measured, level, grid_offsets, fire_rating, is_load_bearing in openings:
        properties: dict[str, str | bool | None] = {
            "Status": record.status,
            "Host": record.host_name,
            "HostGlobalId": record.host,
            "HostFireRating": fire_rating,
            "HostLoadBearing": is_load_bearing,
            "ServiceGlobalIds": " ".join(record.services),
            "GridOffsets": grid_offsets,
            "Existing": measured.existing,
        }
        stated = {name: value for name, value in properties.items() if value is not None and value != ""}
        description = f"{format_size(measured.hole)} mm in {record.host_name}"
        provisions.append(Provision(record.id, description, measured.hole, level, stated))
    # The world coordinates are those of the first model whose map conversion is applied.
    systems = (info.reference_system for info in model.document.models)
    system = next((system for system in systems if system and system.applied), None)
    write_provisions(path, f"Openings: {title}", provisions, dict(model.get_levels().levels), system)
