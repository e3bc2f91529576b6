"""The size columns, measured from each element's triangles on first use."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from nwd_gateway.core.jobs import FairLock, raise_if_cancelled
from nwd_gateway.model.index.column import Column, Positions, coalesce_columns, sort_unique
from nwd_gateway.model.index.element_forms import get_form
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.tree import Tree
from nwd_gateway.model.index.triangles import Floats, fetch_meshes
from nwd_gateway.model.index.values import to_number_in_unit
from nwd_host.contract.bulk_reads import NodeFlag, PropertyName, TypedValue
from nwd_host.contract.meshes import ReadRunAxes, RunAxis

if TYPE_CHECKING:
    from nwd_gateway.model.index.elements import ElementStore
    from nwd_gateway.model.index.properties import PropertyStore
    from nwd_host.geometry.sizes import RunHint

_DIMENSIONS = ("length", "width", "height", "diameter")
_AMOUNTS = ("area", "volume")
SIZE_COLUMNS = (*_DIMENSIONS, *_AMOUNTS)
_UNITS_AND_DECIMALS = {"area": ("m2", 6), "volume": ("m3", 9)}
_STATED_LENGTHS = (PropertyName(None, "lcldrevit_parameter_Length"), PropertyName(None, "Length"))


class SizeStore:
    """The sizes of one revision of the geometry. Amounts are measured separately, since volumes cost more."""

    def __init__(self, reader: HostReader, tree: Tree) -> None:
        self._reader = reader
        self._tree = tree
        self._sizes: dict[tuple[str, ...], dict[int, tuple[float, ...]]] = {_DIMENSIONS: {}, _AMOUNTS: {}}
        self._lock = FairLock()

    def read_column(self, name: str, positions: Positions, elements: ElementStore, properties: PropertyStore) -> Column:
        """Return the column `name` of `SIZE_COLUMNS` for `positions`. Only elements, spaces and sites have sizes."""
        names = _DIMENSIONS if name in _DIMENSIONS else _AMOUNTS
        sizes = self._sizes[names]
        owners = sort_unique(positions[elements.get_owners(positions) == positions])
        with self._lock.hold():
            unmeasured = owners[[owner not in sizes for owner in owners.tolist()]] if len(owners) else owners
            if names is _DIMENSIONS:
                results = self._measure_dimensions(unmeasured, elements, properties)
            else:
                results = self._measure_amounts(unmeasured, elements)
            sizes.update(zip(unmeasured.tolist(), results, strict=True))
        unit, decimals = _UNITS_AND_DECIMALS.get(name, ("m", 4))
        index = names.index(name)
        numbers = (sizes[position][index] if position in sizes else math.nan for position in positions.tolist())
        return Column.from_values(
            [None if math.isnan(number) else TypedValue(unit, round(number, decimals)) for number in numbers]
        )

    def _measure_dimensions(
        self, owners: Positions, elements: ElementStore, properties: PropertyStore
    ) -> Iterator[tuple[float, ...]]:
        # The geometry package is not loaded at start-up.
        from nwd_host.geometry.sizes import measure_dimensions

        forms = list(map(cache(get_form), elements.read_types(owners).to_list()))
        segments = owners[np.array([form == "segment" for form in forms], np.bool_)]
        hints = dict(zip(segments.tolist(), self.read_run_hints(segments, properties), strict=True))
        for owner, form, corners in zip(owners.tolist(), forms, self._read_corners(owners, elements), strict=True):
            yield measure_dimensions(corners, form, hints.get(owner))

    def _measure_amounts(self, owners: Positions, elements: ElementStore) -> Iterator[tuple[float, ...]]:
        from nwd_host.geometry.sizes import measure_all_amounts

        return measure_all_amounts(self._read_corners(owners, elements))

    def read_run_hints(self, segments: Positions, properties: PropertyStore) -> list[RunHint]:
        """Return what the source file states on the axis and the length of each of `segments`."""
        from nwd_host.geometry.sizes import RunHint

        if not len(segments):
            return []
        axes: list[RunAxis | None] = [None] * len(segments)
        if self._reader.has_primitive(ReadRunAxes):
            axes = self._reader.call(ReadRunAxes(keys=self._tree.get_keys(segments)))
        lengths = coalesce_columns(properties.read_columns(_STATED_LENGTHS, segments)).to_numbers(
            partial(to_number_in_unit, unit="m")
        )
        return list(map(RunHint, axes, lengths.tolist(), strict=True))

    def _read_corners(self, owners: Positions, elements: ElementStore) -> Iterator[Floats]:
        """Yield the triangles of each of `owners` with its parts, but of a space or a site without its contents."""
        groups = []
        for owner in owners.tolist():
            nodes = np.arange(owner, self._tree.ends[owner], dtype=np.int32)
            nodes = nodes[self._tree.has_flag(NodeFlag.GEOMETRY, nodes)]
            groups.append(nodes[elements.get_owners(nodes) == owner] if elements.is_space_or_site[owner] else nodes)
        meshes = fetch_meshes(self._reader.call, self._tree.get_keys(np.concatenate([owners[:0], *groups])))
        for nodes in groups:
            raise_if_cancelled()
            yield np.concatenate([np.empty((0, 3, 3)), *(mesh.corners for mesh in islice(meshes, len(nodes)))])
