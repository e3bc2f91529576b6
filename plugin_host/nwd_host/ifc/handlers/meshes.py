"""Triangle meshes, and the axes of runs."""

from nwd_host.contract.keys import Key
from nwd_host.contract.meshes import MeshSlice, PrefetchMeshes, ReadMeshes, ReadRunAxes, ReadUnmeshed, RunAxis
from nwd_host.ifc.document import Item
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


@handler
def read_meshes(host: IfcHost, request: ReadMeshes) -> MeshSlice:
    """Return the next slice of the meshes of `request.keys`, from `request.resume`."""
    from nwd_host.ifc.geometry.slices import read_mesh_slice

    return read_mesh_slice(host.document, [host.document.get_item(key) for key in request.keys], request.resume)


@handler
def read_run_axes(host: IfcHost, request: ReadRunAxes) -> list[RunAxis | None]:
    """Return the run axis of each item in `request.keys`, or None where it has none."""
    from nwd_host.ifc.geometry.run_axes import find_run_axes

    return find_run_axes([host.document.get_item(key) for key in request.keys])


@handler
def read_unmeshed(host: IfcHost, request: ReadUnmeshed) -> dict[Key, str]:
    """Return why meshing failed, for each such item in the subtrees of `request.keys`."""
    from nwd_host.ifc.geometry.meshes import get_meshes

    return {
        host.document.get_key(Item(model, position)): reason
        for model, root in map(host.document.get_item, request.keys)
        for position, reason in get_meshes(model, model.tree.get_subtree(root)).missing.items()
    }


@handler
def prefetch_meshes(host: IfcHost, request: PrefetchMeshes) -> None:
    """Start meshing every model into the disk cache, in the background."""
    from nwd_host.ifc.geometry import meshes

    for model in host.document.models:
        meshes.prefetch_meshes(model)
