"""The `audit` toolset."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.quantities import Length
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.audit.geometry_rules.rules import MAX_RULE_COUNT, Rule
from nwd_gateway.features.check_failures import store_failures
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.common.errors import NwdError


@tool()
def check_federation(session: Session, page: Page) -> Reply:
    """Run before coordinating. Finds files missing, changed, appended twice, misplaced or mis-scaled; stray elements;
    storeys that disagree; duplicate GUIDs; empty sets; outdated clash tests; untested elements. Each has a handle
    and what to do."""
    from nwd_gateway.features.audit.federation import checker

    return build_reply(checker.check_federation(session.read_model(), page))


@tool(writes_files=True)
def compare_models(
    session: Session,
    page: Page,
    before: Annotated[str | None, "IFC path, model:<file> or snapshot:<name>"] = None,
    after: Annotated[str | None, "The same; the open model if left out"] = None,
    tolerance: Length = 0.005,
    only: Literal[
        "geometry", "added", "removed", "moved", "reshaped", "property", "guid", "undecided", "newly_exported"
    ]
    | None = None,
    models: Annotated[Sequence[str], "Only these files"] = (),
    properties: Annotated[Sequence[str], "Only these; * is a wildcard"] = (),
    save_as: Annotated[str | None, "Instead, keep after as this snapshot"] = None,
) -> Reply:
    """What changed between two revisions: a row per change with old and new values, and a handle per class to
    colour. Sees through a wholesale shift or new GUIDs. No arguments lists the snapshots."""
    from nwd_gateway.features.model_diff import comparison, snapshots

    if before is not None and save_as is None:
        return build_reply(comparison.compare_sides(session, before, after, tolerance, only, page, models, properties))
    if before is None and save_as is not None:
        return build_reply(comparison.save_snapshot(session, save_as, after))
    if before is None and after is None:
        return build_reply(snapshots.list_snapshots(page))
    message = (
        "Exactly one of before and save_as is required."
        f" Received before={before!r:.200}, after={after!r:.200} and save_as={save_as!r:.80}."
    )
    raise NwdError("INVALID_ARGUMENT", message, snapshots.LISTING_HINT)


@tool(idempotent=False, writes_files=True)
def check_ids(
    session: Session,
    path: str,
    page: Page,
    models: Annotated[Sequence[str], "File names; all if left out"] = (),
    report: Annotated[Literal["html", "xlsx"] | None, "Also write a report"] = None,
) -> Reply:
    """Check the model against a buildingSMART IDS file: a row per specification with counts, reasons and a handle
    for the failures. What cannot be judged is not_checkable, never a pass."""
    from nwd_gateway.features.audit.ids import checker, outcomes
    from nwd_gateway.features.audit.ids.failures import build_ids_failures
    from nwd_gateway.features.audit.ids.report import write_ids_report
    from nwd_gateway.formats import ids_reader

    ids = ids_reader.read_ids(resolve_input_file(path, (".ids", ".xml"), ids_reader.IDS_SIZE_LIMIT))
    model = session.read_model()
    check = checker.check_specifications(model, ids.specifications, models)
    store_failures(model, "IDS", partial(build_ids_failures, check))
    table = outcomes.tabulate_outcomes(model, check, page)
    return build_reply(table, write_ids_report(model.document, ids.title, check, report) if report else None)


@tool()
def check_geometry(
    session: Session,
    page: Page,
    rules: Annotated[Sequence[Rule], Field(max_length=MAX_RULE_COUNT), "Each with filters or scope"] = (),
    path: Annotated[str | None, "A spreadsheet, a rule per row"] = None,
    details: Annotated[bool, "A row per element instead"] = False,
) -> Reply:
    """Check free space, headroom (below elements, or in spaces), distances and slopes: a row per rule with a handle
    for the failures. nwd_export_clashes(content=failures) exports them."""
    from nwd_gateway.features.audit.geometry_rules import outcomes
    from nwd_gateway.formats.tables.reader import resolve_table_path

    file = resolve_table_path(path) if path else None
    return build_reply(outcomes.check_geometry(session.read_model(), rules, file, page, details=details))
