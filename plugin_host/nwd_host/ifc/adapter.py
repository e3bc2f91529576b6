"""The wiring of the IFC host: the list of its handler modules."""

from nwd_host.ifc.handlers import (
    boxes,
    bulk_reads,
    clash,
    commands,
    custom_properties,
    files,
    ids,
    instances,
    loaded_files,
    meshes,
    save,
    saved_items,
    schedule,
    scripts,
    selection,
    sets,
    views,
    visibility,
    window,
)
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import collect_handlers

HANDLER_MODULES = (
    boxes,
    bulk_reads,
    clash,
    commands,
    custom_properties,
    files,
    ids,
    instances,
    loaded_files,
    meshes,
    save,
    saved_items,
    schedule,
    scripts,
    selection,
    sets,
    views,
    visibility,
    window,
)


class IfcAdapter(IfcHost):
    """An `IfcHost` with all its handlers. The installers of all releases call `IfcAdapter()` to verify a runtime."""

    def __init__(self) -> None:
        super().__init__(collect_handlers(HANDLER_MODULES))
