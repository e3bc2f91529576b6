"""Matching the elements of two revisions: by identity, then by type and position."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from itertools import chain, pairwise, product

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.model_diff.pairing import KeyedRecords, group_shared_keys, pair_greedily, pair_unique_keys
from nwd_gateway.features.model_diff.revision import Revision
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Dictionary, Mask, Positions, to_positions
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.surface_moments import hash_rows

KeyFunction = Callable[[Revision, int], Hashable]
"""Returns the key of a row, or a falsy value if it has none."""

_WHOLE_MODEL_RATIO = 0.75
"""The share of its elements from which a shift, or a loss of identities, applies to a model as a whole."""
_MIN_WHOLE_MODEL_COUNT = 3
_MIN_SHARED_RATIO = 0.2
"""The share of its identities and names that a file of another name must have kept to be the next revision."""
_SEARCH_RADII_M = (0.05, 0.25, 1.0, 4.0)
_CANDIDATES_PER_CELL = 12
_MIN_OVERLAP = 0.5
_PADDING_M = 0.02
"""Added to each dimension of a box, so that flat elements overlap too."""


def get_box_centers(boxes: Boxes) -> Floats:
    """Return the center of each of `boxes`."""
    return (boxes[:, :3] + boxes[:, 3:]) / 2


def get_box_sizes(boxes: Boxes) -> Floats:
    """Return the length of each of `boxes` along x, y and z."""
    return boxes[:, 3:] - boxes[:, :3]


def get_identity(side: Revision, row: int) -> str:
    """Return the GUID of `row` in `side`, or else its source id."""
    return side.identities.guid[row] or side.identities.source_id[row]


def match_models(before: Revision, after: Revision, tolerance: float) -> dict[str, ElementMatching]:
    """Match the elements of `before` and `after` within `tolerance` meters, by the model names of `after`.

    Files of one name are matched with each other, and all remaining files as one model.
    """
    old, new = group_rows_by_model(before), group_rows_by_model(after)
    groups = {name: (old.pop(name), new.pop(name)) for name in list(new) if name in old}
    if old or new:
        groups[", ".join(new or old)] = list(chain(*old.values())), list(chain(*new.values()))
    return {
        name: ElementMatching(before, after, to_positions(old_rows), to_positions(new_rows), tolerance)
        for name, (old_rows, new_rows) in groups.items()
    }


def pair_models(before: list[Revision], after: list[Revision]) -> list[tuple[int, int]]:
    """Pair the indexes of the files `before` and `after` by title, and renamed ones by the content that they share."""
    pairs = pair_unique_keys(*([(model.title, index) for index, model in enumerate(side)] for side in (before, after)))
    old, new = (
        {index: _count_features(model) for index, model in enumerate(side) if all(pair[n] != index for pair in pairs)}
        for n, side in enumerate((before, after))
    )
    ratios = {(a, b): (old[a] & new[b]).total() / min(old[a].total(), new[b].total()) for a, b in product(old, new)}
    return pairs + pair_greedily(
        sorted((p for p in ratios if ratios[p] >= _MIN_SHARED_RATIO), key=lambda p: -ratios[p])
    )


def _count_features(model: Revision) -> Counter[str]:
    identities = model.identities
    return Counter(filter(None, (*identities.guid, *identities.name, *identities.type))) or Counter([""])


class ElementMatching:
    """The matching of one model's elements. `pairs` (2, n) has the matched rows, and `old` and `new` the others."""

    def __init__(self, before: Revision, after: Revision, old: Positions, new: Positions, tolerance: float) -> None:
        self._before, self._after, self._tolerance = before, after, tolerance
        self.old, self.new = old, new
        self.pairs: Positions = np.empty((2, 0), np.int32)
        self.shift: Floats = np.zeros(3)
        """The translation of the whole model, in meters."""

        old_counts = Counter(get_identity(before, row) for row in old.tolist())
        shared = (old_counts & Counter(get_identity(after, row) for row in new.tolist())) - Counter({"": len(old)})
        size = min(len(old), len(new))
        self.by_position = size >= _MIN_WHOLE_MODEL_COUNT and shared.total() < (1 - _WHOLE_MODEL_RATIO) * size
        """Identities are unreliable: the exporter created new ones, or there are none."""

        self._pair_unique(get_identity)
        self.shift = self._estimate_shift_by_vote() if self.by_position else self._estimate_shift_from_pairs()
        self._pair_coincident(lambda side, row: (get_identity(side, row), _get_type_and_name(side, row)))
        self._pair_coincident(_get_type_and_name)
        self._pair_nearby(tolerance, self._have_same_box)
        self._pair_in_order(get_identity)
        if self.by_position:
            for previous_radius, radius in pairwise((0, *_SEARCH_RADII_M)):
                # A small element cannot overlap anything that the previous search missed.
                self._pair_nearby(radius, self._are_overlapping, min_size=2 * previous_radius)
            self._pair_unique(lambda side, row: (_get_type_and_name(side, row), side.identities.source_id[row]))
            self._pair_unique(_get_type_and_name)
            for radius in _SEARCH_RADII_M:
                self._pair_nearby(radius, self._have_same_name_and_size)

    def _get_unmatched(self) -> list[tuple[Revision, Positions]]:
        return [(self._before, self.old), (self._after, self.new)]

    def _key_unmatched(self, get_key: KeyFunction) -> list[KeyedRecords[int]]:
        raise_if_cancelled()
        sides = ((partial(get_key, side), rows.tolist()) for side, rows in self._get_unmatched())
        return [zip(map(get_row_key, rows), rows, strict=True) for get_row_key, rows in sides]

    def _add_pairs(self, row_pairs: list[tuple[int, int]]) -> None:
        pairs = np.fromiter(chain.from_iterable(row_pairs), np.int32).reshape(-1, 2).T
        self.pairs = np.hstack([self.pairs, pairs])
        self.old, self.new = self.old[~np.isin(self.old, pairs[0])], self.new[~np.isin(self.new, pairs[1])]

    def _pair_unique(self, get_key: KeyFunction) -> None:
        self._add_pairs(pair_unique_keys(*self._key_unmatched(get_key)))

    def _pair_in_order(self, get_key: KeyFunction) -> None:
        groups = group_shared_keys(*self._key_unmatched(get_key))
        self._add_pairs([pair for old, new in groups for pair in zip(old, new, strict=False)])

    def _pair_coincident(self, get_key: KeyFunction) -> None:
        """Pair any number of elements with one key and one box in a single pass, and those without geometry."""
        old_cells = self._hash_by_row(self.old, self._before.boxes[self.old] + np.tile(self.shift, 2))
        new_cells = self._hash_by_row(self.new, self._after.boxes[self.new])
        self._pair_in_order(
            lambda side, row: (get_key(side, row), (new_cells if side is self._after else old_cells)[row])
        )

    def _hash_by_row(self, rows: Positions, lengths: Floats) -> dict[int, int]:
        return dict(zip(rows.tolist(), self._hash_cells(lengths), strict=True))

    def _hash_cells(self, lengths: Floats) -> list[int]:
        # Offset, so that round dimensions do not fall on the boundary between two cells.
        cells = np.floor(np.nan_to_num(lengths, nan=1e9) / self._tolerance + 0.37)
        hashes: list[int] = hash_rows(np.zeros(len(cells), np.int64), cells).tolist()
        return hashes

    def _pair_nearby(self, radius: float, accept: Callable[[Positions, Positions], Mask], min_size: float = 0) -> None:
        old, new = self._find_neighbors(radius, self.shift, min_size)
        old, new = old[is_accepted := accept(old, new)], new[is_accepted]
        order = np.argsort(np.abs(self._subtract_boxes(old, new, self.shift)).sum(axis=1), kind="stable")
        self._add_pairs(pair_greedily(zip(old[order].tolist(), new[order].tolist(), strict=True)))

    def _find_neighbors(self, radius: float, shift: Floats, min_size: float = 0) -> tuple[Positions, Positions]:
        """Return the pairs of one type whose centers share a cell in one of eight staggered grids.

        `box_tree` is slower here: it can neither separate types nor bound the candidates per element.
        """
        raise_if_cancelled()
        old, new = (
            rows[get_box_sizes(side.boxes[rows]).max(axis=1) >= min_size] for side, rows in self._get_unmatched()
        )
        types = Dictionary()
        old_types = types.encode([self._before.identities.type[row] for row in old.tolist()])
        new_types = types.encode([self._after.identities.type[row] for row in new.tolist()])
        old_centers = get_box_centers(self._before.boxes[old]) + shift
        new_centers = get_box_centers(self._after.boxes[new])
        batches = []
        for stagger in product((0, 0.5), repeat=3):
            new_cells = hash_rows(new_types, np.floor(new_centers / (2 * radius) + stagger))
            old_cells = hash_rows(old_types, np.floor(old_centers / (2 * radius) + stagger))
            order = np.argsort(new_cells)
            starts, ends = (np.searchsorted(new_cells[order], old_cells, side) for side in ("left", "right"))
            counts = np.minimum(ends - starts, _CANDIDATES_PER_CELL)
            offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            neighbors = new[order[np.repeat(starts, counts) + offsets]]
            batches.append(np.repeat(old, counts).astype(np.int64) << 32 | neighbors)
        pairs = np.sort(np.concatenate(batches))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]  # many times faster than np.unique's hashing
        return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)

    def _subtract_boxes(self, old: Positions, new: Positions, shift: Floats) -> Floats:
        return self._after.boxes[new] - self._before.boxes[old] - np.tile(shift, 2)

    def _have_same_box(self, old: Positions, new: Positions, shift: Floats | None = None) -> Mask:
        differences = self._subtract_boxes(old, new, self.shift if shift is None else shift)
        return np.asarray((np.abs(differences) <= self._tolerance).all(axis=1))

    def _are_overlapping(self, old: Positions, new: Positions) -> Mask:
        # Without these annotations mypy spends minutes on the overloads of the next line.
        old_boxes: Boxes = self._before.boxes[old] + np.tile(self.shift, 2)
        new_boxes: Boxes = self._after.boxes[new]
        common: Floats = np.minimum(old_boxes[:, 3:], new_boxes[:, 3:]) - np.maximum(old_boxes[:, :3], new_boxes[:, :3])
        intersection, old_volume, new_volume = (
            (sizes + _PADDING_M).clip(0).prod(axis=1)
            for sizes in (common, get_box_sizes(old_boxes), get_box_sizes(new_boxes))
        )
        return np.asarray(intersection >= _MIN_OVERLAP * (old_volume + new_volume - intersection))

    def _have_same_name_and_size(self, old: Positions, new: Positions) -> Mask:
        """Compare sorted dimensions, so that a quarter turn makes no difference."""
        growth = np.sort(get_box_sizes(self._after.boxes[new])) - np.sort(get_box_sizes(self._before.boxes[old]))
        is_same: Mask = np.asarray((np.abs(growth) <= self._tolerance).all(axis=1))
        pairs = zip(old[is_same].tolist(), new[is_same].tolist(), strict=True)
        is_same[is_same.copy()] = [self._before.identities.name[a] == self._after.identities.name[b] for a, b in pairs]
        return is_same

    def _estimate_shift_from_pairs(self) -> Floats:
        offsets = get_box_centers(self._after.boxes[self.pairs[1]]) - get_box_centers(self._before.boxes[self.pairs[0]])
        if len(offsets := offsets[~np.isnan(offsets[:, 0])]) >= _MIN_WHOLE_MODEL_COUNT:
            shift: Floats = np.median(offsets, axis=0)
            is_inlier = np.linalg.norm(offsets - shift, axis=1) <= self._tolerance
            if np.linalg.norm(shift) > self._tolerance and is_inlier.mean() >= _WHOLE_MODEL_RATIO:
                return shift
        return np.zeros(3)

    def _estimate_shift_by_vote(self) -> Floats:
        """Let each group of one type and size propose the shifts of its corners. The best must fit most elements."""
        sizes = [self._hash_by_row(rows, get_box_sizes(side.boxes[rows])) for side, rows in self._get_unmatched()]
        keyed_rows = self._key_unmatched(lambda side, row: (side.identities.type[row], sizes[side is self._after][row]))
        proposals = []
        for old_rows, new_rows in group_shared_keys(*keyed_rows):
            old, new = get_box_centers(self._before.boxes[old_rows]), get_box_centers(self._after.boxes[new_rows])
            if not np.isnan(old[0, 0]):
                proposals += [new.min(axis=0) - old.min(axis=0), new.max(axis=0) - old.max(axis=0)]
        cells = self._hash_cells(np.reshape(proposals, (-1, 3)))
        most_common = [proposals[cells.index(cell)] for cell, _ in Counter(cells).most_common(3)]
        candidates = [np.zeros(3), *(shift for shift in most_common if np.linalg.norm(shift) > self._tolerance)]
        if len(candidates) == 1:
            return candidates[0]
        inlier_counts = [self._count_inliers(shift) for shift in candidates]
        solid_count = min(int((~np.isnan(side.boxes[rows, 0])).sum()) for side, rows in self._get_unmatched())
        is_supported = max(inlier_counts) >= max(solid_count / 2, _MIN_WHOLE_MODEL_COUNT)
        return candidates[int(np.argmax(inlier_counts)) if is_supported else 0]

    def _count_inliers(self, shift: Floats) -> int:
        old, new = self._find_neighbors(self._tolerance, shift)
        return len(np.unique(old[self._have_same_box(old, new, shift)]))


def _get_type_and_name(side: Revision, row: int) -> Hashable:
    return side.identities.type[row], side.identities.name[row]


def group_rows_by_model(side: Revision) -> dict[str, list[int]]:
    """Return the rows of `side` by file name."""
    rows = defaultdict(list)
    for row, name in enumerate(side.identities.model):
        rows[name].append(row)
    return dict(rows)
