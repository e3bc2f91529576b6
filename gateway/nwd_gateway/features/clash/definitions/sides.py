"""Conversion between the sides of clash tests, item references and items."""

from collections.abc import Sequence
from functools import cached_property

from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.sets.evaluator import SetEvaluator
from nwd_gateway.features.visibility.hidden_items import HiddenFlags
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.clash import ClashSide, ClashTest, ReadClashSide, SideInfo, SideName
from nwd_host.contract.keys import Key
from nwd_host.contract.saved_items import SavedId

SIDE_NAMES: tuple[SideName, ...] = ("a", "b")


class SideResolver:
    """Resolves and describes the sides of tests in one `Model`, and caches what it reads."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._keys: dict[tuple[SavedId, SideName], list[Key]] = {}

    @cached_property
    def sets(self) -> SetEvaluator:
        """Return the evaluator of the document's sets."""
        return SetEvaluator(self.model)

    @cached_property
    def skipped_as_hidden(self) -> Mask:
        """Return the nodes that a run excludes. Clash Detective excludes hidden items; the IFC host does not."""
        skips_hidden = self.model.connection.supports(Capability.CLASH_SKIPS_HIDDEN)
        return HiddenFlags(self.model, None if skips_hidden else []).compute_invisible_mask()

    @cached_property
    def _file_names(self) -> dict[Key, str]:
        files = self.model.get_files()
        return {file.key: file.name for file in (*files.models, *files.containers)}

    def resolve_references(self, references: Sequence[str], argument: str) -> ClashSide:
        """Build a side from `references`, the value of the tool argument named `argument`.

        A set is stored by id, so that the test follows it; any other reference as the items that it denotes now.
        """
        set_ids, item_references = [], []
        for reference in references:
            prefix, colon, path = reference.partition(":")
            if colon and prefix.strip().lower() == "set":
                set_ids.append(self.find_set_id(path))
            elif entry := self.sets.tree.find_entry(reference, include_folders=True):
                set_ids.append(entry.id)
            else:
                item_references.append(reference)
        keys = resolve_references(self.model, item_references).get_keys() if item_references else []
        if not keys and not set_ids:
            message = f"{argument}={', '.join(item_references)[:120]!r} contains no item."
            raise NwdError("INVALID_ARGUMENT", message, "A side cannot be empty.")
        return ClashSide(sets=tuple(dict.fromkeys(set_ids)), keys=tuple(keys))

    def find_set_id(self, path: str) -> SavedId:
        """Return the id of the set at `path`, or else of the folder. Raise NOT_FOUND if there is neither."""
        return (self.sets.tree.find_entry(path) or self.sets.tree.get_entry(path, include_folders=True)).id

    def get_set_keys(self, set_ids: Sequence[SavedId]) -> list[Key]:
        """Return the members of those of `set_ids` that still exist."""
        entries = self.sets.tree.by_id if set_ids else {}
        return [key for set_id in set_ids if set_id in entries for key in self.sets.get_keys(entries[set_id])]

    def get_keys(self, test: ClashTest, name: SideName) -> list[Key]:
        """Return the items of the side `name` of `test`, with the members of its sets."""
        if (test.id, name) not in self._keys:
            keys = [*read_side_keys(self.model, test, name), *self.get_set_keys(getattr(test, name).sets)]
            self._keys[test.id, name] = list(dict.fromkeys(keys))
        return self._keys[test.id, name]

    def get_positions(self, test: ClashTest, *names: SideName) -> Positions:
        """Return the tree positions of the items of the sides `names` of `test`."""
        return self.model.get_index().tree.get_positions([key for name in names for key in self.get_keys(test, name)])

    def describe_side(self, side: SideInfo) -> list[str]:
        """Describe `side` by the references `set:<path>` and `model:<file>`, and the rest by counts."""
        models = [f"model:{self._file_names[key]}" for key in side.keys if key in self._file_names]
        counts = {"items": side.key_count - len(models), "deleted sets": side.lost_sets}
        return [*self._format_sets("set", side.sets), *models, *(f"{n} {noun}" for noun, n in counts.items() if n)]

    def describe_ignored(self, test: ClashTest) -> list[str]:
        """Describe the ignore rules of `test`, followed by those of Clash Detective."""
        ignore = parse_note(TestNote, test.note).ignore
        flags = [name for name in ("same_file", "same_assembly") if getattr(ignore, name)]
        sets = [*self._format_sets("same_set", ignore.same_set), *self._format_sets("set", ignore.sets)]
        return [*flags, *sets, *test.native_rules]

    def _format_sets(self, prefix: str, set_ids: Sequence[SavedId]) -> list[str]:
        entries = [self.sets.tree.by_id.get(set_id) for set_id in set_ids]
        return [f"{prefix}:{self.sets.tree.get_path(entry) if entry else '(deleted)'}" for entry in entries]


def read_side_keys(model: Model, test: ClashTest, name: SideName) -> list[Key]:
    """Return the distinct items that the side `name` of `test` lists directly, without the members of its sets."""
    side: SideInfo = getattr(test, name)
    keys, has_more = list(side.keys), side.key_count > len(side.keys)
    while has_more:
        key_slice = model.call(ReadClashSide(test=test.id, side=name, start=len(keys)))
        keys += key_slice.keys
        has_more = key_slice.more
    return list(dict.fromkeys(keys))
