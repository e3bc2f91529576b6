"""The selection of the tools that the settings allow."""

from collections.abc import Mapping

from nwd_gateway.core.registry import Tool
from nwd_host.common.environment import BIMWRIGHT_TOOLSET_PREFIX
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from nwd_host.contract.primitive import Access

_BIMWRIGHT_READ_TOOLSETS = {
    "meta": "targets",
    "files": "files",
    "query": "query",
    "selection": "selection",
    "sets": "sets",
    "view": "views",
    "toolbaker": "toolbaker",
}
"""Each allows the tools of our toolset that only read."""
_BIMWRIGHT_WRITE_TOOLSETS = {
    "files_write": "files",
    "selection_write": "selection",
    "view_write": "views",
    "visibility": "visibility",
    "code": "code",
    "toolbaker_write": "toolbaker",
}
"""Each allows only the writing tools that both servers have, which are the core ones."""


def select_tools(tools: Mapping[str, Tool], settings: Settings) -> dict[str, Tool]:
    """Return the `tools` that `settings` allow, by name. The job tools always are: any call may become a job."""
    _check_names(settings.toolsets, tools)
    return {
        name: tool
        for name, tool in tools.items()
        if not get_disabling_setting(tool, settings)
        and (tool.toolset == "jobs" or any(_is_member(tool, toolset) for toolset in settings.toolsets or ["all"]))
    }


def get_disabling_setting(tool: Tool, settings: Settings) -> str | None:
    """Return the name of the setting that turns `tool` off, if one does."""
    if tool.toolset == "toolbaker" and not settings.enable_toolbaker:
        return "enable_toolbaker"
    runs_code = tool.open_world and tool.access == Access.WRITE
    return "enable_send_code" if runs_code and not settings.enable_send_code else None


def _is_member(tool: Tool, toolset: str) -> bool:
    name = toolset.removeprefix(BIMWRIGHT_TOOLSET_PREFIX)
    if name in (toolset, "all"):
        return name in ("all", tool.toolset) or (name == "core" and tool.core)
    if tool.access > Access.READ:
        return tool.core and tool.toolset == _BIMWRIGHT_WRITE_TOOLSETS.get(name)
    return tool.toolset == _BIMWRIGHT_READ_TOOLSETS.get(name) or (name, tool.name) == ("query", "nwd_health_check")


def _check_names(toolsets: tuple[str, ...], tools: Mapping[str, Tool]) -> None:
    own_names = {"all", "core", *(tool.toolset for tool in tools.values())}
    bimwright = {"all", *_BIMWRIGHT_READ_TOOLSETS, *_BIMWRIGHT_WRITE_TOOLSETS}
    for toolset in toolsets:
        name = toolset.removeprefix(BIMWRIGHT_TOOLSET_PREFIX)
        if name not in (valid_names := own_names if name == toolset else bimwright):
            hint = f"Choose from {', '.join(sorted(valid_names))}."
            raise NwdError("INVALID_ARGUMENT", f"toolsets contains the unknown toolset {toolset[:60]!r}.", hint)
