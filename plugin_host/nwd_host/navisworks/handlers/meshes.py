"""Triangle meshes, whose loop is in bundle/Com, and FBX export."""

from pathlib import Path

from Autodesk.Navisworks.Api import Application
from System import Array, String

from nwd_host.common.errors import NwdError
from nwd_host.contract.meshes import ExportFbx, ReadMeshes
from nwd_host.navisworks import appearance_overrides, temporary_scene
from nwd_host.navisworks.adapter import NavisworksAdapter, translate_unknown_key
from nwd_host.navisworks.replies import copy_reply
from nwd_host.server.adapter import RawJson, handler
from nwd_host.server.sliced_work import Sliced

_FBX_EXPORTER = "NativeExportPluginAdaptor_LcFbxExporterPlugin_Export.Navisworks"


@handler
def read_meshes(host: NavisworksAdapter, request: ReadMeshes) -> RawJson:
    """Return one slice of the meshes of `request.keys`, continuing from `request.resume`."""
    from NwdMcp import MeshReader

    revisions = host.get_revisions()
    with translate_unknown_key():
        return copy_reply(
            MeshReader.Read(
                host.document, f"{revisions.tree} {revisions.geometry}", ",".join(request.keys), request.resume
            )
        )


@handler
def export_fbx(host: NavisworksAdapter, request: ExportFbx) -> Sliced[None]:
    """Export to `request.path` without `request.hidden`. The API has no FBX export, but a built-in add-in does."""
    exporter = next((record for record in Application.Plugins.PluginRecords if record.Id == _FBX_EXPORTER), None)
    if exporter is None or not hasattr(exporter, "Execute"):
        raise NwdError("UNSUPPORTED", f"{host.identity.product} offers no FBX exporter.", "Write .glb instead.")
    hide = yield from appearance_overrides.plan_hiding(host, request.hidden)
    with temporary_scene.apply_temporarily(host, hide):
        exporter.Execute(Array[String]([request.path]))
    if not Path(request.path).is_file():
        raise NwdError("HOST_ERROR", "Navisworks' FBX exporter wrote no file.", "Write .glb instead.")
