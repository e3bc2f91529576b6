"""The export of geometry or of the current view to a file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nwd_gateway.core.results import Result
from nwd_gateway.features.export import mesh_files
from nwd_gateway.features.views import images
from nwd_gateway.features.views.viewpoints import resolve_current_camera
from nwd_gateway.features.visibility.hidden_items import HiddenFlags
from nwd_gateway.model.geometry.meshes import (
    MissingMeshes,
    describe_missing_meshes,
    find_geometry_nodes,
    read_meshes,
)
from nwd_gateway.model.index.column import mask_to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import Mesh, concatenate_meshes
from nwd_gateway.model.index.values import to_text
from nwd_gateway.model.items.references import resolve_references
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.contract.meshes import ExportFbx
from nwd_host.contract.views import ReadView, Scene

MODEL_EXPORT_EXTENSIONS = (*mesh_files.MESH_ENCODERS, ".fbx", ".png")

_MAX_TRIANGLE_COUNT = 10_000_000
_MAX_ORIGIN_DISTANCE_M = 1000
"""Beyond this, single precision cannot resolve 0.1 mm."""


class ModelExport(Result):
    path: str
    bytes: int


class ImageExport(ModelExport):
    width: int
    height: int
    source: str


class FbxExport(ModelExport):
    note: str


class MeshExport(ModelExport):
    elements: int
    triangles: int
    unit: str
    origin: list[float] | None = None
    note: str | None = None
    without_mesh: MissingMeshes | None = None


def export_model_file(model: Model, path: Path, item_ids: Sequence[str], size: tuple[int, int]) -> ModelExport:
    """Write `item_ids`, or all visible items, to `path` in the format of its extension.

    A `.png` is the current view, with `size` as its width and height in pixels.
    """
    items = model.to_whole_tree(resolve_references(model, item_ids)) if item_ids else None
    match path.suffix.lower():
        case ".png":
            return _export_image(model, path, items, size)
        case ".fbx":
            return _export_fbx(model, path, items)
        case _:
            return _export_meshes(model, path, _select_geometry_nodes(model, items))


def _select_geometry_nodes(model: Model, items: Items | None) -> Items:
    index = model.get_index()
    nodes = find_geometry_nodes(Items(index, index.tree.roots) if items is None else items)
    if items is None:
        nodes = nodes[~HiddenFlags(model).compute_invisible_mask()[nodes]]
    if not len(nodes):
        raise _create_no_geometry_error()
    return Items(index, nodes)


def _create_no_geometry_error() -> NwdError:
    message = "There is no geometry to write in item_ids, or in the visible items if item_ids is omitted."
    return NwdError("INVALID_ARGUMENT", message, "Name solid items, or unhide some.")


def _export_image(model: Model, path: Path, items: Items | None, size: tuple[int, int]) -> ImageExport:
    if items is not None:
        hint = "Frame the items with nwd_set_view first, or use nwd_capture_image."
        message = f"A .png shows the current view, and takes no item_ids. Received {items.total} items."
        raise NwdError("INVALID_ARGUMENT", message, hint)
    camera = resolve_current_camera(model, model.call(ReadView()), size[0] / size[1])
    image = images.render_scene(model, Scene(camera=camera), *size)
    with write_output_atomically(path) as temporary_path:
        temporary_path.write_bytes(image.png)
    width, height = images.get_png_size(image.png)
    return ImageExport(path=str(path), bytes=path.stat().st_size, width=width, height=height, source=image.source)


def _export_fbx(model: Model, path: Path, items: Items | None) -> FbxExport:
    if not model.has_primitive(ExportFbx):
        raise NwdError("UNSUPPORTED", "The IFC host cannot write FBX.", "Write .glb, which most programs read too.")
    hidden = None
    if items is not None:
        hidden_state = HiddenFlags(model, [])
        hidden = hidden_state.tree.get_keys(
            mask_to_positions(hidden_state.plan_isolate(_select_geometry_nodes(model, items).positions))
        )
    with write_output_atomically(path) as temporary_path:
        # The exporter might prompt before replacing the empty temporary file.
        temporary_path.unlink()
        model.call(ExportFbx(path=str(temporary_path), hidden=hidden))
    note = "Units and axes are those last set in Navisworks' FBX options."
    return FbxExport(path=str(path), bytes=path.stat().st_size, note=note)


def _export_meshes(model: Model, path: Path, nodes: Items) -> MeshExport:
    by_element: defaultdict[int, list[Mesh]] = defaultdict(list)
    empty_nodes, triangle_count = [], 0
    owners = nodes.index.elements.get_owners_or_self(nodes.positions).tolist()
    for node, owner, mesh in zip(nodes.positions.tolist(), owners, read_meshes(model, nodes), strict=True):
        triangle_count += len(mesh.corners)
        if triangle_count > _MAX_TRIANGLE_COUNT:
            message = f"These items have more than {_MAX_TRIANGLE_COUNT:,} triangles. Nothing was written."
            raise NwdError("INVALID_ARGUMENT", message, "Export a level or a model at a time.")
        if len(mesh.corners):
            by_element[owner].append(mesh)
        else:
            empty_nodes.append(node)
    if not by_element:
        raise _create_no_geometry_error()

    elements = nodes.with_positions(np.array(list(by_element), np.int32))
    names, guids = (
        column.to_list() for column in nodes.index.read_columns(("name", "guid"), elements.positions, must_exist=False)
    )
    named_meshes = [
        mesh_files.NamedMesh(f"{to_text(name or '')} [{to_text(guid or item_id)}]".strip(), concatenate_meshes(meshes))
        for name, guid, item_id, meshes in zip(names, guids, elements.get_ids(), by_element.values(), strict=True)
    ]
    center = np.median([named_mesh.mesh.corners[0, 0] for named_mesh in named_meshes], axis=0)
    origin = np.where(abs(center) > _MAX_ORIGIN_DISTANCE_M, center.round(-2), 0)
    with write_output_atomically(path) as temporary_path:
        temporary_path.write_bytes(mesh_files.MESH_ENCODERS[path.suffix.lower()](named_meshes, origin))
    return MeshExport(
        path=str(path),
        bytes=path.stat().st_size,
        elements=len(named_meshes),
        triangles=triangle_count,
        unit="m",
        origin=origin.tolist() if origin.any() else None,
        note="The file's zero is at this world point, to keep its precision." if origin.any() else None,
        without_mesh=describe_missing_meshes(model, np.array(empty_nodes, np.int32)),
    )
