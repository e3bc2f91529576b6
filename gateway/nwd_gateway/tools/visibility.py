"""The `visibility` toolset."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.visibility import color_overrides, hidden_items
from nwd_gateway.features.visibility.colors import ColorArgument
from nwd_gateway.model.items.references import ItemIds
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access

_RESET_ALIASES = {"true": "mine", "false": None}
Reset = Annotated[
    Literal["mine", "all"] | None, BeforeValidator(lambda value: _RESET_ALIASES.get(str(value).lower(), value))
]


@tool(Access.WRITE, core=True)
def hide_items(session: Session, item_ids: ItemIds, hidden: Annotated[bool, "false shows them"] = True) -> Reply:
    """Hide items and all below them. Counts are of items with geometry."""
    return build_reply(hidden_items.set_hidden(session.read_model(), item_ids, hidden=hidden))


@tool(Access.WRITE, core=True)
def unhide_all(session: Session) -> Reply:
    """Show everything, also what the user hid."""
    return build_reply(hidden_items.unhide_all(session.read_model()))


@tool(Access.WRITE)
def isolate_items(session: Session, item_ids: ItemIds) -> Reply:
    """Show these items and hide all others."""
    return build_reply(hidden_items.isolate_items(session.read_model(), item_ids))


@tool(Access.WRITE)
def set_appearance(
    session: Session,
    item_ids: Annotated[Sequence[str], "For color_by and reset, everything if left out"] = (),
    color: Annotated[ColorArgument | None, "Name or #RRGGBB"] = None,
    transparency: Annotated[float | None, Field(ge=0, le=1)] = None,
    color_by: Annotated[str | None, "Category::Property, type, level, model, system"] = None,
    ranges: Annotated[Sequence[str], Field(max_length=20), "Bounds for a numeric color_by"] = (),
    reset: Annotated[Reset, "mine keeps the user's own colours"] = None,
) -> Reply:
    """Colour items, or colour them by a property and get the legend, or reset."""
    model = session.read_model()
    if reset and not (color or color_by or ranges or transparency is not None):
        return build_reply(color_overrides.reset_colors(model, item_ids, include_user_overrides=reset == "all"))
    if color_by and not (color or reset):
        return build_reply(color_overrides.color_by_column(model, item_ids, color_by, ranges, transparency))
    if item_ids and (color or transparency is not None) and not (color_by or ranges or reset):
        return build_reply(color_overrides.set_color(model, item_ids, color, transparency))
    raise NwdError(
        "INVALID_ARGUMENT",
        "Exactly one action is required: color or transparency with item_ids, color_by, or reset."
        f" Received item_ids={list(item_ids)!r:.200}, color={color}, transparency={transparency},"
        f" color_by={color_by!r:.80}, ranges={list(ranges)!r:.200} and reset={reset!r}.",
        "Give item_ids with color or transparency; or color_by, with ranges if you like; or reset.",
    )
