"""The encoders of GLB, OBJ and STL. Each format is one file, in meters, with `origin` as its zero."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.core.jobs import report_progress
from nwd_gateway.model.index.triangles import Floats, Mesh

Rgba = tuple[int, ...]


class NamedMesh(NamedTuple):
    name: str
    mesh: Mesh


class _IndexedMesh(NamedTuple):
    name: str
    vertices: Floats
    faces: NDArray[np.intp]
    color: Rgba


def encode_glb(meshes: Sequence[NamedMesh], origin: Floats) -> bytes:
    """Return `meshes`, relative to `origin`, as binary glTF with the Y axis up."""
    import trimesh

    @cache
    def create_material(color: Rgba) -> Any:
        # glTF's colors are linear.
        linear = trimesh.visual.color.srgb_to_linear(np.array(color[:3]) / 255)
        return trimesh.visual.material.PBRMaterial(
            baseColorFactor=[*linear, color[3] / 255],
            metallicFactor=0.0,
            alphaMode="OPAQUE" if color[3] == 255 else "BLEND",
            doubleSided=True,
        )

    shapes = {}
    for mesh in _split_by_color(meshes, origin):
        y_up = mesh.vertices[:, [0, 2, 1]] * (1, 1, -1)
        visual = trimesh.visual.TextureVisuals(material=create_material(mesh.color))
        shapes[mesh.name] = trimesh.Trimesh(y_up, mesh.faces, visual=visual, process=False)
    return bytes(trimesh.exchange.gltf.export_glb(_build_scene(shapes), include_normals=False))


def encode_obj(meshes: Sequence[NamedMesh], origin: Floats) -> bytes:
    """Return `meshes`, relative to `origin`, as OBJ. Colors are per vertex: materials would need a second file."""
    import trimesh

    shapes = {
        mesh.name: trimesh.Trimesh(
            mesh.vertices, mesh.faces, vertex_colors=mesh.color, metadata={"name": mesh.name}, process=False
        )
        for mesh in _split_by_color(meshes, origin)
    }
    text: str = trimesh.exchange.obj.export_obj(_build_scene(shapes), include_normals=False, digits=6, header=None)
    return text.encode()


def encode_stl(meshes: Sequence[NamedMesh], origin: Floats) -> bytes:
    """Return `meshes`, relative to `origin`, as one binary STL mesh."""
    import trimesh

    vertices = np.concatenate([named_mesh.mesh.corners for named_mesh in meshes]).reshape(-1, 3) - origin
    merged = trimesh.Trimesh(vertices, np.arange(len(vertices)).reshape(-1, 3), process=False)
    return bytes(trimesh.exchange.stl.export_stl(merged))


MESH_ENCODERS: dict[str, Callable[[Sequence[NamedMesh], Floats], bytes]] = {
    ".glb": encode_glb,
    ".obj": encode_obj,
    ".stl": encode_stl,
}


def _build_scene(shapes: dict[str, Any]) -> Any:
    """Return a scene of `shapes`. It is filled directly, since `add_geometry` lists every earlier node on each call."""
    import trimesh

    scene = trimesh.Scene()
    scene.geometry.update(shapes)
    for name in shapes:
        scene.graph.update(name, geometry=name)
    return scene


def _split_by_color(meshes: Sequence[NamedMesh], origin: Floats) -> Iterator[_IndexedMesh]:
    """Yield the welded triangles of each color of each of `meshes`, under a unique single-line name."""
    from trimesh.util import unique_name

    used_names: set[str] = set()
    name_counts: dict[str, int] = {}
    for index, (name, (corners, colors)) in enumerate(meshes):
        report_progress("Writing geometry", index, len(meshes))
        packed = colors.view(np.uint32)[:, 0]
        for first_row in np.unique(packed, return_index=True)[1]:
            points = (corners[packed == packed[first_row]] - origin).reshape(-1, 3)
            _, vertex_rows, faces = np.unique(points.view("V24")[:, 0], return_index=True, return_inverse=True)
            used_names.add(shape_name := unique_name(" ".join(name.split()), used_names, name_counts))
            yield _IndexedMesh(shape_name, points[vertex_rows], faces.reshape(-1, 3), tuple(colors[first_row].tolist()))
