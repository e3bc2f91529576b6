"""A model's meshes as bodies, cached so that later runs reuse the solids of earlier ones."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

from nwd_host.geometry.body import Body
from nwd_host.ifc.geometry.mesh import Mesh
from nwd_host.ifc.model import IfcModel


class _Instance(NamedTuple):
    mesh: Mesh
    body: Body


@dataclass
class _BodyCache:
    instances: dict[int, _Instance] = field(default_factory=dict)
    """By position in the model's tree."""
    prototypes: WeakValueDictionary[bytes, Body] = field(default_factory=WeakValueDictionary)
    """By the digest of the shape."""


def compute_shape_digests(meshes: Iterable[Mesh]) -> list[bytes]:
    """Return a digest of the vertices and faces of each of `meshes`, in its shape's own coordinates."""
    shapes = [mesh.shape for mesh in meshes]
    digests = {
        identity: hashlib.sha256(shape.vertices.tobytes() + shape.faces.tobytes()).digest()
        for identity, shape in {id(shape): shape for shape in shapes}.items()
    }
    return [digests[id(shape)] for shape in shapes]


def get_bodies(model: IfcModel, meshes: Mapping[int, Mesh]) -> dict[int, Body]:
    """Return a body for each of `meshes`, which are keyed by position in the tree of `model`."""
    cached = model.caches.get(_BodyCache)
    # Exporters repeat a shape under several names, so shapes are compared by content.
    digests = dict(zip(meshes, compute_shape_digests(meshes.values()), strict=True))
    use_counts = Counter(digests.values())
    for position, mesh in meshes.items():
        if position in cached.instances and cached.instances[position].mesh is mesh:
            continue
        vertices, faces = mesh.shape.vertices, mesh.shape.faces
        if use_counts[digests[position]] == 1:
            body = Body(vertices, faces, mesh.matrix, mesh.box)
        else:
            prototype = cached.prototypes.get(digests[position]) or Body(vertices, faces)
            cached.prototypes[digests[position]] = prototype
            body = prototype.create_instance(mesh.matrix, mesh.box)
        cached.instances[position] = _Instance(mesh, body)
    return {position: cached.instances[position].body for position in meshes}
