"""The `clash` toolset."""

from collections.abc import Sequence
from typing import Annotated, Literal

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.quantities import Length
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.clash import runner, tables
from nwd_gateway.features.clash.definitions import definition
from nwd_gateway.features.clash.definitions.matrix_arguments import MatrixFile
from nwd_gateway.features.clash.groups import group_edits
from nwd_gateway.features.clash.groups.group_steps import DEFAULT_EXTENT_M
from nwd_gateway.features.clash.history import change_report, review_transfer, states
from nwd_gateway.features.clash.history.comparison import ClashChangeKind
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.arguments import ClashChoice, ClashFilter, Review, TestName, TestNames
from nwd_gateway.features.clash.reviews import rules
from nwd_gateway.features.clash_reports import exporter, importer
from nwd_gateway.features.openings.arguments import OpeningSizing, OpeningStatus
from nwd_gateway.formats.xml_files import XML_SIZE_LIMIT
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import resolve_input_file, resolve_output_file
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import Status
from nwd_host.contract.primitive import Access


@tool()
def list_clash_tests(session: Session, page: Page) -> Reply:
    """Clash tests with their sides, rules, counts by status, and whether they need a run."""
    return build_reply(tables.list_tests(session.read_model(), page))


@tool(Access.WRITE, destructive=True, idempotent=False)
def save_clash_test(
    session: Session,
    file: MatrixFile,
    name: str = "",
    a: Annotated[Sequence[str], "set:…, model:… or items"] = (),
    b: Annotated[Sequence[str], "a itself if left out"] = (),
    type: Literal["hard", "clearance", "duplicate"] | None = None,
    tolerance: Annotated[Length | None, "10 mm; clearance 50 mm"] = None,
    ignore: Annotated[Sequence[str], "Adds same_file, same_assembly, set:…, same_set:…; none clears"] = (),
    matrix: Annotated[Sequence[str], "Sets or models: a test per pair. With path: heading=set:… or model:…"] = (),
    delete_rules: Sequence[str] = (),
    trade_order: Annotated[Sequence[str] | None, "The project's, as in nwd_suggest_fixes; [] clears"] = None,
) -> Reply:
    """Create or edit a clash test. An edit keeps results, rules and whatever is left out."""
    model = session.read_model()
    if trade_order:
        from nwd_gateway.features.fixes.move_order import validate_trade_order

        validate_trade_order(model, trade_order)
    requested = definition.ClashTestDefinition(name, a, b, type, tolerance, ignore, delete_rules, trade_order)
    if file.path is not None:
        from nwd_gateway.features.clash.definitions.matrix_import import import_matrix

        return build_reply(import_matrix(model, file, matrix, requested))
    definitions = definition.expand_matrix(model, matrix, requested) if matrix else [requested]
    return build_reply(definition.save_tests(model, definitions))


@tool(Access.WRITE, idempotent=False)
def run_clash_tests(
    session: Session,
    tests: TestNames = (),
    skip_empty: Annotated[bool, "Run the other tests"] = False,
    skip_hidden: Annotated[bool, "Run although hidden elements' clashes get resolved"] = False,
) -> Reply:
    """Run clash tests, keeping reviews and a snapshot. Reopens approvals that grew. An empty side is an error."""
    return build_reply(runner.run_tests(session.read_model, tests, skip_empty=skip_empty, skip_hidden=skip_hidden))


@tool()
def get_clashes(
    session: Session,
    clash_filter: ClashFilter,
    page: Page,
    test: TestName = None,
    columns: Annotated[Sequence[str], "Properties of both elements, or overlap_volume"] = (),
    as_groups: Annotated[bool, "List ranked groups"] = False,
) -> Reply:
    """Clash results with kind, both elements and location; a negative distance is an overlap. nwd_capture_image and
    nwd_set_view show a result or a group as clash:<id> or clash:#<issue>."""
    return build_reply(
        tables.list_clashes(session.read_model(), test, clash_filter, page, columns, as_groups=as_groups)
    )


@tool(Access.WRITE)
def group_clashes(
    session: Session,
    page: Page,
    test: TestName = None,
    by: Annotated[
        Sequence[str],
        "In order: level, grid, kind, status, assignee, model, system, element, proximity, a property; or none",
    ] = (),
    extent: Annotated[Length, "Of a proximity group"] = DEFAULT_EXTENT_M,
    clash_ids: Annotated[Sequence[str], "Group these by hand; #12 is an issue"] = (),
    name: Annotated[str, "Of that group, new or existing"] = "",
    dry_run: bool = False,
) -> Reply:
    """Group clashes into numbered, ranked issues; without by a triage, collisions first. Hand-made groups stay."""
    request = group_edits.GroupingRequest(test, by, extent, clash_ids, name)
    return build_reply(group_edits.regroup_clashes(session.read_model(), request, page, dry_run=dry_run))


@tool(Access.WRITE, destructive=True)
def update_clashes(
    session: Session,
    choice: ClashChoice,
    review: Review,
    test: TestName = None,
    if_status: Sequence[Status] = (),
    if_assignee: Sequence[str] = (),
    save_rule: Annotated[str | None, "A name: repeat after later runs"] = None,
    dry_run: bool = False,
) -> Reply:
    """Review clashes in bulk, chosen as in nwd_get_clashes. status and assignee are the new values; if_status and
    if_assignee choose by the present ones."""
    clash_filter = ClashFilter.model_construct(**dict(choice), status=if_status, assignee=if_assignee)
    return build_reply(
        rules.update_reviews(session.read_model(), test, clash_filter, review, save_rule, dry_run=dry_run)
    )


@tool()
def compare_clashes(
    session: Session,
    page: Page,
    tests: TestNames = (),
    before: Annotated[str | None, "Snapshot id or XML report; default: previous run"] = None,
    after: str = change_report.CURRENT,
    show: Sequence[ClashChangeKind] = (),
    list_snapshots: bool = False,
) -> Reply:
    """What is new, persisting, reopened, not_tested, fixed (measured clear) or vanished, and what caused it."""
    if list_snapshots:
        return build_reply(states.list_snapshots(loader.read_tests(session.read_model(), tests) if tests else [], page))
    return build_reply(change_report.compare_states(session.read_model, tests, before, after, show, page))


@tool(Access.WRITE, destructive=True)
def restore_clash_reviews(
    session: Session,
    page: Page,
    tests: TestNames = (),
    source: Annotated[str | None, "Snapshot id or XML report; found if left out"] = None,
    accept: Annotated[Sequence[str], "Ids of doubtful matches to apply"] = (),
    overwrite: Annotated[bool, "Also replace newer reviews"] = False,
    dry_run: bool = False,
) -> Reply:
    """After a re-export and a run, bring back reviews and groups. Doubtful matches are only listed."""
    options = review_transfer.RestoreOptions(accept, overwrite)
    model = session.read_model()
    return build_reply(review_transfer.restore_reviews(model, tests, source, options, page, dry_run=dry_run))


@tool()
def list_openings(
    session: Session,
    sizing: OpeningSizing,
    page: Page,
    tests: TestNames = (),
    status: Annotated[Sequence[OpeningStatus], "Default: all but closed, which are no longer needed"] = (),
) -> Reply:
    """The holes that penetrations need in walls, slabs and roofs, load-bearing and largest first, with the engineer's
    answers. nwd_export_clashes(content=openings) issues them; nwd_import_clashes reads the answers."""
    from nwd_gateway.features.openings import listing

    return build_reply(listing.list_openings(session.read_model(), tests, sizing, status, page))


@tool()
def suggest_fixes(
    session: Session,
    page: Page,
    clash_ids: Annotated[Sequence[str], "Issues (#12), groups or clashes; default: the top 5 issues"] = (),
    max_move: Annotated[Length | None, "Default 500 mm"] = None,
    trade_order: Annotated[
        Sequence[str], "Moved first to last; default electrical, pipe, duct, drain, equipment. Also model:…, set:…"
    ] = (),
) -> Reply:
    """Per issue, the smallest move of the cheaper element's straight run, tested against the whole federation: what
    it clears and creates, the headroom left and what to reconnect, or why nothing works. Changes nothing."""
    from nwd_gateway.features.fixes.fix_table import list_fixes

    return build_reply(list_fixes(session.read_model(), clash_ids, max_move, trade_order, page))


@tool(Access.WRITE, destructive=True)
def export_clashes(
    session: Session,
    choice: exporter.ExportFilter,
    options: exporter.ReportFileOptions,
    sizing: OpeningSizing,
    path: str | None = None,
    viewpoints: Annotated[str | None, "Or this folder of saved viewpoints"] = None,
    content: Annotated[
        Literal["clashes", "openings", "failures"], "openings: .xlsx or .ifc; failures of checks: .xlsx or .bcf"
    ] = "clashes",
    overwrite: bool = False,
) -> Reply:
    """Write a .pdf meeting pack, .xlsx tracker, .html report or .bcf (an issue per group), or .csv or Navisworks .xml.
    All clashes unless narrowed as in nwd_get_clashes."""
    if content == "openings":
        from nwd_gateway.features.clash_reports import opening_export

        file = opening_export.resolve_opening_file(path, viewpoints, overwrite=overwrite)
        return build_reply(opening_export.export_opening_file(session.read_model(), choice, file, sizing))
    sizing.require_unset()
    if content == "failures":
        from nwd_gateway.features.clash_reports import failures

        file = failures.resolve_failure_file(path, viewpoints, overwrite=overwrite)
        return build_reply(failures.export_failure_file(session.read_model(), choice, file, options))
    if path and not viewpoints:
        file = resolve_output_file(path, exporter.EXPORT_EXTENSIONS, overwrite=overwrite)
        return build_reply(exporter.export_clash_file(session.read_model(), choice, file, options))
    if viewpoints and not path:
        return build_reply(
            exporter.export_clash_viewpoints(session.read_model(), choice, viewpoints, overwrite=overwrite)
        )
    received = f"path={path and path[:120]!r} and viewpoints={viewpoints and viewpoints[:120]!r}"
    raise NwdError("INVALID_ARGUMENT", f"Exactly one of path and viewpoints is needed. Received {received}.")


@tool(Access.WRITE, destructive=True)
def import_clashes(session: Session, path: str, options: importer.ClashImportOptions, page: Page) -> Reply:
    """Read replies from a tracker or BCF, or load a Navisworks XML report (needs no model). With conflicts it
    lists them and changes nothing. Other BCF topics become viewpoints."""
    file = resolve_input_file(path, importer.IMPORT_EXTENSIONS, XML_SIZE_LIMIT)
    return build_reply(importer.import_clashes(session, file, options, page))
