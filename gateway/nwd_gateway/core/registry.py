"""Tool declarations. A tool is one typed function in a module of `nwd_gateway.tools`."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

from nwd_gateway.core.arguments import ToolSignature
from nwd_host.contract.primitive import Access

TOOL_PREFIX = "nwd_"


@dataclass(frozen=True)
class Tool:
    """A declared tool. The decorator `tool` documents the fields."""

    name: str
    toolset: str
    function: Callable[..., Any]
    access: Access
    core: bool
    mixed: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    writes_files: bool
    queued: bool

    def is_read_only(self, session_access: Access) -> bool:
        """Return whether the tool changes nothing in a session that has `session_access`."""
        does_more = self.mixed and session_access >= (Access.WRITE if self.destructive else Access.VIEW)
        return self.access == Access.READ and not self.writes_files and not does_more

    @property
    def description(self) -> str:
        """The function's docstring on one line."""
        return " ".join((inspect.getdoc(self.function) or "").split())

    @cached_property
    def signature(self) -> ToolSignature:
        """The tool's arguments, built on first use to keep start-up fast."""
        return ToolSignature(self.name, self.function)


def tool(
    access: Access = Access.READ,
    *,
    core: bool = False,
    mixed: bool = False,
    destructive: bool | None = None,
    idempotent: bool = True,
    open_world: bool = False,
    writes_files: bool = False,
    queued: bool = True,
) -> Callable[[Callable[..., Any]], Tool]:
    """Declare `function(session, ...)` as the tool `nwd_<function name>` of the toolset that its module is named for.

    The docstring describes the tool, `Annotated[T, "text"]` an argument, and a `page: Page` parameter adds
    `max_items` and `cursor`. A `mixed` tool is listed at `access` and does more where `session.access` allows:
    with write access if it is `destructive`, and otherwise with view access.

    A tool with write access is `destructive` unless it declares that it only adds. `writes_files` marks a tool
    that read-only sessions keep although it can create a file in the data directory. Tools above read access run
    in the session's write queue; `queued=False` is for those that must respond while a write is blocked.
    """

    def declare(function: Callable[..., Any]) -> Tool:
        return Tool(
            name=TOOL_PREFIX + function.__name__,
            toolset=function.__module__.rpartition(".")[2],
            function=function,
            access=access,
            core=core,
            mixed=mixed,
            destructive=access == Access.WRITE if destructive is None else destructive,
            idempotent=idempotent,
            open_world=open_world,
            writes_files=writes_files,
            queued=queued and access > Access.READ,
        )

    return declare


def collect_tools(toolsets: Iterable[ModuleType]) -> dict[str, Tool]:
    """Return the tools that the modules `toolsets` declare, by name, in declaration order."""
    return {value.name: value for module in toolsets for value in vars(module).values() if isinstance(value, Tool)}
