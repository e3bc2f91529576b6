"""The legend of the colors on screen, for images. It is checked against the host, where anyone can change colors."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.features.visibility.hidden_items import HiddenFlags
from nwd_gateway.model.geometry.meshes import read_meshes
from nwd_gateway.model.index.column import Positions, mask_to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.visibility import RgbColor

_NO_OVERRIDE, _HIDDEN = -1, -2
_HISTORY_LENGTH = 8
_SAMPLE_COUNT = 4
_MIN_MATCH_FRACTION = 0.75


class LegendKey(NamedTuple):
    label: str
    color: RgbColor


class Legend(NamedTuple):
    title: str
    keys: Sequence[LegendKey]


class _RecordedLegend(NamedTuple):
    legend: Legend
    tree_revision: object
    states: NDArray[np.int32]
    """For each node: its color as 0xRRGGBB, `_HIDDEN` or `_NO_OVERRIDE`."""
    changed_nodes: Positions
    """A sample of the nodes whose state differs from that in the preceding legend, by which an undo is detected."""
    previous_states: dict[int, int]
    """The state of each of `changed_nodes` in the preceding legend."""


class _LegendHistory:
    def __init__(self) -> None:
        self.records: deque[_RecordedLegend] = deque(maxlen=_HISTORY_LENGTH)


def record_legend(
    model: Model, legend: Legend, layers: Sequence[tuple[Positions, RgbColor | None]], reset: Positions | None = None
) -> None:
    """Record that `legend` explains `layers`: subtrees with their color, or with None if hidden. The last one wins.

    The subtrees `reset` were shown, and lost their overrides, before the layers were applied.
    """
    tree, records = model.get_index().tree, _get_records(model)
    states = np.full(len(tree), _NO_OVERRIDE, np.int32)
    for roots, color in layers:
        states[tree.expand_subtrees(roots)] = _HIDDEN if color is None else int.from_bytes(color)
    states[~tree.has_flag(NodeFlag.GEOMETRY, tree.all_positions)] = _NO_OVERRIDE
    previous = records[-1].states if records else np.full_like(states, _NO_OVERRIDE)
    is_affected = states != _NO_OVERRIDE
    if reset is not None:
        is_affected[tree.expand_subtrees(reset)] = True
    changed = _sample_nodes(mask_to_positions(is_affected & (states != previous)))
    previous_states = dict(zip(changed.tolist(), previous[changed].tolist(), strict=True))
    record = _RecordedLegend(legend, model.document.revisions.tree, states, changed, previous_states)
    model.connection.caches.get(_LegendHistory).records.append(record)


def clear_legends(model: Model) -> None:
    """Discard the recorded legends of `model`."""
    model.connection.caches.get(_LegendHistory).records.clear()


def find_current_legend(model: Model) -> Legend | None:
    """Return the newest recorded legend that the colors and hidden items of `model` still match, if any."""
    if not (records := _get_records(model)):
        return None
    is_hidden = HiddenFlags(model).compute_invisible_mask()

    def test_node(record: _RecordedLegend, node: int, color: int) -> bool:
        state = record.states[node]
        if state == _NO_OVERRIDE:
            return not is_hidden[node] and color != record.previous_states[node]
        if state == _HIDDEN:
            return bool(is_hidden[node])
        return bool(color == state)

    def test_nodes(record: _RecordedLegend, nodes: Positions) -> list[bool]:
        meshes = read_meshes(model, Items(model.get_index(), nodes))
        return [
            test_node(record, node, int.from_bytes(mesh.colors[0, :3].tobytes()))
            for node, mesh in zip(nodes.tolist(), meshes, strict=True)
            if len(mesh.colors)
        ]

    for record in reversed(records):
        states = np.setdiff1d(record.states, _NO_OVERRIDE)
        samples = [_sample_nodes(mask_to_positions(record.states == state)) for state in states]
        for nodes in (record.changed_nodes, np.concatenate([record.changed_nodes[:0], *samples])):
            matches = test_nodes(record, nodes)
            if sum(matches) < _MIN_MATCH_FRACTION * len(matches):
                break
        else:
            return record.legend
    return None


def _get_records(model: Model) -> list[_RecordedLegend]:
    records = model.connection.caches.get(_LegendHistory).records
    return [record for record in records if record.tree_revision == model.document.revisions.tree]


def _sample_nodes(nodes: Positions) -> Positions:
    return nodes[np.linspace(0, len(nodes) - 1, min(len(nodes), _SAMPLE_COUNT)).astype(int)]
