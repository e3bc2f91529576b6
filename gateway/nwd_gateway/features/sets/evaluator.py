"""Evaluates saved sets to the items that they currently contain."""

from collections.abc import Sequence

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.sets import native_engine
from nwd_gateway.model.filters.arguments import Filter
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.filters.engine import Matches, apply_conditions, build_condition_groups
from nwd_gateway.model.filters.search_notes import SearchNotes
from nwd_gateway.model.index.column import to_positions
from nwd_gateway.model.index.column_names import parse_column
from nwd_gateway.model.index.index import Index
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.key_slices import read_keys
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.saved_items import SavedEntry, SavedId
from nwd_host.contract.sets import EvaluateSet, FilterSearch, NativeSearch, ReadSets, RunSearch, SetContent, StoredSet

ConditionGroups = list[list[Condition]]

_NESTING_LIMIT = 16
_BATCH_SIZE = 50


def read_stored_sets(model: Model, ids: Sequence[SavedId]) -> dict[SavedId, StoredSet]:
    """Read the sets with `ids`, without the items of selection sets. Batches keep Navisworks responsive."""
    batches = (list(ids[start : start + _BATCH_SIZE]) for start in range(0, len(ids), _BATCH_SIZE))
    stored = [stored_set for batch in batches for stored_set in model.call(ReadSets(ids=batch, with_items=False))]
    return dict(zip(ids, stored, strict=True))


def parse_filters(search: FilterSearch) -> list[Filter]:
    """Return the validated filters of `search`."""
    return [Filter.model_validate(stored_filter) for stored_filter in search.filters]


class SetEvaluator:
    """Evaluates each set at most once. An instance is valid for one tool call."""

    def __init__(self, model: Model, tree: SavedItems | None = None) -> None:
        self.model = model
        self.tree = tree or SavedItems.from_model(model, "set")
        self._keys_by_id: dict[SavedId, list[Key]] = {}
        self._planned: dict[SavedId, Items] = {}
        self._scopes: dict[SavedId, Sequence[SavedId]] = {}
        self._evaluation_stack: list[SavedId] = []

    def get_keys(self, entry: SavedEntry) -> list[Key]:
        """Return the distinct keys in the set `entry`, or in all its sets if it is a folder."""
        return list(dict.fromkeys(key for leaf in self.tree.list_leaves(entry) for key in self._get_set_keys(leaf)))

    def find_entry(self, text: str) -> SavedEntry:
        """Return the set whose path or id is `text`, or else the folder."""
        return self.tree.find_entry(text) or self.tree.get_entry(text, include_folders=True)

    def register_planned_items(self, saved_id: SavedId, items: Items) -> None:
        """Use `items` as the content of the set `saved_id`, which this call is about to save."""
        self._planned[saved_id] = items

    def register_planned_scope(self, saved_id: SavedId, in_sets: Sequence[SavedId]) -> bool:
        """Use `in_sets` as the scope of the set `saved_id`. Return False instead if that would create a cycle."""
        visited: set[SavedId] = set()
        pending = in_sets
        while pending:
            entries = [self.tree.by_id[set_id] for set_id in pending if set_id in self.tree.by_id]
            unvisited = {leaf.id for entry in entries for leaf in self.tree.list_leaves(entry)} - visited
            if saved_id in unvisited:
                return False
            visited |= unvisited
            for set_id, stored in read_stored_sets(self.model, list(unvisited - self._scopes.keys())).items():
                self._scopes[set_id] = stored.content.in_sets
            pending = [scope_id for set_id in unvisited for scope_id in self._scopes[set_id]]
        self._scopes[saved_id] = in_sets
        return True

    def resolve_scope(self, content: SetContent) -> Items:
        """Return the roots of the scope of `content`, without their descendants."""
        index = self.model.get_index()
        if content.keys is None and not content.in_sets:
            return Items(index, index.tree.roots)
        return Items(index, index.tree.get_positions(self._get_scope_keys(content)))

    def run_filter_search(self, search: FilterSearch, content: SetContent, *, strict: bool = False) -> Matches:
        """Return the matches of `search` in the scope of `content`.

        With `strict`, a property that no item has is an error, as it is in any search.
        """
        scope = self.resolve_scope(content)
        tree = scope.index.tree
        groups = build_condition_groups(parse_filters(search), search.match)
        if groups and not strict and not (groups := _drop_unknown_properties(scope.index, groups)):
            return Matches(scope.with_positions(to_positions(())), SearchNotes())
        matches = apply_conditions(scope.with_positions(tree.expand_subtrees(scope.positions)), groups)
        return Matches(matches.items.select_topmost(), matches.notes) if search.topmost_only else matches

    def run_native_search(self, search: NativeSearch, content: SetContent) -> list[Key]:
        """Return the matches of `search` in the scope of `content`, from the host's search engine if it has one."""
        if not self.model.has_primitive(RunSearch):
            return native_engine.evaluate_native_search(search, self.resolve_scope(content)).get_keys()
        keys = self._get_scope_keys(content) if content.in_sets else content.keys
        return read_keys(self.model, RunSearch(content=SetContent(search=search, keys=keys)))

    def _get_scope_keys(self, content: SetContent) -> list[Key]:
        # A deleted set counts as empty.
        entries = [self.tree.by_id[set_id] for set_id in content.in_sets if set_id in self.tree.by_id]
        return list(dict.fromkeys([*(content.keys or ()), *(key for entry in entries for key in self.get_keys(entry))]))

    def _get_set_keys(self, entry: SavedEntry) -> list[Key]:
        if entry.id in self._planned:
            return self._planned[entry.id].get_keys()
        if entry.id not in self._keys_by_id:
            raise_if_cancelled()
            if entry.id in self._evaluation_stack or len(self._evaluation_stack) > _NESTING_LIMIT:
                path = self.tree.get_path(entry)
                message = f"The set {path!r} searches in itself, or its scopes nest more than {_NESTING_LIMIT} deep."
                raise NwdError("INVALID_ARGUMENT", message, "Save it again with another scope.")
            self._evaluation_stack.append(entry.id)
            try:
                self._keys_by_id[entry.id] = self._evaluate_set(entry.id)
            finally:
                self._evaluation_stack.pop()
        return self._keys_by_id[entry.id]

    def _evaluate_set(self, saved_id: SavedId) -> list[Key]:
        if self.model.has_primitive(EvaluateSet):
            return read_keys(self.model, EvaluateSet(id=saved_id))
        content = self.model.call(ReadSets(ids=[saved_id]))[0].content
        if isinstance(content.search, NativeSearch):
            return self.run_native_search(content.search, content)
        if content.search is None:
            return content.keys or []
        return self.run_filter_search(content.search, content).items.get_keys()


def _drop_unknown_properties(index: Index, groups: ConditionGroups) -> ConditionGroups:
    """Treat a property that no model has as missing on every item, as Navisworks does.

    A saved search outlives the models that had its properties.
    """

    def is_known(condition: Condition) -> bool:
        parts = parse_column(condition.column)
        return any(isinstance(part, str) or index.property_names.has_property(part) for part in parts)

    satisfiable = [
        group for group in groups if all(is_known(condition) or condition.operator == "missing" for condition in group)
    ]
    return [list(filter(is_known, group)) for group in satisfiable]


def resolve_set_reference(model: Model, path: str) -> list[Key]:
    """Return the keys of the reference `set:<path>` in `model`."""
    evaluator = SetEvaluator(model)
    return evaluator.get_keys(evaluator.find_entry(path))
