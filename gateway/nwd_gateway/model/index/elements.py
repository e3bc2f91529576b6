"""The one rule that says which element a node belongs to, and what identifies that element.

A node's element is its nearest ancestor-or-self with a source identity of its own (Revit's Element tab,
an IFC GlobalId or a DWG handle); else its first object ancestor, counted from the file; else the geometry
leaf itself. Files, layers and IFC's spatial containers are never elements. Below an element, neither a node
that repeats its identity nor a shared definition, which has an Element ID but no Element tab, is a new one.
"""

import numpy as np

from nwd_gateway.core.jobs import FairLock
from nwd_gateway.model.index import ifc_names, revit
from nwd_gateway.model.index.column import (
    MISSING,
    Codes,
    Column,
    Dictionary,
    Mask,
    Positions,
    coalesce_columns,
    mask_to_positions,
    sort_unique,
)
from nwd_gateway.model.index.element_search import DWG_HANDLE_TAB, NATIVE_SEARCH_THRESHOLD, ElementSearch
from nwd_gateway.model.index.properties import PropertyStore
from nwd_gateway.model.index.tree import Tree
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import ANY_PROPERTY, NodeFlag, PropertyName, Value

NO_ELEMENT = -1

# Navisworks' readers spell these in several ways; internal names hold in every language.
_IFC_GUID_NAMES = ("IfcGUID", *revit.IFC_GUID_PARAMETERS)
_REVIT_GLOBAL_ID = tuple(PropertyName(tab, name) for tab in revit.ELEMENT_TABS for name in _IFC_GUID_NAMES)
_GLOBAL_ID = (PropertyName("IFC", "GlobalId"), *(PropertyName(None, name) for name in _IFC_GUID_NAMES))
_ELEMENT_TAB = tuple(PropertyName(tab, ANY_PROPERTY) for tab in revit.ELEMENT_TABS)
_REVIT_ID = (PropertyName(revit.ID_TAB, "LcOaNat64AttributeValue"), PropertyName("Element ID", "Value"))
_AUTHORING_ID = (
    *_REVIT_ID,
    PropertyName(revit.ELEMENT_TABS[0], "LcRevitPropertyElementId"),
    PropertyName(DWG_HANDLE_TAB, "LcOaNat64AttributeValue"),
    PropertyName("Entity Handle", "Value"),
)
_TAG = (PropertyName("IFC", "Tag"),)
TYPE_PROPERTIES = (
    *(PropertyName(tab, revit.CATEGORY) for tab in revit.ELEMENT_TABS),
    PropertyName(revit.LEGACY_ELEMENT_TAB, "Category"),
    PropertyName("Element", "IfcClass"),
)


class ElementStore:
    """Resolves each node's element on demand, so that a page of results costs a page of property reads."""

    def __init__(
        self, tree: Tree, properties: PropertyStore, has_native_identity: bool, search: ElementSearch | None
    ) -> None:
        """Pass `Capability.NATIVE_IFC_IDENTITY` as `has_native_identity`, and no `search` if `tree` is partial."""
        self._search = search
        self._tree = tree
        self._properties = properties
        self._has_native_identity = has_native_identity
        self._lock = FairLock()
        self._is_resolved = np.zeros(len(tree), np.bool_)
        self._owners: Positions = np.full(len(tree), NO_ELEMENT, np.int32)
        self._is_identified = np.zeros(len(tree), np.bool_)
        self._is_identity_read = np.zeros(len(tree), np.bool_)
        self._has_element_tab = np.zeros(len(tree), np.bool_)
        self._has_revit_id = np.zeros(len(tree), np.bool_)
        self._global_ids = Column(np.zeros(len(tree), np.int32), tree.guids.dictionary)
        self._authoring_ids = Column(np.zeros(len(tree), np.int32), Dictionary())
        self._type_names = Dictionary()
        self._is_ifc = tree.classes.test_values(ifc_names.is_ifc_class)
        self.is_container = tree.classes.test_values(lambda name: to_text(name).lower() in ifc_names.CONTAINERS)
        self.is_space_or_site: Mask = tree.classes.test_values(
            lambda name: to_text(name).lower() in ifc_names.SPACES_AND_SITES
        )
        self.is_space_or_site[_find_revit_spaces(tree)] = True
        """Sites and spaces own their geometry, but are excluded from element counts."""

    def get_owners(self, positions: Positions) -> Positions:
        """Return the element of each of `positions`; NO_ELEMENT for a node above the elements."""
        self._resolve_owners(positions)
        return self._owners[positions]

    def get_owners_or_self(self, positions: Positions) -> Positions:
        """Return the element of each of `positions`, or the node itself if it has none."""
        owners = self.get_owners(positions)
        return np.where(owners == NO_ELEMENT, positions, owners)

    def find_distinct_owners(self, positions: Positions) -> Positions:
        """Return the distinct elements of `positions` in tree order, including sites and spaces."""
        owners = self.get_owners(positions)
        owners = sort_unique(owners[owners != NO_ELEMENT])
        # An anonymous group is not an element if all of its geometry belongs to identified elements.
        groups = owners[~self._is_identified[owners] & ~self._tree.has_flag(NodeFlag.GEOMETRY, owners)]
        if len(groups):
            descendants = self._tree.expand_subtrees(groups)
            identified = descendants[self.get_owners(descendants) == descendants]
            identified = identified[self._is_identified[identified]]
            empty_groups = np.setdiff1d(
                np.intersect1d(groups, self._tree.expand_ancestors(identified)),
                self._owners[descendants[self._tree.has_flag(NodeFlag.GEOMETRY, descendants)]],
            )
            owners = np.setdiff1d(owners, empty_groups)
        return owners

    def read_types(self, positions: Positions) -> Column:
        """Return the `type` column of `positions`."""
        tree = self._tree
        codes = tree.classes.take(positions).recode(self._type_names, format_type_name)
        rows = np.flatnonzero(~self._is_ifc[positions])
        nodes = positions[rows]
        is_element = self.get_owners(nodes) == nodes
        # The class of a Revit family instance and of its shared definition is the category of their element.
        codes[rows[~is_element & tree.has_flag(NodeFlag.REVIT, nodes) & tree.has_flag(NodeFlag.OBJECT, nodes)]] = (
            MISSING
        )
        if not self._has_native_identity:
            rows = rows[is_element]
            stated = self._read_first_text(TYPE_PROPERTIES, positions[rows], self._type_names)
            codes[rows] = np.where(stated, stated, codes[rows])
        return Column(codes, self._type_names)

    def read_guids(self, positions: Positions) -> Column:
        """Return the `guid` column of `positions`: an element's GlobalId if it has one, else the node's GUID."""
        if self._has_native_identity:
            return self._tree.guids.take(positions)
        global_ids = self._take_element_codes(self._global_ids, positions)
        return Column(np.where(global_ids, global_ids, self._tree.guids.codes[positions]), self._global_ids.dictionary)

    def read_source_ids(self, positions: Positions) -> Column:
        """Return the `source_id` column of `positions`: an element's id in its authoring application."""
        dictionary = self._authoring_ids.dictionary
        codes = self._take_element_codes(self._authoring_ids, positions)
        rows = np.flatnonzero((codes == MISSING) & (self._owners[positions] == positions))
        codes[rows] = self._read_first_text(_TAG, positions[rows], dictionary)
        return Column(codes, dictionary)

    def _read_identities(self, positions: Positions) -> None:
        """Read what identifies the nodes at `positions`."""
        positions = positions[~self._is_identity_read[positions]]
        if self._has_native_identity:
            self._global_ids.codes[positions] = self._tree.guids.codes[positions]
            return
        is_revit = self._tree.has_flag(NodeFlag.REVIT, positions)
        for nodes, global_id in ((positions[is_revit], _REVIT_GLOBAL_ID), (positions[~is_revit], _GLOBAL_ID)):
            if not len(nodes):
                continue
            names = (*global_id, *_ELEMENT_TAB, *_AUTHORING_ID, *_TAG, *TYPE_PROPERTIES)
            self._properties.read_properties(names, nodes)
            self._global_ids.codes[nodes] = self._read_first_text(global_id, nodes, self._global_ids.dictionary)
            self._authoring_ids.codes[nodes] = self._read_first_text(
                _AUTHORING_ID, nodes, self._authoring_ids.dictionary
            )
            self._has_element_tab[nodes] = coalesce_columns(self._properties.read_columns(_ELEMENT_TAB, nodes)).present
            self._has_revit_id[nodes] = coalesce_columns(self._properties.read_columns(_REVIT_ID, nodes)).present
            self._is_identity_read[nodes] = True

    def _take_element_codes(self, identity: Column, positions: Positions) -> Codes:
        """Return the codes of `identity`, with MISSING for the nodes inside an element."""
        is_outermost = self.get_owners_or_self(positions) == positions
        self._read_identities(positions[is_outermost])
        return np.where(is_outermost, identity.codes[positions], MISSING)

    def _read_first_text(self, names: tuple[PropertyName, ...], positions: Positions, dictionary: Dictionary) -> Codes:
        codes = np.zeros(len(positions), np.int32)
        for column in self._properties.read_columns(names, positions):
            codes = np.where(codes, codes, column.recode(dictionary, lambda value: to_text(value).strip() or None))
        return codes

    def _resolve_owners(self, positions: Positions) -> None:
        positions = positions[~self._is_resolved[positions]]
        if not len(positions):
            return
        if self._search and len(positions) > max(NATIVE_SEARCH_THRESHOLD, len(self._tree) // 50):
            with self._lock.hold():
                if self._search:
                    self.assign_regular_elements(self._search)
                    self._search = None
            positions = positions[~self._is_resolved[positions]]
        pending = self._tree.expand_ancestors(positions)
        self._read_identities(pending)
        with self._lock.hold():
            pending = pending[~self._is_resolved[pending]]
            depths = self._tree.depths[pending]
            for depth in sort_unique(depths):
                self._assign_owners(pending[depths == depth])
            self._is_resolved[pending] = True

    def assign_regular_elements(self, search: ElementSearch) -> bool:
        """Assign the regular elements that `search` has confirmed, reading no property. Return whether all were."""
        if search.irregular_roots is None:
            return False
        tree = self._tree
        layers = tree.get_positions(search.layer_keys)
        nodes = tree.expand_subtrees(layers)
        is_irregular = tree.to_mask(tree.expand_subtrees(tree.get_positions(search.irregular_roots)))
        nodes = nodes[~tree.to_mask(layers)[nodes] & ~is_irregular[nodes]]
        elements = tree.select_topmost(nodes[~tree.has_flag(NodeFlag.COLLECTION, nodes)])
        if len(elements) != search.regular_count:
            return False
        is_structure = self.is_container | tree.has_flag(NodeFlag.LAYER | NodeFlag.FILE, tree.all_positions)
        is_simple = ~tree.to_mask(tree.expand_ancestors(nodes[is_structure[nodes]]))
        elements = elements[is_simple[elements]]
        nodes = tree.expand_subtrees(elements)
        nodes = nodes[~is_irregular[nodes]]
        self._owners[nodes] = elements[np.searchsorted(elements, nodes, "right") - 1]
        self._is_identified[elements] = True
        self._is_resolved[nodes] = True
        return len(elements) == search.regular_count

    def _assign_owners(self, nodes: Positions) -> None:
        """Assign the elements of `nodes`, which have one depth and whose parents are resolved."""
        tree = self._tree
        parents = tree.parents[nodes]
        inherited = np.where(parents < 0, NO_ELEMENT, self._owners[parents])
        is_below_identity = (inherited != NO_ELEMENT) & self._is_identified[inherited]
        is_inside = is_below_identity & ~self.is_space_or_site[inherited]
        has_element_tab = self._has_element_tab[nodes]
        has_identity = (self._global_ids.codes[nodes] | self._authoring_ids.codes[nodes]) != MISSING
        is_repeated = has_identity & (inherited != NO_ELEMENT) & (not self._has_native_identity)
        for identity in (self._global_ids.codes, self._authoring_ids.codes):
            is_repeated &= (identity[nodes] == MISSING) | (identity[nodes] == identity[inherited])
        is_definition = is_below_identity & self._has_revit_id[nodes] & ~has_element_tab
        is_identified = (has_identity | has_element_tab) & ~is_repeated & ~is_definition
        self._is_identified[nodes] = is_identified

        has_geometry = tree.has_flag(NodeFlag.GEOMETRY, nodes)
        is_structure = ((parents < 0) | tree.has_flag(NodeFlag.LAYER | NodeFlag.FILE, nodes)) & ~has_geometry
        is_first_object = (inherited == NO_ELEMENT) & (has_geometry | tree.has_flag(NodeFlag.OBJECT, nodes))
        owners = np.where((is_identified & ~is_structure) | is_first_object, nodes, inherited)
        self._owners[nodes] = np.where((is_structure & ~is_inside) | self.is_container[nodes], NO_ELEMENT, owners)


def _find_revit_spaces(tree: Tree) -> Positions:
    """Return the rooms, spaces and areas, known by their class or by the category node above them."""
    nodes = mask_to_positions(tree.has_flag(NodeFlag.REVIT, tree.all_positions))
    collections = nodes[tree.has_flag(NodeFlag.COLLECTION, nodes)]
    categories = collections[~tree.has_flag(NodeFlag.COLLECTION, tree.parents[collections])]
    below_category = tree.expand_subtrees(categories[tree.names.take(categories).test_values(revit.is_space_category)])
    spaces = np.concatenate([below_category, nodes[tree.classes.take(nodes).test_values(revit.is_space_category)]])
    return tree.select_topmost(spaces[~tree.has_flag(NodeFlag.COLLECTION, spaces)])


def format_type_name(name: Value) -> Value:
    """Return the `type` of a node whose class is `name`."""
    return ifc_names.to_schema_case(to_text(name)) if ifc_names.is_ifc_class(name) else name
