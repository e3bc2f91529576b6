"""The `ifc` toolset."""

from collections.abc import Sequence
from typing import Annotated

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.editing import instances
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access

FileName = Annotated[str | None, "File name"]


@tool()
def get_instances(
    session: Session,
    page: Page,
    type: Annotated[str | None, "With its subtypes"] = None,
    ids: Annotated[Sequence[str], "#12 or GlobalId; a single one shows long lists whole"] = (),
    model: FileName = None,
) -> Reply:
    """IFC host: raw STEP entities and what refers to them. Without type and ids, counts the types."""
    return build_reply(instances.list_instances(session.read_model(), model, type, ids, page))


@tool(Access.WRITE, destructive=True, idempotent=False)
def edit_instances(
    session: Session, edits: Sequence[instances.InstanceEditArgument], model: FileName = None, dry_run: bool = False
) -> Reply:
    """IFC host: add, change and delete raw entities as one schema-checked undo step. Values as nwd_get_instances
    shows them, in the file's units."""
    return build_reply(instances.edit_instances(session.read_model(), model, edits, dry_run=dry_run))
