"""Checks that the models' declared coordinate systems agree."""

import math
from collections import Counter
from collections.abc import Iterator

from nwd_gateway.features.audit.federation.findings import Federation, Finding, summarize_names
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.capabilities import Capability
from nwd_host.contract.document import ContextOffset
from nwd_host.geometry.rigid_motion import RigidMotion

EXPORT_ADVICE = "Have it exported in the project's shared coordinates."
_NO_OFFSET = ContextOffset(origin=(0, 0, 0), rotation=0)
_SCALE_TOLERANCE = 1e-5
_SHARED_SITE = "*::revit_ProjectLocation"


def check_reference_systems(federation: Federation) -> Iterator[Finding]:
    """Yield a finding for each map conversion in `federation` that is incompatible with the first model's."""
    systems = {
        model_index: file.reference_system for model_index, file in enumerate(federation.infos) if not file.missing
    }
    applied = [(model_index, system) for model_index, system in systems.items() if system and system.applied]
    if not applied:
        return
    anchor_index, anchor = next(((model_index, system) for model_index, system in applied if system.name), applied[0])
    anchor_name = federation.get_model_name(anchor_index)
    unreferenced = []
    for model_index, system in systems.items():
        name, root = federation.get_model_name(model_index), federation.get_root(model_index)
        if system is None or not (system.applied or system.easting or system.northing):
            unreferenced.append(model_index)
        elif not system.applied:
            text = f"{name} is in {system.name!s:.80} and {anchor_name} in {anchor.name!s:.80}, so it is not placed."
            yield Finding("error", "reference_system", text, EXPORT_ADVICE, root)
        elif not math.isclose(system.scale, anchor.scale, abs_tol=_SCALE_TOLERANCE):
            text = f"{name} has the map scale {system.scale:.8g}, and {anchor_name} {anchor.scale:.8g}."
            yield Finding("warning", "reference_system", text, "Agree one scale factor with its author.", root)
    if unreferenced:
        names = summarize_names([federation.get_model_name(model_index) for model_index in unreferenced])
        text = f"Without a map position, these are taken to share the origin of {anchor_name}: {names}."
        advice = "Look at them together with nwd_capture_image."
        yield Finding("note", "reference_system", text, advice, federation.roots[unreferenced])


def check_shared_sites(federation: Federation) -> Iterator[Finding]:
    """Yield an error for each Revit export in `federation` whose shared site differs from the most common one."""
    if len(federation.files) < 2 or not federation.model.connection.supports(Capability.REVIT_EXPORTS):
        return
    column = federation.index.read_column(_SHARED_SITE, federation.roots, must_exist=False)
    sites = {
        model_index: site
        for model_index, value in enumerate(column.to_list())
        if (site := to_text(value or "").strip())
    }
    for majority_site, _ in Counter(site.casefold() for site in sites.values()).most_common(1):
        majority_index = next(model_index for model_index, site in sites.items() if site.casefold() == majority_site)
        for model_index, site in sites.items():
            if site.casefold() != majority_site:
                text = (
                    f"{federation.get_model_name(model_index)} was exported on the shared site {site[:80]!r},"
                    f" and {federation.get_model_name(majority_index)} on {sites[majority_index][:80]!r}."
                )
                advice = "Have every trade export on the agreed shared site: on another, a model is usually misplaced."
                yield Finding("error", "shared_site", text, advice, federation.get_root(model_index))


def check_context_offsets(federation: Federation) -> Iterator[Finding]:
    """Yield an error for each IFC model in `federation` whose WorldCoordinateSystem differs from the first's."""
    offsets = {
        model_index: file.context_offset or _NO_OFFSET
        for model_index, file in enumerate(federation.infos)
        if not file.missing
    }
    first_index = min(offsets, default=0)
    for model_index, offset in offsets.items():
        first = offsets[first_index]
        translation = tuple(
            round(value - base, 3) + 0.0 for value, base in zip(offset.origin, first.origin, strict=True)
        )
        motion = RigidMotion(translation, round(offset.rotation - first.rotation, 3))
        if description := motion.describe():
            text = (
                f"The WorldCoordinateSystem of {federation.get_model_name(model_index)} is {description} from that of"
                f" {federation.get_model_name(first_index)}. Some programs apply this offset; it is not applied here."
            )
            yield Finding("error", "coordinate_offset", text, EXPORT_ADVICE, federation.get_root(model_index))
