"""The `query` toolset."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.export import item_files
from nwd_gateway.features.query import details, measurement, outline, property_catalog, statistics, takeoff
from nwd_gateway.model.filters.arguments import Filter, Search
from nwd_gateway.model.filters.engine import find_matches
from nwd_gateway.model.filters.match_listing import list_matches
from nwd_gateway.model.items.item_table import Columns, list_items
from nwd_gateway.model.items.references import ItemId, ItemIds, resolve_references, resolve_scope, resolve_single_item
from nwd_gateway.session.documents import describe_document
from nwd_gateway.session.session import Session
from nwd_gateway.storage.spill import Output
from nwd_gateway.storage.user_files import Overwrite, resolve_output_file
from nwd_host.contract.primitive import Access

_ANY_DEPTH = 1000


@tool(core=True)
def get_document_info(session: Session) -> Reply:
    """The open document: its files with their schema, authoring application and units, and whether it has
    unsaved changes. Start here."""
    return build_reply(describe_document(session.get_target(), session.read_model().document))


@tool(core=True)
def get_model_statistics(session: Session) -> Reply:
    """Count items, models and the selection, and elements by model, type and level; list the levels with
    their elevations."""
    return build_reply(statistics.compute_model_statistics(session.read_model()))


@tool(core=True)
def get_model_tree(
    session: Session,
    page: Page,
    item_id: Annotated[str | None, "Where to start; the files if left out"] = None,
    max_depth: Annotated[int | None, Field(ge=0), "Below the start; if left out 2, or all for a file"] = None,
    output: Output = "inline",
) -> Reply:
    """Browse the selection tree, in tree order. To search it use nwd_find_items."""
    model = session.read_model()
    depth = max_depth if max_depth is not None else _ANY_DEPTH if output == "file" else 2
    branch = model.read_branch(
        resolve_single_item(model, item_id).get_keys()[0] if item_id else "", min(depth, _ANY_DEPTH)
    )
    if output == "file":
        return build_reply(item_files.spill_tree(model, branch))
    return build_reply(outline.list_branch(model, branch, page))


@tool(core=True)
def get_item_properties(
    session: Session, item_id: ItemId, category: Annotated[str | None, "Only this category"] = None
) -> Reply:
    """Every property of one item with units, its path, placement and bounding box. For a geometry leaf it
    adds the element, which holds the data. Can be long: for "what is this?" try nwd_get_current_selection first."""
    model = session.read_model()
    return build_reply(details.describe_item(model, resolve_single_item(model, item_id), category))


@tool(core=True)
def batch_get_properties(
    session: Session, item_ids: ItemIds, page: Page, columns: Columns = (), output: Output = "inline"
) -> Reply:
    """Chosen properties of many items as a table; every property if columns is left out."""
    model = session.read_model()
    items = resolve_references(model, item_ids)
    if output == "file":
        return build_reply(item_files.spill_database(model, items, columns))
    if columns:
        return build_reply(list_items(model, items, page, columns))
    return build_reply(details.list_all_properties(model, items, page))


@tool(core=True)
def find_items(session: Session, search: Search, page: Page, columns: Columns = ()) -> Reply:
    """Find items by properties and place. A filter defaults to Item::Name contains; text ignores case. The
    reply counts the candidates that lack each property or have it blank."""
    return build_reply(list_matches(session.read_model(), search, page, columns))


@tool(core=True)
def find_items_by_name(
    session: Session,
    name: str,
    page: Page,
    exact: Annotated[bool, "The whole name, not a part"] = False,
    output: Output = "inline",
) -> Reply:
    """Find items by name, in any letter case. For any other property use nwd_find_items."""
    model = session.read_model()
    search = Search(filters=[Filter(operator="equals" if exact else "contains", value=name)])
    if output == "file":
        return build_reply(item_files.spill_rows(model, find_matches(model, search).items))
    return build_reply(list_matches(model, search, page))


@tool(core=True)
def list_properties(
    session: Session,
    page: Page,
    search: Annotated[str, "Words in the category or name"] = "",
    scope: Sequence[str] = (),
    exact: Annotated[bool, "Read every item, not a sample"] = False,
) -> Reply:
    """Which properties exist in the model or a scope, with type, unit, item count and commonest values. Call it
    before you filter or total by a property."""
    model = session.read_model()
    return build_reply(
        property_catalog.list_properties(model, resolve_scope(model, scope), search, exact=exact, page=page)
    )


@tool(core=True)
def summarize_items(
    session: Session,
    search: Search,
    page: Page,
    group_by: Annotated[Sequence[str], "type, level, storey, model, system or any Category::Property"] = (),
    measures: Annotated[Sequence[str], "count (the default), or sum|min|max|avg:<property>"] = (),
) -> Reply:
    """Quantity take-off over the matching elements, each counted once. Says how many lack the value, and each
    model's share. *::Name takes a property from whichever category has it; A|B where trades name it differently."""
    return build_reply(takeoff.summarize_elements(session.read_model(), search, group_by, measures, page))


@tool(mixed=True, destructive=True)
def query(
    session: Session,
    sql: str,
    page: Page,
    scope: Sequence[str] = (),
    path: Annotated[str | None, "Write all rows to this .csv, .xlsx or .parquet"] = None,
    overwrite: Overwrite = False,
) -> Reply:
    """One read-only DuckDB SELECT, for what the other tools cannot say. Tables: items(id, parent_id, element_id,
    is_element, depth, name, type, guid, source_id, model, storey, level, min_x…max_z, length…volume),
    properties(item_id, category, name, value, number, unit), clashes, clash_history (a row per clash per run),
    quantification_*. Filter properties by name = or IN, or all are read."""
    from nwd_gateway.features.query.sql.result_file import RESULT_EXTENSIONS
    from nwd_gateway.features.query.sql.statement import export_query, run_query

    providers = session.application.sql_tables
    if path is not None and session.access >= Access.WRITE:
        file = resolve_output_file(path, RESULT_EXTENSIONS, overwrite=overwrite)
        return build_reply(export_query(session.read_model(), sql, scope, file, providers))
    reply = build_reply(run_query(session.read_model(), sql, scope, page, providers))
    return reply if path is None else reply | {"read_only_enforced": True}


@tool()
def measure(
    session: Session,
    a: Annotated[Sequence[str], "Items"],
    b: Annotated[Sequence[str], "Items; all others if left out"] = (),
    mode: measurement.MeasureMode = "distance",
) -> Reply:
    """Shortest distance between real geometry, or clearance straight down from a to b (headroom), with both points."""
    return build_reply(measurement.measure_distance(session.read_model(), a, b, mode))
