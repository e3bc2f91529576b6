"""Outlines: revisions without properties, which are cheap enough to record at every clash run."""

import re
from dataclasses import replace

import numpy as np

from nwd_gateway.features.model_diff.element_matcher import get_box_sizes
from nwd_gateway.features.model_diff.meshes import read_shapes
from nwd_gateway.features.model_diff.revision import Revision, read_identities, select_rows
from nwd_gateway.model.index.column import Positions, mask_to_positions, to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.geometry.surface_moments import Shapes, create_empty_shapes

MAX_MEASURED_SHAPES = 5000
_TYPES_WITH_OPENINGS = re.compile(
    r"wall|slab|floor|roof|beam|framing|column|covering|ceiling|footing|foundation", re.IGNORECASE
)
"""An opening changes such an element without changing its box."""


def read_outlines(model: Model, measured: Items) -> tuple[list[Revision], Positions]:
    """Return an outline of each file that has one of the elements `measured`, and the positions of all their rows.

    Geometry is in world coordinates. The other elements of those files have an identity but no box.
    An assembly whose geometry all belongs to its parts has a box, but an empty shape.
    """
    index = measured.index
    elements = Items(index, index.elements.find_distinct_owners(index.tree.all_positions))
    model_indexes, files = index.get_model_indexes(elements.positions), model.list_models()
    is_measured = index.tree.to_mask(measured.positions)[elements.positions]
    is_included = np.isin(model_indexes, model_indexes[is_measured])
    elements, model_indexes, is_measured = (
        elements.take(is_included),
        model_indexes[is_included],
        is_measured[is_included],
    )
    identities, shapes = read_identities(elements), create_empty_shapes(elements.total)
    shapes[is_measured] = _read_outline_shapes(model, elements.take(is_measured))
    boxes = shapes["box"].copy()
    geometry = mask_to_positions(index.tree.has_flag(NodeFlag.GEOMETRY, index.tree.all_positions))
    shapes["box"][~index.tree.to_mask(index.elements.find_distinct_owners(geometry))[elements.positions]] = np.nan
    combined = Revision(
        title=model.document.title,
        reader=model.connection.host.kind,
        whole_document=False,
        identities=identities,
        boxes=boxes,
        properties={},
        values=[None],
        get_shapes=shapes.__getitem__,
    )
    rows = {index: mask_to_positions(model_indexes == index) for index in np.unique(model_indexes).tolist()}
    outlines = [replace(select_rows(combined, file_rows), title=files[index].name) for index, file_rows in rows.items()]
    return outlines, elements.positions[np.concatenate([to_positions(()), *rows.values()])]


def _read_outline_shapes(model: Model, elements: Items) -> Shapes:
    """Return the box of each of `elements`, with surface moments for the largest of those that can have openings."""
    boxes = elements.index.boxes.read_boxes(elements.positions)
    types = elements.read_column("type")
    rows = mask_to_positions(types.test_values(lambda name: bool(_TYPES_WITH_OPENINGS.search(to_text(name)))))
    face_areas = np.sort(get_box_sizes(boxes[rows]))[:, 1:].prod(axis=1)
    rows = np.sort(rows[np.argsort(-face_areas, kind="stable")[:MAX_MEASURED_SHAPES]])
    shapes = create_empty_shapes(elements.total)
    shapes[rows] = read_shapes(model, elements.take(rows))
    shapes["box"] = boxes
    return shapes
