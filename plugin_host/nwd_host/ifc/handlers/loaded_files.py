"""The files on disk that the models were read from."""

from nwd_host.contract.loaded_files import LoadedFile, ReadLoadedFiles
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler


@handler
def read_loaded_files(host: IfcHost, request: ReadLoadedFiles) -> list[LoadedFile]:
    """Return the stamp that each model's file had when it was last read or written."""
    return [LoadedFile(stamp=model.stamp) for model in host.document.models]
