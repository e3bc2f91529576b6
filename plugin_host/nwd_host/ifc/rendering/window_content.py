"""The triangles and item states that the browser window draws, by the same rules as an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nwd_host.contract.window import SelectedItem, WindowMeshes
from nwd_host.geometry.mesh_packets import encode_mesh_packet
from nwd_host.ifc import appearance_overrides
from nwd_host.ifc.document import IfcDocument, Item
from nwd_host.ifc.rendering.flat_model import get_flat_model
from nwd_host.ifc.rendering.scene import build_model_views

_FACES_PER_PACKET = 500_000


class ItemStates(NamedTuple):
    """The fields of `WindowState` of the same names."""

    flags: bytes
    overrides: bytes
    unmeshed_count: int


def encode_meshes(document: IfcDocument, start: int) -> WindowMeshes:
    """Return the triangles of `document` from the face index `start`. A packet holds those of one model."""
    packet, face_count, first_face, first_item = b"", 0, 0, 0
    for view in build_model_views(document, (), ()):
        flat_model = get_flat_model(view.model, view.masks.solids | view.masks.volumes)
        if 0 <= (offset := start - first_face) < len(flat_model.faces):
            rows = slice(offset, offset + _FACES_PER_PACKET)
            faces = flat_model.faces[rows]
            low, high, face_count = faces.min(), faces.max(), len(faces)
            items = flat_model.owners[rows] + first_item
            packet = encode_mesh_packet(
                flat_model.vertices[low : high + 1], faces - low, items, flat_model.colors[rows]
            )
        first_face += len(flat_model.faces)
        first_item += len(view.visible)
    return WindowMeshes(packet=packet, face_count=face_count, total_face_count=first_face)


def encode_item_states(document: IfcDocument, selected: Sequence[Item]) -> ItemStates:
    """Return the flags and overrides of every item of `document`, of which `selected` are selected."""
    flags, overrides, unmeshed_count = [], [], 0
    for view in build_model_views(document, None, appearance_overrides.get_highlights(document)):
        flat_model = get_flat_model(view.model, view.masks.solids | view.masks.volumes)
        positions = [item.position for item in selected if item.model is view.model]
        is_drawn = view.visible.copy()
        is_drawn[positions] = ~view.hidden[positions]  # a space is drawn while it is selected
        is_selected = view.mask_subtrees(positions)
        flags.append((is_drawn + 2 * is_selected + 4 * flat_model.is_closed).astype(np.uint8).tobytes())
        overrides.append(view.overrides.astype("<i2").tobytes())
        unmeshed_count += int(view.visible[list(flat_model.missing)].sum())
    return ItemStates(b"".join(flags), b"".join(overrides), unmeshed_count)


def describe_item(item: Item) -> SelectedItem:
    """Return the name, class, GlobalId and file name of `item`."""
    file_name = item.model.path.name
    if not item.position:
        return SelectedItem(name=file_name, type="File", guid="", model="")
    name, guid = str(item.entity.get_argument(2) or ""), item.model.tree.get_global_id(item.position)
    return SelectedItem(name=name[:300], type=item.entity.is_a(), guid=guid, model=file_name)
