"""All elements of the document, with shapes that are read when a search comes near them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from nwd_gateway.features.clash.results.separation import read_bodies
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.element_forms import get_form
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.roles import Role, read_roles
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import compute_axis_gaps
from nwd_host.geometry.runs import Component


class Federation:
    """A cache for one call. An element is a position in the whole tree. Spaces and sites are no obstacles."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.index = model.get_index()
        self._bodies: dict[int, Body | None] = {}
        self._components: dict[int, Component] = {}

    @cached_property
    def _elements(self) -> Positions:
        return self.model.get_all_elements().positions

    @cached_property
    def _boxes(self) -> Floats:
        return np.asfortranarray(self.index.boxes.read_boxes(self._elements))

    def get_items(self, elements: Iterable[int]) -> Items:
        """Return `elements` as items."""
        return Items(self.index, np.fromiter(elements, np.int32))

    def find_near(self, box: Floats, reach: float) -> list[int]:
        """Return the elements whose boxes are at most `reach` meters from `box` on every axis."""
        rows = np.flatnonzero((self._boxes[:, 0] <= box[3] + reach) & (self._boxes[:, 3] >= box[0] - reach))
        elements: list[int] = self._elements[rows[compute_axis_gaps(self._boxes[rows], box) <= reach]].tolist()
        return elements

    def get_boxes(self, elements: Iterable[int]) -> Floats:
        """Return the world boxes of `elements`."""
        return self.index.boxes.read_boxes(self.get_items(elements).positions)

    def read_roles(self, elements: Iterable[int]) -> dict[int, Role]:
        """Return the role of each of `elements`."""
        elements = list(elements)
        return dict(zip(elements, read_roles(self.index, self.get_items(elements).positions), strict=True))

    def read_bodies(self, elements: Iterable[int]) -> dict[int, Body]:
        """Return the body of each of `elements` that has triangles."""
        elements = list(elements)
        if unread := sorted(set(elements) - self._bodies.keys()):
            self._bodies.update(zip(unread, read_bodies(self.model, self.get_items(unread).positions), strict=True))
        return {element: body for element in elements if (body := self._bodies[element])}

    def read_components(self, elements: Iterable[int]) -> dict[int, Component]:
        """Return the body and the own axes of each of `elements` that has triangles."""
        bodies = self.read_bodies(elements)
        if unread := sorted(bodies.keys() - self._components.keys()):
            types = self.get_items(unread).read_column("type").to_list()
            forms = dict(zip(unread, map(get_form, types), strict=True))
            segments = [element for element in unread if forms[element] == "segment"]
            stated = self.index.boxes.sizes.read_run_hints(self.get_items(segments).positions, self.index.properties)
            hints = dict(zip(segments, stated, strict=True))
            self._components |= {e: Component(bodies[e], forms[e], hints.get(e)) for e in unread}
        return {element: self._components[element] for element in bodies}
