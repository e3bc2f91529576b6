"""The window's HTTP server on 127.0.0.1. It reads the display and sets the selection, and can do nothing else."""

import asyncio
import contextvars
import math
import secrets
import socket
import threading
import time
import weakref

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from nwd_gateway.formats.pages.renderer import render_html_page
from nwd_gateway.hosts.connection import Connection
from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.contract.primitive import Primitive
from nwd_host.contract.window import PickItem, ReadWindowMeshes, ReadWindowState
from nwd_host.contract.wire import ExpectedRevisions

MAX_FACE_COUNT = 20_000_000
_POLL_TIMEOUT_S = 2.0
"""A visible page polls the state several times within this."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Pick(BaseModel):
    tree: str
    index: int | None = None
    toggle: bool = False


class WindowServer:
    """Serves the window of the host at `connection` from a thread, until `stop` or the end of the connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = weakref.ref(connection)  # the connection owns this object
        self._token = secrets.token_hex(32)  # the form that `redact_tokens` recognizes
        self._last_poll_time = -math.inf
        self._is_stopped = False
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/?token={self._token}"
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._router = Router(
            [
                Route("/", self._get_page),
                Route("/state", self._get_state),
                Route("/meshes", self._get_meshes),
                Route("/pick", self._post_pick, methods=["POST"]),
            ],
            redirect_slashes=False,
        )
        threading.Thread(
            target=asyncio.run,
            args=(self._serve(listener),),
            name="nwd-window",
            daemon=True,
            context=contextvars.Context(),  # requests are no part of the job that opened the window
        ).start()

    @property
    def has_visible_page(self) -> bool:
        return time.monotonic() - self._last_poll_time < _POLL_TIMEOUT_S

    def stop(self) -> None:
        """Invalidate the token at once, and close the port in the background."""
        self._is_stopped = True

    async def _serve(self, listener: socket.socket) -> None:
        config = uvicorn.Config(
            self._handle_request,
            interface="asgi3",
            http="h11",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        task = asyncio.create_task(server.serve([listener]))
        while not self._is_stopped and getattr(self._connection(), "alive", False):
            await asyncio.sleep(0.2)
        server.should_exit = True
        await task

    async def _handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await (self._check_request(Request(scope)) or self._router)(scope, receive, send)
        except NwdError as error:
            await _build_error(409, error.message, error.code)(scope, receive, send)

    def _check_request(self, request: Request) -> Response | None:
        # A web page can reach loopback, under its own host name (DNS rebinding) or from its own origin.
        if (host := request.headers.get("host")) not in self._hosts:
            return _build_error(421, "This server answers only as 127.0.0.1.")
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return _build_error(403, "Requests from other origins are refused.")
        token = request.query_params.get("token", "")
        if self._is_stopped or not secrets.compare_digest(token.encode(), self._token.encode()):
            return _build_error(401, "The token is missing or no longer valid. Open the url of nwd_show_window.")
        return None

    def _call_host[R](self, request: Primitive[R], revisions: ExpectedRevisions | None = None) -> R:
        if not (connection := self._connection()):
            raise NwdError("TARGET_LOST", "The connection to the host ended.")
        return connection.call(request, revisions)

    def _get_page(self, request: Request) -> Response:
        return HTMLResponse(render_html_page("window.html"), headers=_HEADERS)

    def _get_state(self, request: Request) -> Response:
        self._last_poll_time = time.monotonic()
        state = self._call_host(ReadWindowState(version=request.query_params.get("version", "")))
        self._last_poll_time = time.monotonic()
        return Response(state.model_dump_json() if state else "null", media_type="application/json", headers=_HEADERS)

    def _get_meshes(self, request: Request) -> Response:
        revisions = ExpectedRevisions(tree=request.query_params.get("tree", ""))
        packets, start, total = [], 0, 1
        while start < total:
            meshes = self._call_host(ReadWindowMeshes(start=start), revisions)
            if (total := meshes.total_face_count) > MAX_FACE_COUNT:
                message = f"The document has {total:,} triangles; the window's limit is {MAX_FACE_COUNT:,}."
                raise NwdError("UNSUPPORTED", message + " Remove a model from it.")
            packets.append(meshes.packet)
            start += meshes.face_count
        return Response(b"".join(packets), media_type="application/octet-stream", headers=_HEADERS)

    def _post_pick(self, request: Request) -> Response:
        try:
            pick = _Pick.model_validate(dict(request.query_params))
        except ValidationError as error:
            return _build_error(400, format_validation_error(error), "INVALID_ARGUMENT")
        self._call_host(PickItem(index=pick.index, toggle=pick.toggle), ExpectedRevisions(tree=pick.tree))
        return JSONResponse(None, headers=_HEADERS)


def _build_error(status: int, message: str, code: str = "REFUSED") -> Response:
    return JSONResponse({"error": message, "code": code}, status, _HEADERS)
