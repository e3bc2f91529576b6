"""Import of review responses into the document, and of XML reports into the IFC host."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from pydantic import Field

from nwd_gateway.core.arguments import ArgumentGroup
from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash import snapshot_capture
from nwd_gateway.features.clash.report_import import store_results
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import Clash, ResultSet, count_statuses, flatten_clashes
from nwd_gateway.features.clash.reviews.review_edits import plan_edits
from nwd_gateway.features.clash.xml_report_reader import read_report
from nwd_gateway.features.clash_reports.failure_reviews import (
    is_failure_review,
    plan_failure_edits,
    read_failure_reviews,
    read_topic_reviews,
)
from nwd_gateway.features.clash_reports.response_merge import (
    Conflict,
    ConflictWinner,
    ResponseMerge,
    ReviewMerge,
    Update,
    merge_responses,
)
from nwd_gateway.features.clash_reports.response_readers import (
    TrackerResponses,
    build_report_responses,
    build_topic_responses,
    read_tracker,
)
from nwd_gateway.features.clash_reports.viewpoints import TopicViewpointCounts, plan_topic_viewpoints
from nwd_gateway.features.openings.arguments import ID_PREFIX
from nwd_gateway.formats.bcf.reader import BCF_EXTENSIONS, read_bcf
from nwd_gateway.formats.tables.dates import DayOrder
from nwd_gateway.formats.tables.encoding import ENCODING_DESCRIPTION
from nwd_gateway.formats.tables.reader import TABLE_EXTENSIONS, TableSource
from nwd_gateway.formats.text_samples import TextSample, sample_texts, truncate_names
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.session.session import Session
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.clash import ReadClashTests, Status
from nwd_host.contract.document import ReadDocument
from nwd_host.contract.primitive import Edit

IMPORT_EXTENSIONS = (*TABLE_EXTENSIONS, *BCF_EXTENSIONS, ".xml")
_MAX_LISTED_ROWS = 20


class ClashImportOptions(ArgumentGroup):
    prefer: ConflictWinner | None = Field(None, description="Who wins a conflict")
    dry_run: bool = False
    date_order: DayOrder | None = Field(None, description="Only if the dates are ambiguous")
    encoding: str | None = Field(None, description=ENCODING_DESCRIPTION)
    new_target: bool = Field(False, description="Load a report into a new IFC host")


class ReportSummary(Result):
    """The content of a Navisworks XML report."""

    test_count: int
    tests: Sequence[str]
    clashes: int
    groups: int
    by_status: dict[Status, int]
    without_point: int = 0


class MergeSummary(Result):
    """The outcome of merging a file's responses. `table` lists the undecided conflicts, or else the updates."""

    applied: bool
    conflicts: int
    changes: dict[str, int]
    table: TablePage | None = field(default=None, metadata=INLINE)
    hint: str | None = None
    left_out: TextSample | None = None


class SnapshotReference(Result):
    """The snapshot of the tests that a report replaced. The id is None if they had no results."""

    snapshot: str | None


class ClashImport(Result):
    """The result of an import. The file's format determines which of the optional fields are set."""

    source: TableSource | ReportSummary | None = field(default=None, metadata=INLINE)
    answers: int | None = None
    topics: int | None = None
    matched: int | None = None
    viewpoints: TopicViewpointCounts | None = None
    merge: MergeSummary = field(metadata=INLINE)
    snapshot: SnapshotReference | None = field(default=None, metadata=INLINE)
    target: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def import_clashes(session: Session, file: Path, options: ClashImportOptions, page: Page) -> ClashImport:
    """Import the tracker, BCF file or XML report `file` into `session`. `page` paginates conflicts or updates."""
    extension = file.suffix.lower()
    if extension == ".xml":
        return _import_report(session, file, options, page)
    if options.new_target:
        message = f"new_target=true requires an XML report. Received {file.name}, whose replies belong to its document."
        raise NwdError("INVALID_ARGUMENT", message)
    import_file = _import_topics if extension in BCF_EXTENSIONS else _import_tracker
    return import_file(session.read_model(), file, options, page)


def _import_tracker(model: Model, file: Path, options: ClashImportOptions, page: Page) -> ClashImport:
    tracker = read_tracker(file, options.date_order, options.encoding)
    if any(response.key.upper().startswith(ID_PREFIX) for response in tracker.responses):
        from nwd_gateway.features.clash_reports.opening_merge import OpeningMerge

        openings = OpeningMerge(model, tracker.responses, options.prefer)
        openings.problems += tracker.problems
        return _finish_tracker_import(tracker, openings, lambda: openings.store(f"Import {file.name}"), options, page)
    reviews = read_failure_reviews(model, (response.key for response in tracker.responses))
    merge = merge_responses([*_load_clashes(model), *reviews], tracker.responses, options.prefer)
    merge.problems += tracker.problems
    merge.problems += [f"{row.location}: no clash has the key {row.key[:40]!r}." for row in merge.unmatched]
    return _finish_tracker_import(tracker, merge, lambda: _apply_merge(model, file, merge), options, page)


def _finish_tracker_import(
    tracker: TrackerResponses,
    merge: ResponseMerge,
    store_merge: Callable[[], UndoStep | None],
    options: ClashImportOptions,
    page: Page,
) -> ClashImport:
    summary = _summarize_merge(merge, options, page)
    return ClashImport(
        source=tracker.table_source,
        answers=len(tracker.responses),
        matched=len(tracker.responses) - len(merge.unmatched),
        merge=summary,
        undo=store_merge() if summary.applied else None,
    )


def _import_topics(model: Model, file: Path, options: ClashImportOptions, page: Page) -> ClashImport:
    topics = read_bcf(file)
    clashes = [*_load_clashes(model), *read_topic_reviews(model, topics)]
    responses = build_topic_responses(topics, clashes)
    merge = merge_responses(clashes, responses, options.prefer)
    unmatched_ids = set(map(id, merge.unmatched))
    unmatched = [topic for topic, response in zip(topics, responses, strict=True) if id(response) in unmatched_ids]
    plan = plan_topic_viewpoints(model, unmatched, file.stem)
    summary = _summarize_merge(merge, options, page)
    return ClashImport(
        topics=len(topics),
        matched=len(topics) - len(unmatched),
        viewpoints=plan.counts,
        merge=summary,
        undo=_apply_merge(model, file, merge, plan.edits) if summary.applied else None,
    )


def _load_clashes(model: Model) -> list[Clash]:
    return flatten_clashes(loader.load_named_results(model)) if model.has_primitive(ReadClashTests) else []


def _apply_merge(
    model: Model, file: Path, merge: ReviewMerge, extra_edits: Sequence[Edit[Any]] = ()
) -> UndoStep | None:
    changes = merge.list_changes()
    clash_changes = (change for change in changes if not is_failure_review(change.after))
    edits = [*plan_edits(clash_changes), *plan_failure_edits(model, changes), *extra_edits]
    return model.apply_edits(f"Import {file.name}", edits).undo if edits else None


def _summarize_merge(merge: ResponseMerge, options: ClashImportOptions, page: Page) -> MergeSummary:
    is_undecided = bool(merge.conflicts) and options.prefer is None
    table = hint = None
    if is_undecided:
        table = page.paginate(Conflict._fields, merge.conflicts)
        hint = "Nothing was changed. Show the user these conflicts, then pass prefer=file or prefer=document."
    elif options.dry_run:
        table = page.paginate(Update._fields, merge.updates)
    elif merge.updates:
        # A repeated call finds no updates once they are applied, so there can be no next page.
        table = TablePage(columns=Update._fields, rows=merge.updates[:_MAX_LISTED_ROWS], total=len(merge.updates))
    return MergeSummary(
        applied=not (is_undecided or options.dry_run),
        conflicts=len(merge.conflicts),
        changes=dict(Counter(update.field for update in merge.updates)),
        table=table,
        hint=hint,
        left_out=sample_texts(merge.problems, _MAX_LISTED_ROWS),
    )


def _import_report(session: Session, file: Path, options: ClashImportOptions, page: Page) -> ClashImport:
    """Merge the report as responses if the document's own runs produced its results; otherwise store its tests."""
    reported = read_report(file)
    source = _summarize_report(reported)
    target = None if options.new_target else _find_target(session)
    model = session.read_model() if target and target.call(ReadDocument()).title else None
    stored = loader.load_named_results(model) if model else []
    stored_by_id = {clash.id: clash for clash in flatten_clashes(stored)}
    responses = [response for results in reported for response in build_report_responses(results, stored_by_id)]
    reported_clashes = flatten_clashes(reported)
    native_ids = {clash.id for clash in reported_clashes if stored_by_id.get(clash.id, clash).test != clash.test}
    if model and native_ids:
        merge = merge_responses(list(stored_by_id.values()), responses, options.prefer)
        summary = _summarize_merge(merge, options, page)
        undo = _apply_merge(model, file, merge) if summary.applied else None
        return ClashImport(source=source, matched=len(native_ids), merge=summary, undo=undo)
    if target and not target.connection.supports(Capability.CLASH_RESULT_IMPORT):
        message = "None of the report's results is in this document, and Navisworks cannot import results from a file."
        raise NwdError("UNSUPPORTED", message, "Pass new_target=true to load it into an IFC host.")

    reviewed = [_copy_review(clash, stored_by_id.get(clash.id)) for clash in reported_clashes]
    merge = merge_responses(reviewed, responses, options.prefer)
    summary = _summarize_merge(merge, options, page)
    if not summary.applied:
        return ClashImport(source=source, merge=summary)
    snapshot, reported_test_ids = None, {results.test.id for results in reported}
    if model and (replaced := [results for results in stored if results.test.id in reported_test_ids]):
        snapshot_id = snapshot_capture.take_snapshot(model, replaced, f"before importing {file.name}")
        snapshot = SnapshotReference(snapshot=snapshot_id)
    target = target or session.targets.bind(session.targets.start_ifc_host())
    label = store_results(target.connection, f"Import {file.name}", _build_merged_tests(reported, stored, merge))
    return ClashImport(source=source, merge=summary, snapshot=snapshot, target=target.id, undo=UndoStep(undo=label))


def _build_merged_tests(
    reported: Sequence[ResultSet], stored: Sequence[ResultSet], merge: ReviewMerge
) -> list[ResultSet]:
    """Return `reported` with the merged reviews. A test whose name another stored test has gets a suffix."""
    ids_by_name = {results.test.name: results.test.id for results in stored}
    tests = []
    for results in reported:
        test = results.test
        if ids_by_name.get(test.name, test.id) != test.id:
            test = test.model_copy(update={"name": f"{test.name} (report)"})
        tests.append(ResultSet(test, [merge.get_clash(clash.id) for clash in results.clashes]))
    return tests


def _find_target(session: Session) -> Target | None:
    targets = session.targets
    return session.get_target() if targets.bound or targets.list_available() else None


def _copy_review(reported: Clash, stored: Clash | None) -> Clash:
    """Combine the geometry of `reported` with the review of `stored`, which stays until a response overrides it."""
    if stored is None:
        return reported
    review = {name: getattr(stored, name) for name in ("status", "assignee", "priority", "due", "comments", "origin")}
    return reported._replace(group=stored.group or reported.group, **review)


def _summarize_report(reported: Sequence[ResultSet]) -> ReportSummary:
    clashes = flatten_clashes(reported)
    return ReportSummary(
        test_count=len(reported),
        tests=truncate_names([results.test.name for results in reported]),
        clashes=len(clashes),
        groups=len({clash.group.id for clash in clashes if clash.group}),
        by_status={status: count for status, count in count_statuses(clashes).items() if count},
        without_point=sum(not clash.has_point for clash in clashes),
    )
