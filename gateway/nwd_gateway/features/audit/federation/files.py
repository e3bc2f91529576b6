"""Checks for model files that are missing, changed, empty or incompletely meshed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nwd_gateway.features.audit.federation.findings import Federation, Finding, qualify_model_name, summarize_names
from nwd_host.common.file_stamp import read_file_stamp
from nwd_host.contract.loaded_files import ReadLoadedFiles
from nwd_host.contract.meshes import ReadUnmeshed

_TIMESTAMP_TOLERANCE_NS = 2 * 10**9  # some file systems have a two-second resolution
_RELINK_ADVICE = "Put it back, or use nwd_update_models with action=replace or remove."


def check_meshes(federation: Federation) -> Iterator[Finding]:
    """Yield a warning for each model in `federation` with elements whose bodies could not be meshed."""
    if not federation.model.has_primitive(ReadUnmeshed):
        return
    for model_index, file in enumerate(federation.files):
        if reasons := federation.model.call(ReadUnmeshed(keys=[file.key])):
            causes = summarize_names([reason for reason, _ in Counter(reasons.values()).most_common()])
            name = federation.get_model_name(model_index)
            text = f"{len(reasons)} element(s) of {name} have a body but no mesh: {causes}"
            advice = "No clash test covers them. Ask its author to export them as tessellated geometry."
            yield Finding("warning", "unmeshed", text, advice, federation.index.tree.get_positions(list(reasons)))


def check_files(federation: Federation) -> Iterator[Finding]:
    """Yield a finding for each model in `federation` that is empty, missing, or older than its file or source."""
    for model_index, info in enumerate(federation.infos):
        if not info.missing and not len(federation.get_elements(model_index)):
            text = f"{federation.get_model_name(model_index)} has no elements."
            yield Finding(
                "warning", "empty_model", text, "Check how it was exported.", federation.get_root(model_index)
            )
    infos, roots = federation.model.document.models, federation.index.tree.roots
    for index, (file, loaded) in enumerate(zip(infos, federation.model.call(ReadLoadedFiles()), strict=True)):
        name = qualify_model_name(file.name, [info.name for info in infos], index)
        root, path = roots[index : index + 1], Path(file.path)
        if file.missing:
            yield Finding("error", "missing_file", f"{name} could not be loaded.", _RELINK_ADVICE, root)
            continue
        if loaded.embedded or not path.is_absolute():
            continue
        if (stamp := read_file_stamp(path)) is None:
            yield Finding("error", "missing_file", f"{name} is no longer on disk.", _RELINK_ADVICE, root)
        elif stamp != loaded.stamp:
            text = f"{name} has changed on disk since it was loaded."
            yield Finding("warning", "changed_file", text, "Refresh it with nwd_update_models.", root)
        elif path.suffix.lower() == ".nwc" and file.source_path:
            source = Path(file.source_path)
            if (
                source.is_absolute()
                and (source_stamp := read_file_stamp(source))
                and source_stamp[1] > stamp[1] + _TIMESTAMP_TOLERANCE_NS
            ):
                advice = "Export the NWC again, then refresh with nwd_update_models."
                yield Finding("warning", "changed_file", f"{source.name} is newer than {name}.", advice, root)
