"""One host that a session is connected to."""

from collections.abc import Mapping

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.results import Result
from nwd_gateway.hosts.connection import Connection
from nwd_gateway.hosts.ifc_process import IfcProcess
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.resolvers import ReferenceResolver
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from nwd_host.contract.discovery import TargetFile
from nwd_host.contract.document import ReadDocument
from nwd_host.contract.primitive import Access


class TargetDescription(Result):
    """The identity of a target."""

    id: str
    kind: str
    year: int | None
    pid: int


class Target:
    """A connection to a host, with the index of its document. `process` is set if this gateway owns the host."""

    def __init__(self, file: TargetFile, access: Access, process: IfcProcess | None = None) -> None:
        self.file = file
        self.process = process
        self.connection = Connection(file, access)
        self.call = self.connection.call
        self._last_model: Model | None = None

    @property
    def id(self) -> str:
        """The id in the host's discovery file."""
        return self.file.id

    def read_model(self, settings: Settings, resolvers: Mapping[str, ReferenceResolver]) -> Model:
        """Return the current document with `settings` and `resolvers`, reusing the index data that is still valid."""
        document = self.call(ReadDocument())
        if not document.title:
            raise NwdError("NO_DOCUMENT", f"No model is open in {self.id}.", "Open one with nwd_open_file.")
        get_current_job().revisions = document.revisions
        model = self._last_model = Model(self.connection, document, settings, resolvers, self._last_model)
        return model

    def describe(self) -> TargetDescription:
        """Return the identity of this target."""
        return TargetDescription(id=self.id, kind=self.file.kind, year=self.file.year, pid=self.file.pid)

    def close(self) -> None:
        """Close the connection, and kill the host if this gateway owns it."""
        self.connection.close()
        self._last_model = None  # finished jobs still refer to their target
        if self.process:
            self.process.kill()
