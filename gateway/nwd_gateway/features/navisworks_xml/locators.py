"""Locators: the text form of a search's scope or a clash test's side, as the whole model, sets or files."""

import re
from collections import defaultdict
from typing import NamedTuple

from nwd_gateway.formats.navisworks_xml.nodes import UnsupportedItemError
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.contract.document import ModelInfo
from nwd_host.contract.keys import Key, encode_key_step
from nwd_host.contract.saved_items import SavedId

_SET_PREFIX = "lcop_selection_set_tree/"
EMPTY_SCOPE = f"{_SET_PREFIX}(empty scope)"
"""A locator that finds nothing, because it names no existing set."""
_SEPARATOR = re.compile(r";(?=lcop_|/)")


class LocatorScope(NamedTuple):
    keys: list[Key] | None
    """None, together with no sets, is the whole model."""
    sets: tuple[SavedId, ...] = ()


class LocatorCodec:
    """The conversion between locators and the sets and models of one document."""

    def __init__(self, sets: SavedItems, models: list[ModelInfo]) -> None:
        self._sets = sets
        self._models = models
        self.roots = {encode_key_step(index): model.name for index, model in enumerate(models)}
        self._ids_by_locator: defaultdict[str, list[SavedId]] = defaultdict(list)
        for entry in sets.walk():
            self._ids_by_locator[self._format_set_locator(entry.id)].append(entry.id)

    def parse_locator(self, text: str) -> LocatorScope:
        """Return the scope that the locator `text` names, or raise UnsupportedItemError."""
        if text.strip() == "/":
            return LocatorScope(None)
        keys, sets = [], []
        for part in filter(str.strip, _SEPARATOR.split(text.lstrip())):
            if part.startswith(_SET_PREFIX):
                sets.append(self._resolve_set_locator(part if part in self._ids_by_locator else part.rstrip()))
            # A longer path names a node inside a file, even if the node has a file's name.
            elif (
                "/" not in (name := part.strip().removeprefix("/"))
                and len(model_indexes := find_models_by_name(self._models, name)) == 1
            ):
                keys.append(encode_key_step(model_indexes[0]))
            else:
                raise UnsupportedItemError(f"{part[:120]!r} is no set or file of this document")
        return LocatorScope(keys if keys or not sets else None, tuple(sets))

    def format_locator(self, scope: LocatorScope) -> str:
        """Return the locator of `scope`, or raise UnsupportedItemError if no locator identifies it uniquely."""
        if scope.keys is None and not scope.sets:
            return "/"
        if any(key not in self.roots for key in scope.keys or ()):
            raise UnsupportedItemError("the format names only sets and whole files, not single items")
        if any(set_id not in self._sets.by_id for set_id in scope.sets):
            raise UnsupportedItemError("it refers to a set that was deleted")
        for set_id in scope.sets:
            self._resolve_set_locator(self._format_set_locator(set_id))
        return ";".join(
            [*map(self._format_set_locator, scope.sets), *(f"/{self.roots[key]}" for key in scope.keys or ())]
        )

    def get_set_names(self, saved_id: SavedId) -> list[str]:
        """Return the path of the set `saved_id` as a list of names, which is empty if the set was deleted."""
        return self._sets.get_path_names(self._sets.by_id[saved_id]) if saved_id in self._sets.by_id else []

    def resolve_rule_set(self, text: str) -> SavedId:
        """Return the set that a rule names as `text`.

        A rule separates the names with line breaks, which XML parsing turns into spaces unless they are escaped.
        """
        path = text.replace("\n", " ")
        return self._require_unique(
            [set_id for set_id in self._sets.by_id if " ".join(self.get_set_names(set_id)) == path], path
        )

    def _format_set_locator(self, saved_id: SavedId) -> str:
        return _SET_PREFIX + "/".join(self.get_set_names(saved_id))

    def _resolve_set_locator(self, text: str) -> SavedId:
        return self._require_unique(self._ids_by_locator.get(text, []), text.removeprefix(_SET_PREFIX))

    def _require_unique(self, matches: list[SavedId], name: str) -> SavedId:
        if len(matches) != 1:
            raise UnsupportedItemError(f"{'several sets are' if matches else 'no set is'} called {name[:120]!r}")
        return matches[0]
