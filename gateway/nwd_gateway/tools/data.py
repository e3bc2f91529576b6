"""The `data` toolset."""

from collections.abc import Sequence
from typing import Annotated, Any

from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.editing import property_writer, value_sources
from nwd_gateway.features.export import item_files
from nwd_gateway.formats.tables.encoding import Encoding
from nwd_gateway.model.items.item_table import Columns
from nwd_gateway.model.items.references import ItemIds, resolve_references
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import Overwrite, resolve_output_file
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access


@tool(Access.WRITE, destructive=True)
def export_items(
    session: Session, path: str, item_ids: ItemIds = (), columns: Columns = (), overwrite: Overwrite = False
) -> Reply:
    """Write items and chosen properties to .csv, .xlsx or .parquet; every element if item_ids is left out."""
    file = resolve_output_file(path, item_files.EXPORT_EXTENSIONS, overwrite=overwrite)
    model = session.read_model()
    items = resolve_references(model, item_ids) if item_ids else model.get_all_elements()
    return build_reply(item_files.export_item_table(items, columns, file))


@tool(Access.WRITE, destructive=True)
def set_properties(
    session: Session,
    options: property_writer.WriteOptions,
    category: Annotated[str | None, "The tab or property set"] = None,
    item_ids: Sequence[str] = (),
    values: Annotated[dict[str, Any] | None, "Name: value; null removes"] = None,
    path: Annotated[str | None, "Instead: CSV or XLSX with a GUID column"] = None,
    key_column: str | None = None,
    encoding: Encoding = None,
) -> Reply:
    """Write properties on elements: a custom tab in Navisworks, a property set in IFC. Others stay as they are."""
    if path is not None and not (item_ids or values):
        model = session.read_model()
        table = value_sources.read_assignments(model, path, category, key_column, encoding)
        return build_reply(table.summary, property_writer.write_properties(model, table.assignments, options))
    if path is not None or not (item_ids and values):
        message = (
            "Pass either item_ids with values, or path."
            f" Received item_ids={list(item_ids)!r:.200}, {len(values or ())} values and path={path!r:.200}."
        )
        raise NwdError("INVALID_ARGUMENT", message, "Pass one of the two.")
    model = session.read_model()
    assignments = value_sources.build_assignments(model, item_ids, values, category)
    return build_reply(property_writer.write_properties(model, assignments, options))
