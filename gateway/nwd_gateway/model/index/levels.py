"""Storeys as each trade authored them, and the one set of levels that they all map to."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.model.index import revit
from nwd_gateway.model.index.boxes import BoxStore
from nwd_gateway.model.index.column import Column, Positions, coalesce_columns, to_positions
from nwd_gateway.model.index.files import DocumentFiles, FileRoot, find_model_index
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.properties import PropertyStore
from nwd_gateway.model.index.tree import Tree, build_tree, read_ancestor_slices
from nwd_gateway.model.index.upper_tree import UpperTree
from nwd_gateway.model.index.values import to_number_in_unit
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import NodeFlag, PropertyName, Value
from nwd_host.contract.document import ModelInfo
from nwd_host.contract.keys import Key, encode_key_step

LEVEL_SNAP_M = 0.5
"""A storey or an element this close to a level is on it: structure sits a little below the finished floor."""

_PLACEHOLDER = re.compile(r"<.*>|undefined|unknown|default|no level|none|", re.IGNORECASE)
_WORLD_ELEVATION = PropertyName("IFC", "WorldElevation")
_STATED_ELEVATIONS = (PropertyName("IFC", "Elevation"), PropertyName(None, "Elevation"))
_DATUM_SHIFT_M = 5.0


class Storey(NamedTuple):
    key: Key
    model_index: int
    """The index in `Model.list_models()`."""
    name: str
    elevation: float
    """In meters. NaN if the model neither states it nor has geometry there."""


class Level(NamedTuple):
    name: str
    elevation: float


class Levels:
    """The storeys and levels of a document, read from its spatial structure alone, without a walk of the model."""

    def __init__(
        self,
        reader: HostReader,
        get_upper_tree: Callable[[], UpperTree],
        get_files: Callable[[], DocumentFiles],
        reference_name: str | None,
    ) -> None:
        models = get_files().models
        self.storeys = _read_storeys(reader, get_upper_tree(), models)
        valid_storeys = [
            storey
            for storey in self.storeys
            if not _PLACEHOLDER.fullmatch(storey.name.strip()) and not math.isnan(storey.elevation)
        ]
        self.reference_model_index = _select_reference_model(models, reference_name, valid_storeys or self.storeys)
        """The index of the model whose storeys are the levels."""
        reference_storeys = [storey for storey in valid_storeys if storey.model_index == self.reference_model_index]
        self.levels = sorted(
            {Level(storey.name, storey.elevation) for storey in reference_storeys},
            key=lambda level: (level.elevation, level.name),
        )
        counts_by_model = Counter(storey.model_index for storey in valid_storeys)
        self._reliable_storey_keys = {
            storey.key
            for storey in valid_storeys
            # One storey at zero is what an exporter writes when the trade has set none up.
            if counts_by_model[storey.model_index] > 1 or abs(storey.elevation) > LEVEL_SNAP_M or len(self.levels) == 1
        }

    def get_storey_level(self, storey: Storey) -> str | None:
        """Return the name of the level of `storey`; None if each element's elevation must decide."""
        if not self.levels or (
            storey.model_index == self.reference_model_index and Level(storey.name, storey.elevation) in self.levels
        ):
            return storey.name
        return self.find_level_name(storey.elevation) if storey.key in self._reliable_storey_keys else None

    def find_level_name(self, elevation: float, snap_m: float = LEVEL_SNAP_M) -> str | None:
        """Return the name of the level at `elevation` in meters, by the rule of `find_level_indexes` with `snap_m`."""
        index = int(self.find_level_indexes(np.array([elevation]), snap_m)[0])
        return self.levels[index].name if index >= 0 else None

    def find_level_indexes(self, elevations: NDArray[np.float64], snap_m: float = LEVEL_SNAP_M) -> Positions:
        """Return for each of `elevations` in meters an index in `levels`, or -1 for NaN.

        It is the nearest level within `snap_m`, else the one below, else the lowest.
        """
        if not self.levels:
            return np.full(len(elevations), -1, np.int32)
        level_elevations = np.array([level.elevation for level in self.levels])
        below = (np.searchsorted(level_elevations, elevations, "right") - 1).clip(0)
        above = (below + 1).clip(max=len(level_elevations) - 1)
        to_above = level_elevations[above] - elevations
        indexes = np.where((to_above <= snap_m) & (to_above < elevations - level_elevations[below]), above, below)
        return np.where(np.isnan(elevations), -1, indexes).astype(np.int32)


def find_models_by_name(models: Sequence[ModelInfo | FileRoot], name: str) -> list[int]:
    """Return the indexes of the `models` with the file name `name`, ignoring letter case, directory and extension."""
    return find_file_names([model.name for model in models], name)


def find_file_names(file_names: Sequence[str], name: str) -> list[int]:
    """Return the indexes of the `file_names` that `name` denotes in `find_models_by_name`."""
    requested = re.split(r"[\\/]", name.strip().strip('"'))[-1].casefold()
    names = [file_name.casefold() for file_name in file_names]
    exact = [index for index, model_name in enumerate(names) if model_name == requested]
    return exact or [index for index, model_name in enumerate(names) if model_name.rpartition(".")[0] == requested]


def _select_reference_model(models: list[FileRoot], name: str | None, storeys: list[Storey]) -> int | None:
    # The setting outlives a document, so a file of that name need not be in this one.
    if name and (indexes := find_models_by_name(models, name)):
        if not any(storey.model_index == indexes[0] for storey in storeys):
            hint = "Set reference_model to another file with nwd_set_option."
            raise NwdError("INVALID_ARGUMENT", f"reference_model={name!r} has no storeys.", hint)
        return indexes[0]
    counts = Counter(storey.model_index for storey in storeys)
    return max(counts, key=counts.__getitem__, default=None)


def _read_storeys(reader: HostReader, upper: UpperTree, models: list[FileRoot]) -> list[Storey]:
    tree, keys = upper.tree, upper.storey_keys
    names = [str(name) for name in tree.names.take(tree.get_positions(keys)).to_list()]
    model_indexes = [find_model_index(models, key) for key in keys]
    elevations = _read_elevations(reader, tree, keys, to_positions(model_indexes))
    return list(map(Storey, keys, model_indexes, names, elevations, strict=True))


def _read_revit_elevations(reader: HostReader, tree: Tree, layers: Positions) -> Column:
    """Read each layer's elevation from the tab in which its first element refers to the level of that name."""
    first_keys = dict(enumerate(tree.get_keys(layers)))
    pending = np.flatnonzero(
        tree.has_flag(NodeFlag.REVIT, layers) & tree.has_flag(NodeFlag.HAS_CHILDREN, layers)
    ).tolist()
    rows, nodes = pending, tree
    while pending:
        first_keys |= {row: first_keys[row] + encode_key_step(0) for row in pending}
        nodes = build_tree(read_ancestor_slices(reader, first_keys.values()))
        positions = nodes.get_positions([first_keys[row] for row in pending])
        descends = nodes.has_flag(NodeFlag.COLLECTION, positions) & nodes.has_flag(NodeFlag.HAS_CHILDREN, positions)
        pending = list(compress(pending, descends))
    elevations: list[Value | None] = [None] * len(layers)
    layer_names = tree.names.take(layers).to_list()
    names = [PropertyName(revit.REFERENCE_TAB, name) for name in (revit.NAME, revit.ELEVATION)]
    elements = PropertyStore(reader, nodes).scan_items(nodes.get_positions([first_keys[row] for row in rows]), names)
    for row, properties in zip(rows, elements, strict=True):
        values = {(spelling.category, spelling.internal_name): value for spelling, value in properties.items()}
        for (tab, internal_name), value in values.items():
            if internal_name == revit.ELEVATION and values.get((tab, revit.NAME)) == layer_names[row]:
                elevations[row] = value
    return Column.from_values(elevations)


def _read_elevations(reader: HostReader, tree: Tree, keys: list[Key], model_indexes: Positions) -> list[float]:
    positions = tree.get_positions(keys)
    world, *stated = PropertyStore(reader, tree).read_columns((_WORLD_ELEVATION, *_STATED_ELEVATIONS), positions)
    elevations = coalesce_columns([world, *stated, _read_revit_elevations(reader, tree, positions)]).to_numbers(
        partial(to_number_in_unit, unit="m")
    )
    if not world.present.all():
        bottoms = BoxStore(reader, tree).read_boxes(positions)[:, 2]
        for model_index in set(model_indexes.tolist()):
            # A stated elevation counts from the project's datum, which a georeferenced model has moved.
            gaps = (bottoms - elevations)[(model_indexes == model_index) & ~np.isnan(bottoms - elevations)]
            if len(gaps) and abs(shift := np.median(gaps)) > _DATUM_SHIFT_M:
                elevations[model_indexes == model_index] += shift
        elevations = np.where(np.isnan(elevations), bottoms, elevations)
    rounded: list[float] = elevations.round(4).tolist()
    return rounded
