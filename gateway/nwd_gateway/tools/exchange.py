"""The `exchange` toolset."""

from collections.abc import Sequence
from typing import Annotated

from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import Overwrite, resolve_input_file, resolve_output_file
from nwd_host.contract.primitive import Access
from nwd_host.contract.saved_items import SavedKind

XML_EXTENSIONS = (".xml",)
_SIZE_LIMIT = 200 * 2**20


@tool(Access.WRITE, destructive=True, idempotent=False)
def import_xml(
    session: Session,
    path: str,
    overwrite: Annotated[bool, "Replace items of the same path"] = False,
    dry_run: bool = False,
) -> Reply:
    """Add the search sets, viewpoints or clash tests of a Navisworks XML file; lists what could not be carried
    over. For a clash report use nwd_import_clashes."""
    from nwd_gateway.features.navisworks_xml.importer import import_navisworks_xml

    source = resolve_input_file(path, XML_EXTENSIONS, _SIZE_LIMIT)
    return build_reply(import_navisworks_xml(session.read_model(), source, overwrite=overwrite, dry_run=dry_run))


@tool(Access.WRITE, destructive=True)
def export_xml(
    session: Session,
    path: str,
    kind: SavedKind | None = None,
    names: Annotated[Sequence[str], "Items or folders; all if left out"] = (),
    units: str = "m",
    overwrite: Overwrite = False,
) -> Reply:
    """Write search sets, viewpoints or clash test definitions as Navisworks XML; lists what it cannot hold."""
    from nwd_gateway.features.navisworks_xml.exporter import export_navisworks_xml

    destination = resolve_output_file(path, XML_EXTENSIONS, overwrite=overwrite)
    return build_reply(export_navisworks_xml(session.read_model(), destination, kind, names, units.strip().lower()))
