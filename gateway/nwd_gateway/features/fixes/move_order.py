"""Which of two clashing elements is cheaper to move."""

import math
from collections.abc import Sequence

from nwd_gateway.features.fixes.federation import Federation
from nwd_gateway.features.fixes.runs import find_nearest_segments
from nwd_gateway.model.index.column import Mask
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_scope
from nwd_host.common.errors import NwdError

DEFAULT_TRADE_ORDER = ("electrical", "pipe", "duct", "drain", "equipment", "other")
"""The cheapest to move is first. `other` is a service of no known trade."""
_FIXED_TRADES = ("fabric", "structure")
"""These move only if an order lists them."""
_MAX_ENTRIES = 50
_DRAIN_SLOPES = (0.004, 0.125)
"""A pipe with a slope in this range is taken as a drain, whatever its system is called."""


def validate_trade_order(model: Model, trade_order: Sequence[str]) -> None:
    """Raise an error if an entry of `trade_order` is neither a trade nor a model or set of `model`."""
    MoveOrder(Federation(model), trade_order)


class MoveOrder:
    """The entries of `trade_order`, which are trades or item references, followed by the default order."""

    def __init__(self, federation: Federation, trade_order: Sequence[str]) -> None:
        if len(trade_order) > _MAX_ENTRIES:
            message = f"trade_order takes at most {_MAX_ENTRIES} entries. Received {len(trade_order):,}."
            raise NwdError("INVALID_ARGUMENT", message)
        self._federation = federation
        self._trades: dict[int, str] = {}
        self._entries = [self._parse_entry(text) for text in (*trade_order, *DEFAULT_TRADE_ORDER)]

    def sort_movable(self, elements: Sequence[int]) -> list[int]:
        """Return those of `elements` that may move, the cheapest first. Within a trade, the smaller section is."""
        self._federation.read_roles(elements)
        ranks = {element: rank for element in elements if (rank := self.get_rank(element)) is not None}
        components = self._federation.read_components(ranks)
        return sorted(components, key=lambda element: (ranks[element], round(components[element].section_area, 5)))

    def get_trade(self, element: int) -> str:
        """Return the name that `element` has in an order; empty if it is of no trade, as a door is."""
        if element not in self._trades:
            self._trades[element] = self._find_trade(element)
        return self._trades[element]

    def _find_trade(self, element: int) -> str:
        role = self._federation.read_roles([element])[element]
        if role.category != "service":
            return role.category if role.category in _FIXED_TRADES else ""
        if role.part == "equipment":
            return "equipment"
        if role.trade in ("pipe", "") and role.part == "fitting" and self._federation.read_bodies([element]):
            # A fitting seldom states its system, but the pipes that it joins do.
            segments = self._federation.read_roles(find_nearest_segments(self._federation, element, ()))
            if any(other.part == "segment" and self.get_trade(pipe) == "drain" for pipe, other in segments.items()):
                return "drain"
        elif role.trade in ("pipe", "") and (component := self._federation.read_components([element]).get(element)):
            slope = math.tan(math.asin(min(abs(component.axes[0, 2]), 1)))
            if component.is_segment and _DRAIN_SLOPES[0] <= slope <= _DRAIN_SLOPES[1]:
                return "drain"
        return role.trade or "other"

    def get_rank(self, element: int) -> int | None:
        """Return the index of the entry that `element` falls under; None if it must not move."""
        trade = self.get_trade(element)
        # A reference outranks a trade wherever it is listed, since it is the more specific.
        by_reference = (i for i, entry in enumerate(self._entries) if not isinstance(entry, str) and entry[element])
        by_trade = (i for i, entry in enumerate(self._entries) if isinstance(entry, str) and entry == trade)
        return next(by_reference, next(by_trade, None))

    def _parse_entry(self, text: str) -> str | Mask:
        trades = (*DEFAULT_TRADE_ORDER, *_FIXED_TRADES)
        if (name := text.strip().lower().removesuffix("s")) in trades:
            return name
        if not name.startswith(("model:", "set:")):
            hint = f"Use {', '.join(trades)}, model:<file name> or set:<path>."
            raise NwdError("INVALID_ARGUMENT", f"trade_order has the unknown trade {text[:80]!r}.", hint)
        model, index = self._federation.model, self._federation.index
        nodes = model.to_whole_tree(resolve_scope(model, [text.strip()])).positions
        return index.tree.to_mask(index.elements.get_owners_or_self(nodes))
