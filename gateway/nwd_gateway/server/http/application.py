"""Streamable HTTP on 127.0.0.1, behind a bearer token and checks of Host and Origin."""

import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from nwd_gateway.server.http.clients import CLIENT_COOKIE, SESSION_HEADER, ClientSessions, get_client_key
from nwd_gateway.server.mcp_server import build_server
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError
from nwd_host.common.http_address import HttpAddress, get_http_address_path, read_http_address, write_http_address
from nwd_host.common.settings import Settings

DEFAULT_PORT = 8765
_FALLBACK_PORT_COUNT = 9
_MAX_BODY_BYTES = 16 * 2**20
_IDLE_TIMEOUT_S = 12 * 3600
_HEADER_REFUSALS = {421: "This server answers only as 127.0.0.1.", 403: "Requests from other origins are refused."}


class AuthenticatedApp:
    """The ASGI application, which passes only the requests of this user's own clients to MCP."""

    def __init__(self, manager: StreamableHTTPSessionManager, clients: ClientSessions, port: int, token: str) -> None:
        self._manager = manager
        self._clients = clients
        self._token = token
        # A web page can reach loopback, under its own host name (DNS rebinding) or from its own origin.
        hosts = [f"127.0.0.1:{port}", f"localhost:{port}"]
        self._security = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        headers = request.headers
        # The manager could check Host and Origin itself, but only after we had answered 401 to a foreign page.
        if refusal := await self._check_host_and_origin(request) or self._check_token_and_path(request):
            return await refusal(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{CLIENT_COOKIE}={secrets.token_hex(16)}; HttpOnly; SameSite=Strict"
                message["headers"] = [*message["headers"], (b"set-cookie", cookie.encode())]
            await send(message)

        # Only on a client's first request: a cookie set later would move the client to another session.
        is_new = headers.get("mcp-method") == "server/discover" and CLIENT_COOKIE not in headers.get("cookie", "")
        await self._manager.handle_request(scope, receive, send_with_cookie if is_new else send)
        if request.method == "DELETE":
            self._clients.close_session(headers.get(SESSION_HEADER, ""))
        return None

    async def _check_host_and_origin(self, request: Request) -> JSONResponse | None:
        if refusal := await self._security.validate_request(request):
            return JSONResponse({"error": _HEADER_REFUSALS[refusal.status_code]}, refusal.status_code)
        # mcp treats an empty Origin as an absent one.
        return JSONResponse({"error": _HEADER_REFUSALS[403]}, 403) if request.headers.get("origin") == "" else None

    def _check_token_and_path(self, request: Request) -> JSONResponse | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token.encode()):
            message = "Send the bearer token from http.json in nwd-mcp's data directory."
            return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
        return None if request.scope["path"].rstrip("/") == "/mcp" else JSONResponse({"error": "MCP is at /mcp."}, 404)


def serve_http(settings: Settings, start_session: Callable[[], Session], first_port: int = DEFAULT_PORT) -> None:
    """Serve with `settings` on the first free port from `first_port`. `start_session` runs once per client."""
    listener = _listen_on_free_port(first_port)
    port = listener.getsockname()[1]
    previous = read_http_address()
    address = HttpAddress(
        url=f"http://127.0.0.1:{port}/mcp", token=previous.token if previous else secrets.token_hex(32)
    )
    clients = ClientSessions(start_session)
    manager = StreamableHTTPSessionManager(
        build_server(settings, lambda context: clients.get_session(get_client_key(context))),
        json_response=True,
        json_cancel_on_disconnect=True,
        session_idle_timeout=_IDLE_TIMEOUT_S,
        max_request_body_size=_MAX_BODY_BYTES,
    )
    config = uvicorn.Config(
        AuthenticatedApp(manager, clients, port, address.token),
        lifespan="off",
        http="h11",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )

    async def serve() -> None:
        async with manager.run():
            write_http_address(address)
            print(
                f"nwd-mcp serves {address.url}; its token is in {get_http_address_path()}", file=sys.stderr, flush=True
            )
            await uvicorn.Server(config).serve([listener])

    try:
        with suppress(KeyboardInterrupt):
            anyio.run(serve)
    finally:
        clients.close()


def _listen_on_free_port(first_port: int) -> socket.socket:
    last_port = min(first_port + _FALLBACK_PORT_COUNT, 65535)
    for port in range(first_port, last_port + 1):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    message = f"--port={first_port} is unavailable: ports {first_port} to {last_port} are all in use."
    raise NwdError("INVALID_ARGUMENT", message, "Choose another with --port.")
