"""The location of a clash: its level, and the nearest grid intersection or else the room."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.features.clash.results.records import NO_POINT
from nwd_gateway.model.index.column import mask_to_positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.clash import ClashResult, LocateOnGrid

Points = NDArray[np.float64]

_LEVEL_TOLERANCE_M = 0.05
_GRID_CELL_M = 0.25
"""Navisworks finds a grid intersection slowly, so points this close in plan share one lookup."""
_GRID_BATCH_SIZE = 5000
_ROOM_CLASSES = ("ifcspace", "rooms", "spaces")


class Locations(NamedTuple):
    """Columns with a name for each result; empty where there is none."""

    levels: list[str]
    grids: list[str]
    rooms: list[str]


class Locator:
    """A cache for one revision of the tree, the geometry and the properties."""

    def __init__(self) -> None:
        self._grid_names: dict[bytes, str] = {}
        self._room_names: dict[bytes, str] = {}
        self._has_grids = True

    def locate_results(self, model: Model, results: Sequence[ClashResult]) -> Locations:
        """Return the locations of `results` in `model`. A location that a report states is kept."""
        levels, grids = [result.level for result in results], [result.grid for result in results]
        rooms = [""] * len(results)
        rows = [row for row, result in enumerate(results) if _needs_lookup(result)]
        if rows and model.document.models:
            points = np.fromiter(chain.from_iterable(results[row].point for row in rows), np.float64).reshape(-1, 3)
            level_names = [*(level.name for level in model.get_levels().levels), ""]
            level_indexes = model.get_levels().find_level_indexes(points[:, 2], _LEVEL_TOLERANCE_M).tolist()
            grid_names = self._find_grids(model, points, level_indexes)
            column, names = (rooms, self._find_rooms(model, points)) if grid_names is None else (grids, grid_names)
            for row, level_index, name in zip(rows, level_indexes, names, strict=True):
                levels[row], column[row] = level_names[level_index], name
        return Locations(levels, grids, rooms)

    def _find_grids(self, model: Model, points: Points, level_indexes: list[int]) -> list[str] | None:
        plan_cells = np.floor(points[:, :2] / _GRID_CELL_M) + 0.5
        # A cell is one short string of bytes: a tuple of floats is four objects, scattered in memory.
        cells: list[bytes] = np.column_stack([plan_cells, level_indexes]).view("V24").ravel().tolist()
        cached = list(map(self._grid_names.get, cells))
        rows_by_cell = {cells[row]: row for row, name in enumerate(cached) if name is None}
        pending = list(rows_by_cell)
        offset = 0
        while self._has_grids and offset < len(pending):
            report_progress("Finding the nearest grids", offset, len(pending))
            batch = pending[offset : offset + _GRID_BATCH_SIZE]
            rows = [rows_by_cell[cell] for cell in batch]
            centers = np.column_stack([plan_cells[rows] * _GRID_CELL_M, points[rows, 2]]).tolist()
            names = model.call(LocateOnGrid(points=centers))
            self._has_grids = names is not None
            self._grid_names.update(zip(batch, map(sys.intern, names or ()), strict=False))
            offset += len(names or ())
        if not self._has_grids:
            return None
        return [self._grid_names[cell] if name is None else name for cell, name in zip(cells, cached, strict=True)]

    def _find_rooms(self, model: Model, points: Points) -> list[str]:
        classes = model.get_index().tree.classes
        is_space = classes.test_values(lambda name: to_text(name).lower().partition(":")[0] in _ROOM_CLASSES)
        if not len(spaces := mask_to_positions(is_space)):
            return [""] * len(points)
        from nwd_gateway.features.clash.results.rooms import find_rooms

        keys: list[bytes] = points.view("V24").ravel().tolist()
        if uncached := {key: row for row, key in enumerate(keys) if key not in self._room_names}:
            self._room_names |= zip(uncached, find_rooms(model, spaces, points[list(uncached.values())]), strict=True)
        return [self._room_names[key] for key in keys]


def _needs_lookup(result: ClashResult) -> bool:
    """Return whether `result` has a point, and no location from a report."""
    return not (result.level or result.grid) and (result.point != NO_POINT or bool(result.engine))
