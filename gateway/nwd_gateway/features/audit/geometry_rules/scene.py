"""The geometry of a model by element, and the searches that all kinds of rule share."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.model.geometry.floors import select_floors, select_types
from nwd_gateway.model.geometry.meshes import read_meshes
from nwd_gateway.model.index.column import Mask, mask_to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.roles import Role, read_roles
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.geometry.arrays import Floats, Indices
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import BoxTree, compute_axis_gaps, iterate_close_pairs
from nwd_host.geometry.proximity import BodyGroup, find_solid_gap

CONTACT_GAP_M = 0.005
"""Elements this close are connected, or mounted on each other."""

_VOID_TYPES = r"ifc(opening\w+|virtualelement|voidingfeature|annotation|grid|spatialzone)|.*\bopenings?|mass"


class Subject(NamedTuple):
    """An element that a rule applies to."""

    position: int
    rows: Indices
    """Its rows in the scene: its own, and those of its parts."""
    corners: Floats
    body: Body


class Scene:
    """A row for each element, space or site that has geometry of its own. Triangles are read on demand."""

    def __init__(self, model: Model) -> None:
        index = model.get_index()
        nodes = mask_to_positions(index.tree.has_flag(NodeFlag.GEOMETRY, index.tree.all_positions))
        nodes = nodes[~np.isnan(index.boxes.read_boxes(nodes)[:, 0])]
        owners = index.elements.get_owners_or_self(nodes)
        order = np.argsort(owners, kind="stable")
        positions, starts = np.unique(owners[order], return_index=True)
        self.elements = Items(index, positions)
        nodes = nodes[order]
        boxes = index.boxes.read_boxes(nodes)
        self.boxes = np.hstack([np.minimum.reduceat(boxes[:, :3], starts), np.maximum.reduceat(boxes[:, 3:], starts)])
        ends = np.concatenate([starts, [len(nodes)]])[1:]

        def read_triangles(rows: Indices) -> Iterable[Floats]:
            groups = [nodes[starts[row] : ends[row]] for row in rows.tolist()]
            meshes = read_meshes(model, Items(index, np.concatenate([nodes[:0], *groups])))
            return (np.concatenate([mesh.corners for mesh in islice(meshes, len(group))]) for group in groups)

        self._group = BodyGroup(self.boxes, read_triangles, raise_if_cancelled)
        self._type_masks: dict[str, Mask] = {}

    @cached_property
    def roles(self) -> list[Role]:
        return read_roles(self.elements.index, self.elements.positions)

    @cached_property
    def parts(self) -> np.ndarray:
        """The `Role.part` of each row."""
        return np.array([role.part for role in self.roles], np.str_)

    @cached_property
    def categories(self) -> np.ndarray:
        """The `Role.category` of each row."""
        return np.array([role.category for role in self.roles], np.str_)

    @cached_property
    def is_floor(self) -> Mask:
        return select_floors(self.elements)

    @cached_property
    def is_physical(self) -> Mask:
        """False for spaces, sites, openings and other volumes that obstruct nothing."""
        is_space_or_site = self.elements.index.elements.is_space_or_site[self.elements.positions]
        return ~is_space_or_site & ~self.select_types(_VOID_TYPES)

    @cached_property
    def _tree(self) -> BoxTree:
        return BoxTree(self.boxes)

    def select_types(self, pattern: str) -> Mask:
        """Return which rows have a `type` that matches the lowercase regular expression `pattern`."""
        if pattern not in self._type_masks:
            self._type_masks[pattern] = select_types(self.elements, pattern)
        return self._type_masks[pattern]

    def get_rows(self, position: int) -> Indices:
        """Return the rows of the element at `position` and of its parts. A space's contents are not its parts."""
        index = self.elements.index
        end = position + 1 if index.elements.is_space_or_site[position] else index.tree.ends[position]
        return np.arange(*np.searchsorted(self.elements.positions, np.array((position, end), np.int32)))

    def select_rows(self, elements: Items) -> Mask:
        """Return which rows belong to any of `elements`."""
        mask = np.zeros(self.elements.total, np.bool_)
        for position in elements.positions.tolist():
            mask[self.get_rows(position)] = True
        return mask

    def load(self, rows: Indices) -> None:
        """Read the triangles of `rows` in one request."""
        self._group.load(rows)

    def create_subject(self, position: int) -> Subject | None:
        """Return the element at `position` with its parts; None if it has no triangles."""
        rows = self.get_rows(position)
        self.load(rows)
        corners = self._group.collect_triangles(rows)[0]
        if not len(corners):
            return None
        body = self._group.get_body(int(rows[0])) if len(rows) == 1 else Body.from_triangles(corners)
        return Subject(position, rows, corners, body)

    def find_rows(self, box: Floats, mask: Mask, subject: Subject, reach: float = 0.0) -> Indices:
        """Return the rows of `mask` within `reach` meters of the world `box`, except those of `subject`."""
        batches = iterate_close_pairs(BoxTree(box[None]), self._tree, compute_axis_gaps, lambda: reach)
        rows = np.sort(np.concatenate([subject.rows[:0], *(rows for _, rows in batches)]))
        return rows.compress(mask[rows] & ((rows < subject.rows[0]) | (rows > subject.rows[-1])))

    def read_bodies(self, rows: Indices) -> dict[int, Body]:
        """Return the body of each of `rows` that has triangles."""
        self.load(rows)
        return {row: self._group.get_body(row) for row in rows[~self._group.is_empty[rows]].tolist()}

    def have_surfaces(self, rows: Indices) -> bool:
        """Return whether every one of `rows` has triangles."""
        return len(self.read_bodies(rows)) == len(rows)

    def iterate_bodies(self, rows: Indices, batch_size: int = 8) -> Iterator[tuple[int, Body]]:
        """Yield the items of `read_bodies`, reading `batch_size` rows at a time, for a search that may end early."""
        for start in range(0, len(rows), batch_size):
            raise_if_cancelled()
            yield from self.read_bodies(rows[start : start + batch_size]).items()

    def find_connected_rows(self, subject: Subject, reach: float) -> set[int]:
        """Return the services within `reach` meters that are joined to `subject` through segments and fittings."""
        if not (self.categories[subject.rows] == "service").any():
            return set()
        rows = self.find_rows(subject.body.box, self.is_physical, subject, reach)
        pending, connected, frontier = (
            rows[self.categories[rows] == "service"],
            set(),
            [(subject.body, subject.rows[0])],
        )
        while frontier:
            raise_if_cancelled()
            body, current = frontier.pop()
            near = pending[compute_axis_gaps(self.boxes[pending], body.box) <= CONTACT_GAP_M]
            for row, other in self.read_bodies(near).items():
                if _can_connect(self.roles[current], self.roles[row]) and find_solid_gap(
                    body, other, CONTACT_GAP_M, is_exact=False
                ):
                    connected.add(row)
                    pending = pending[pending != row]
                    frontier += [(other, row)] if self.parts[row] in ("segment", "fitting") else []
        return connected


def _can_connect(first: Role, second: Role) -> bool:
    """Return False for a duct that merely touches a pipe. Equipment, such as a heating coil, joins several trades."""
    trades = {"pipe" if role.trade == "drain" else role.trade for role in (first, second)}
    return len(trades - {""}) < 2 or "equipment" in (first.part, second.part)


def get_world_corners(body: Body) -> Floats:
    """Return the world triangles from which the scene created `body`."""
    return body.source_mesh[0].reshape(-1, 3, 3)
