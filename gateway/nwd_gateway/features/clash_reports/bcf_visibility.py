"""The nodes that a BCF viewpoint hides.

BCF applies the default visibility, then the view setup hints, then the exceptions. A component stands for itself and
its parts, but not for what it spatially contains, whereas hiding a node here hides everything below it.
"""

from functools import cached_property

import numpy as np

from nwd_gateway.formats.bcf.topics import TopicView
from nwd_gateway.model.index.column import Mask, Positions, mask_to_positions
from nwd_gateway.model.index.index import Index
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import NodeFlag


class VisibilityResolver:
    """A resolver of view visibility, which caches the masks that the viewpoints of one file share."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._class_masks: dict[str, Mask] = {}

    def find_hidden(self, view: TopicView, exceptions: Positions) -> Positions:
        """Return the topmost nodes to hide for `view`, whose exceptions are at the positions `exceptions`."""
        tree = self._index.tree
        # Hiding everything is never intended: the exceptions are absent, or belong to a model that is not open.
        if not (view.visible_by_default or len(exceptions) or any(view.class_visibility.values())):
            return exceptions
        visible = np.full(len(tree), view.visible_by_default)
        for ifc_class, is_visible in view.class_visibility.items():
            visible[self._get_class_mask(ifc_class)] = is_visible
        visible[self._expand_components(exceptions)] = not view.visible_by_default
        # A node without geometry of its own follows its descendants.
        required = tree.to_mask(tree.expand_ancestors(mask_to_positions(visible & self._is_drawable)))
        return tree.select_topmost(mask_to_positions(~required))

    @cached_property
    def _is_drawable(self) -> Mask:
        tree = self._index.tree
        return tree.has_flag(NodeFlag.GEOMETRY, tree.all_positions) | ~tree.has_flag(
            NodeFlag.HAS_CHILDREN, tree.all_positions
        )

    def _get_class_mask(self, ifc_class: str) -> Mask:
        if ifc_class not in self._class_masks:
            is_instance = self._index.tree.classes.test_values(lambda name: to_text(name).lower() == ifc_class.lower())
            self._class_masks[ifc_class] = self._expand_components(mask_to_positions(is_instance))
        return self._class_masks[ifc_class]

    def _expand_components(self, components: Positions) -> Mask:
        """Return the nodes that make up `components`: an element's subtree, or a spatial node's own geometry."""
        tree, elements = self._index.tree, self._index.elements
        is_spatial = (elements.is_container | elements.is_space_or_site)[components]
        mask = tree.to_mask(tree.expand_subtrees(components[~is_spatial])) | tree.to_mask(components)
        spaces = components[elements.is_space_or_site[components]]
        descendants = tree.expand_subtrees(spaces)
        mask[descendants[np.isin(elements.get_owners(descendants), spaces)]] = True
        return mask
