"""The `selection` toolset."""

from typing import Annotated

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features import selection
from nwd_gateway.model.filters.arguments import Search
from nwd_gateway.model.items.item_table import Columns, list_items
from nwd_gateway.model.items.references import ItemIds, resolve_references
from nwd_gateway.session.session import Session
from nwd_host.contract.primitive import Access
from nwd_host.contract.selection import SetSelection


@tool(core=True)
def get_current_selection(
    session: Session,
    page: Page,
    columns: Columns = (),
    leaves: Annotated[bool, "The nodes as clicked instead"] = False,
) -> Reply:
    """The selected elements. Other tools take them as the item id "selection"."""
    model = session.read_model()
    nodes = selection.read_selection(model)
    items = nodes if leaves else selection.to_elements(nodes)
    return build_reply(list_items(model, items, page, columns), selection.SelectionCount(selected=nodes.total))


@tool(Access.VIEW, core=True)
def clear_selection(session: Session) -> Reply:
    """Select nothing."""
    return build_reply(selection.SelectionCount(selected=session.read_model().call(SetSelection(keys=[]))))


@tool(Access.VIEW, core=True)
def select_items_by_search(session: Session, search: Search, mode: selection.SelectionMode = "replace") -> Reply:
    """Select what nwd_find_items would find."""
    return build_reply(selection.select_matches(session.read_model(), search, mode))


@tool(Access.VIEW)
def select_items(session: Session, item_ids: ItemIds, mode: selection.SelectionMode = "replace") -> Reply:
    """Select items, to point the user to them. The camera stays; nwd_set_view moves it."""
    model = session.read_model()
    items = resolve_references(model, item_ids) if item_ids else model.get_items([])
    return build_reply(selection.change_selection(model, items, mode))
