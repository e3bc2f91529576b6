"""The state of one client: its settings, access, tools, targets and jobs."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from nwd_gateway.core.jobs import JobRegistry, raise_if_cancelled
from nwd_gateway.core.toolsets import select_tools
from nwd_gateway.hosts.ifc_process import IfcProcess
from nwd_gateway.model.index.model import Model
from nwd_gateway.session import document_opener
from nwd_gateway.session.application import Application
from nwd_gateway.session.target import Target
from nwd_gateway.session.target_manager import TargetManager
from nwd_gateway.session.write_queue import WriteQueue
from nwd_host.common.caches import Caches
from nwd_host.common.errors import NwdError
from nwd_host.common.live_settings import LiveSettings
from nwd_host.common.settings import Settings
from nwd_host.contract.document import OpenFile
from nwd_host.contract.meshes import PrefetchMeshes
from nwd_host.contract.primitive import Access


class Session:
    """The state of one client. `spare_host` is an IFC host that is already starting."""

    def __init__(
        self, application: Application, settings: Settings, access: Access, spare_host: IfcProcess | None
    ) -> None:
        self.application = application
        self.settings = settings
        self.switches = LiveSettings(settings)
        self.client_name = ""
        self.access = Access.READ if settings.read_only else access
        self.tools = {
            name: tool for name, tool in select_tools(application.tools, settings).items() if tool.access <= self.access
        }
        self.jobs = JobRegistry()
        targets = self._targets = TargetManager(self.access, settings.target, spare_host)
        self.write_queue = WriteQueue(lambda: targets.bound)
        self._launch: Future[None] | None = None
        self.caches = Caches()

    def open_at_launch(self, paths: Sequence[Path]) -> None:
        """Open `paths` in the background. Calls wait for that, and the first one receives any error."""
        request = OpenFile(path=str(paths[0]), append=tuple(map(str, paths[1:])))
        launch = self._launch = Future()

        def open_files() -> None:
            try:
                # Starting an MCP client must not implicitly replace the user's document in Navisworks.
                if document_opener.can_open_in_ifc_host(paths) and self.settings.target in (None, "ifc"):
                    document_opener.open_in_new_ifc_host(self._targets, request).target.call(PrefetchMeshes())
                else:
                    document_opener.open_document(self._targets, request, new_target=False)
                launch.set_result(None)
            except Exception as error:
                launch.set_exception(error)

        threading.Thread(target=open_files, name="nwd-launch", daemon=True).start()

    def fail_next_call(self, error: NwdError) -> None:
        """Make the next call that uses `targets` raise `error`."""
        self._launch = Future()
        self._launch.set_exception(error)

    @property
    def targets(self) -> TargetManager:
        """The session's targets, once the files given at launch are open."""
        while launch := self._launch:
            with suppress(TimeoutError):
                error = launch.exception(0.1)
                self._launch = None
                if error:
                    raise error
            raise_if_cancelled()
        return self._targets

    @property
    def bound_target(self) -> Target | None:
        """The bound target, without waiting or connecting."""
        return self._targets.bound

    @property
    def connected_targets(self) -> list[Target]:
        """The targets that this session has connected to, without waiting."""
        return self._targets.list_connected()

    @property
    def hidden_target_ids(self) -> set[str]:
        """The ids of the Navisworks processes that this session launched hidden."""
        return self._targets.hidden_ids

    def get_target(self) -> Target:
        """Return the current job's target, binding to one if necessary."""
        return self.targets.get_current()

    def read_model(self) -> Model:
        """Return the current document. A tool calls this once, and again only after it has changed the tree."""
        return self.get_target().read_model(self.settings, self.application.resolvers)

    def handle_failure(self, error: NwdError, target: Target | None) -> None:
        """Release `target` if `error`, which the agent is about to receive, reports its loss."""
        if error.code == "TARGET_LOST" and target:
            self._targets.acknowledge_loss(target)

    def close(self) -> None:
        """Cancel all jobs, disconnect from all targets and notify the close observers."""
        for job in self.jobs.list_running():
            job.cancel()
        self.write_queue.cancel_all()
        self._targets.close()
        for observer in self.application.close_observers:
            observer()
