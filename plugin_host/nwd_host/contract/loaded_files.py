"""The state of the models' files on disk at the time when the host read them."""

from nwd_host.common.file_stamp import FileStamp
from nwd_host.contract.primitive import Message, Read


class LoadedFile(Message):
    stamp: FileStamp | None = None
    embedded: bool = False
    """The model is stored in the document, as in an NWD, and needs no external file."""


class ReadLoadedFiles(Read[list[LoadedFile]]):
    """Read one entry for each of `DocumentInfo.models`. Only the gateway accesses the disk, which may be slow."""
