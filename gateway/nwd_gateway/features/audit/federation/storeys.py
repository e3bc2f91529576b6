"""Compares each model's storeys with the reference model's."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from nwd_gateway.features.audit.federation.findings import Federation, Finding, Severity, summarize_names
from nwd_gateway.model.index.levels import LEVEL_SNAP_M, Storey

_UNIT_RATIOS = [
    factor for ratio in (1 / 0.3048, 10, 12, 25.4, 1 / 0.0254, 100, 304.8, 1000) for factor in (ratio, 1 / ratio)
]
_ELEVATION_TOLERANCE_M = 0.01


def describe_storey_scale_error(federation: Federation, model_index: int) -> str | None:
    """Return the evidence that the storeys of `model_index` are the reference model's in another unit, or None."""
    levels = federation.model.get_levels()
    elevations = np.array(
        [
            storey.elevation
            for storey in _list_occupied_storeys(federation, model_index)
            if abs(storey.elevation) > _ELEVATION_TOLERANCE_M
        ]
    )
    if len(elevations) < 2 or not levels.levels or levels.reference_model_index is None:
        return None
    reference_elevations = np.array([level.elevation for level in levels.levels if abs(level.elevation) > LEVEL_SNAP_M])
    for ratio in (1, *_UNIT_RATIOS):
        if (
            np.isclose(elevations[:, None] / ratio, reference_elevations, rtol=0, atol=5 * _ELEVATION_TOLERANCE_M)
            .any(axis=1)
            .all()
        ):
            reference = federation.get_model_name(levels.reference_model_index)
            return None if ratio == 1 else f"its storeys are {ratio:.4g} times as high as those of {reference}"
    return None


def check_storeys(federation: Federation, misplaced: Collection[int]) -> Iterator[Finding]:
    """Yield findings on storeys in `federation` that differ from the reference model's.

    Skip the model indexes in `misplaced`.
    """
    levels = federation.model.get_levels()
    if levels.reference_model_index is None or levels.reference_model_index in misplaced or not levels.levels:
        return
    reference = federation.get_model_name(levels.reference_model_index)
    elevations_by_name = {level.name.strip().casefold(): level.elevation for level in levels.levels}
    renamed: list[Storey] = []
    for model_index in range(len(federation.files)):
        if model_index == levels.reference_model_index or model_index in misplaced:
            continue
        conflicts: dict[Storey, str] = {}
        unmatched: dict[Storey, str] = {}
        for storey in _list_occupied_storeys(federation, model_index):
            expected = elevations_by_name.get(storey.name.strip().casefold())
            if expected is not None:
                if abs(expected - storey.elevation) > LEVEL_SNAP_M:
                    conflicts[storey] = f"{storey.name} at {storey.elevation:g} m, not {expected:g} m"
            elif min(abs(level.elevation - storey.elevation) for level in levels.levels) > LEVEL_SNAP_M:
                unmatched[storey] = f"{storey.name} at {storey.elevation:g} m"
            else:
                renamed.append(storey)
        # An extra roof or mezzanine is normal; a model with no storey in common uses another datum.
        lowest, highest = levels.levels[0].elevation, levels.levels[-1].elevation
        has_other_datum = len(unmatched) == len(_list_occupied_storeys(federation, model_index)) > 1 and (
            highest > lowest
        )
        cases: list[tuple[Severity, dict[Storey, str], str]] = [
            ("warning", conflicts, f"disagrees with {reference}"),
            ("warning" if has_other_datum else "note", unmatched, f"has storeys that {reference} lacks"),
        ]
        for severity, storeys, description in cases:
            if storeys:
                text = f"{federation.get_model_name(model_index)} {description}: {summarize_names(storeys.values())}."
                items = federation.index.tree.get_positions([storey.key for storey in storeys])
                yield Finding(
                    severity, "storeys", text, "Agree the levels and the height datum with its author.", items
                )
    if renamed:
        models = summarize_names(
            [
                federation.get_model_name(model_index)
                for model_index in dict.fromkeys(storey.model_index for storey in renamed)
            ]
        )
        text = f"Storeys are named otherwise than in {reference}, at the same heights, in {models}."
        items = federation.index.tree.get_positions([storey.key for storey in renamed])
        yield Finding("note", "storeys", text, "Group and filter by level, not by storey.", items)


def _list_occupied_storeys(federation: Federation, model_index: int) -> list[Storey]:
    """Return the model's non-empty storeys, excluding an exporter's placeholders."""
    levels, tree = federation.model.get_levels(), federation.index.tree
    storeys = [
        storey
        for storey in levels.storeys
        if storey.model_index == model_index and not math.isnan(storey.elevation) and levels.get_storey_level(storey)
    ]
    positions = tree.get_positions([storey.key for storey in storeys])
    return [
        storey
        for storey, position in zip(storeys, positions.tolist(), strict=True)
        if tree.ends[position] > position + 1
    ]
