"""The first argument of the handlers in `nwd_host.server.handlers`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nwd_host.server.connection import GatewayConnection
    from nwd_host.server.host_server import HostServer


@dataclass(frozen=True)
class Caller:
    """The server that received a request, and the connection on which it arrived."""

    server: HostServer
    connection: GatewayConnection
