"""Placement of a file's folders and items in one saved-item tree of the document."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.navisworks_xml.losses import ConversionLoss
from nwd_gateway.formats.navisworks_xml.nodes import UnsupportedItemError
from nwd_gateway.formats.xml_files import Node
from nwd_gateway.model.saved_items import paths
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import SavedId, Slot

_FOLDER_TAGS = ("viewfolder", "selectionsets", "animation")


class TreePlacer:
    """A collector of edits. An item matches an existing one by path; its GUID only distinguishes equal names."""

    def __init__(self, tree: SavedItems, losses: list[ConversionLoss], *, overwrite: bool) -> None:
        self.tree = tree
        self.edits: list[Edit[Any]] = []
        self.counts: Counter[str] = Counter()
        self._losses = losses
        self._overwrite = overwrite
        self._existing = frozenset(tree.by_id)
        self._unclaimed = set(tree.by_id)

    def iter_items(
        self, node: Node, tag: str, parent: SavedId | None = None, depth: int = 0
    ) -> Iterator[tuple[Node, SavedId | None]]:
        """Yield each `tag` node below `node` with the id of its folder, starting in the folder `parent` at `depth`.

        Missing folders are created, and any other node is recorded as a loss.
        """
        if depth > paths.DEPTH_LIMIT:
            raise NwdError("INVALID_FILE", f"The file's folders are nested more than {paths.DEPTH_LIMIT} deep.")
        for child in node:
            raise_if_cancelled()
            if child.tag == tag:
                yield child, parent
            elif child.tag == "selectionsets" and not child.get("name"):
                yield from self.iter_items(child, tag, parent, depth + 1)
            elif child.tag in _FOLDER_TAGS or child.find(f".//{tag}") is not None:
                folder = self._claim_existing(child, parent, is_folder=True)
                folder = folder or self.tree.create_folder(parent, _read_name(child), _read_guid(child))
                self._create_folders()
                if child.tag == "animation":
                    self.record_loss(child, parent, "its timing: it becomes a folder of its frames")
                yield from self.iter_items(child, tag, folder, depth + 1)
            elif child.tag == "comments":
                self.record_loss(node, parent and self.tree.by_id[parent].parent, "its comments")
            else:
                self.record_loss(child, parent, f"a {child.tag!s} cannot be made", is_partial=False)

    def ensure_folder(self, names: Sequence[str]) -> SavedId | None:
        """Return the id of the folder with the path `names`, creating it if necessary."""
        folder = self.tree.ensure_folder(names)
        self._create_folders()
        return folder

    def allocate_slot(self, node: Node, parent: SavedId | None) -> Slot:
        """Return the slot of `node` in `parent`. Raise UnsupportedItemError if it exists and may not be replaced."""
        if (existing_id := self._claim_existing(node, parent, is_folder=False)) is None:
            return self.tree.create_slot(parent, _read_name(node), _read_guid(node))
        if not self._overwrite:
            raise UnsupportedItemError("it exists already; overwrite=true replaces it")
        return Slot(id=existing_id, parent=parent, name=_read_name(node))

    def is_new(self, slot: Slot) -> bool:
        """Return whether `slot` was absent from the document before the import."""
        return slot.id not in self._existing

    def add_edit(self, slot: Slot, edit: Edit[Any]) -> None:
        """Append `edit`, which saves an item in `slot`, and count the item."""
        self.edits.append(edit)
        self.counts[f"{self.tree.kind}s"] += 1
        self.counts["replaced"] += not self.is_new(slot)

    @contextmanager
    def skip_if_unsupported(self, node: Node, parent: SavedId | None) -> Iterator[None]:
        """Record an UnsupportedItemError as the loss of `node` in the folder `parent`, and suppress it."""
        try:
            yield
        except UnsupportedItemError as reason:
            self.record_loss(node, parent, str(reason), is_partial=False)

    def record_loss(self, node: Node, parent: SavedId | None, reason: str, *, is_partial: bool = True) -> None:
        """Record that `node` in the folder `parent` lost the part `reason`, or was skipped if not `is_partial`."""
        folder_names = self.tree.get_path_names(self.tree.by_id[parent]) if parent else []
        self._losses.append(
            ConversionLoss(self.tree.kind, paths.join_path([*folder_names, _read_name(node)]), is_partial, reason)
        )

    def _create_folders(self) -> None:
        """Emit the pending folders now, so that folders and items keep their order in the file."""
        self.edits += self.tree.new_folders
        self.counts["folders"] += len(self.tree.new_folders)
        self.tree.new_folders.clear()

    def _claim_existing(self, node: Node, parent: SavedId | None, *, is_folder: bool) -> SavedId | None:
        entries = self.tree.list_by_name(parent, _read_name(node))
        candidate_ids = [entry.id for entry in entries if entry.is_folder == is_folder and entry.id in self._unclaimed]
        claimed_id = _read_guid(node) if _read_guid(node) in candidate_ids else next(iter(candidate_ids), None)
        self._unclaimed.discard(claimed_id)
        return claimed_id


def _read_name(node: Node) -> str:
    name = node.get("name", "")
    return name if name.strip() else f"Unnamed {node.tag!s}"


def _read_guid(node: Node) -> SavedId | None:
    with suppress(ValueError):
        if (guid := uuid.UUID(node.get("guid", "").strip())).int:
            return str(guid)
    return None
