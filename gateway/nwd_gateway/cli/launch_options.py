"""The options of every command that runs tools, and the start and end of its session."""

import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from nwd_host.common.settings import Settings, load_settings
from nwd_host.contract.primitive import Access

if TYPE_CHECKING:
    from nwd_gateway.hosts.ifc_process import IfcProcess
    from nwd_gateway.session.session import Session

TargetOption = Annotated[
    str | None,
    typer.Option("--target", metavar="YEAR|ID", help="Work only on this Navisworks year or target."),
]
ReadOnlyOption = Annotated[bool, typer.Option("--read-only", help="Offer only tools that change nothing.")]
ToolsetsOption = Annotated[
    str | None, typer.Option("--toolsets", metavar="A,B", help="Offer only these toolsets, or `core`.")
]
OpenOption = Annotated[
    list[str] | None, typer.Option("--open", metavar="FILE", help="Open this file; repeat to append.")
]


@dataclass(frozen=True)
class LaunchOptions:
    """The command-line options that configure a session."""

    target: str | None = None
    read_only: bool = False
    toolsets: str | None = None
    files: tuple[str, ...] = ()
    disable_send_code: bool = False
    disable_toolbaker: bool = False
    spare_host: IfcProcess | None = None
    """An IFC host that was started before the arguments were parsed."""

    def merge(self, overrides: LaunchOptions) -> LaunchOptions:
        """Return these options with `overrides` applied: options may precede or follow a subcommand's name."""
        return LaunchOptions(
            overrides.target or self.target,
            overrides.read_only or self.read_only,
            overrides.toolsets or self.toolsets,
            self.files + overrides.files,
            overrides.disable_send_code or self.disable_send_code,
            overrides.disable_toolbaker or self.disable_toolbaker,
            self.spare_host,
        )

    def load_settings(self) -> Settings:
        """Return the user's settings with these options applied."""
        return load_settings(
            target=self.target,
            read_only=self.read_only or None,
            toolsets=self.toolsets,
            enable_send_code=False if self.disable_send_code else None,
            enable_toolbaker=False if self.disable_toolbaker else None,
        )

    def start_session(self, access: Access = Access.WRITE, *, prestart_host: bool = True) -> Session:
        """Return a session with `access` that is opening `files`. `prestart_host` allows a spare IFC host."""
        from nwd_gateway.hosts.ifc_process import IfcProcess
        from nwd_gateway.storage.user_files import resolve_input_file
        from nwd_host.contract.discovery import find_running_targets

        settings = self.load_settings()
        paths = [resolve_input_file(file) for file in self.files]
        # The IFC host loads its libraries while we load ours.
        likely_ifc = settings.target is None and (paths or all(target.private for target in find_running_targets()))
        spare_host = (self.spare_host or IfcProcess()) if prestart_host and likely_ifc else None
        if self.spare_host and not spare_host:
            self.spare_host.kill()

        from nwd_gateway.server.app import create_session

        session = create_session(settings, access, spare_host)
        if paths:
            session.open_at_launch(paths)
        return session


def exit_process(session: Session | None, exit_status: int) -> NoReturn:
    """Close `session` and exit with `exit_status` at once, even if a job is waiting for a blocked host."""
    if session:
        session.close()
    sys.stdout.flush()
    os._exit(exit_status)
