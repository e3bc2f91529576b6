"""The version of the host's code."""

from nwd_host.contract.build import Build, ReadBuild, read_host_build
from nwd_host.server.adapter import handler
from nwd_host.server.caller import Caller


@handler
def read_build(caller: Caller, request: ReadBuild) -> Build:
    """Return the build that this host runs."""
    return read_host_build()
