"""The context of a check: timed calls through a real MCP client, and the scratch files."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from nwd_gateway.cli.demo.building import Building, write_building
from nwd_gateway.cli.mcp_client import McpClient, ToolResponse, to_records
from nwd_gateway.core.replies import Reply, redact_paths_and_tokens
from nwd_host.common.errors import NwdError

BAY_COUNT, STOREY_COUNT = 2, 2
_CALL_TIMEOUT_S = 300
_DIALOG_TIMEOUT_S = 45


class Mismatch(Exception):
    """The host's response differs from the expected one."""


class NotApplicable(Exception):
    """The check does not apply to this host."""


class TimedCall(BaseModel):
    """One tool call of a check, with its error code if it failed."""

    tool: str
    seconds: float
    error: str | None = None


class CheckResult(BaseModel):
    """One check in the report."""

    check: str
    outcome: Literal["passed", "failed", "skipped"]
    note: str = ""
    seconds: float
    calls: list[TimedCall]


type Check = Callable[[CheckContext], str | None]
"""Raises if it fails, and may return what it observed."""


def expect_equal(label: str, actual: object, expected: object) -> None:
    """Raise Mismatch, naming `label`, unless `actual` equals `expected`."""
    if actual != expected:
        raise Mismatch(f"{label}: {actual!r}, not {expected!r}")


class CheckContext:
    """The client and the scratch `directory` that checks use."""

    def __init__(self, client: McpClient, directory: Path, *, hides_messages: bool = False) -> None:
        """Omit error messages, which may quote the model, from the notes if `hides_messages`."""
        self.client = client
        self.directory = directory
        self._hides_messages = hides_messages
        self.host: Reply = {}
        self._calls: list[TimedCall] = []

    @cached_property
    def building(self) -> Building:
        """The scratch building, written on first use."""
        return write_building(self.directory, BAY_COUNT, STOREY_COUNT)

    @property
    def in_navisworks(self) -> bool:
        """Whether the host is Navisworks."""
        return bool(self.host["kind"] == "navisworks")

    def require_navisworks(self) -> None:
        """Raise NotApplicable unless the host is Navisworks."""
        if not self.in_navisworks:
            raise NotApplicable("It concerns Navisworks only.")

    def prepare_file(self, name: str, text: str | None = None) -> str:
        """Return the path of the scratch file `name`, after writing `text` to it if there is any."""
        if text is not None:
            (self.directory / name).write_text(text, encoding="utf-8")
        return str(self.directory / name)

    def call(self, tool: str, /, **arguments: object) -> Reply:
        """Return the reply of `tool` to `arguments`. Raise NwdError if the call fails."""
        return self.request(tool, **arguments).body

    def request(self, tool: str, /, **arguments: object) -> ToolResponse:
        """Return the response of `tool` to `arguments`, and record its duration. Raise NwdError if the call fails."""
        started = time.monotonic()
        response = self.client.request_once(tool, **arguments)
        while response.body.get("state") == "running":
            self._raise_if_stalled(tool, response.body["job_id"], started)
            response = self.client.request_once("get_job", job_id=response.body["job_id"], wait_s=2)
        error = response.body["error"] if response.is_error else {}
        self._calls.append(TimedCall(tool=tool, seconds=_get_elapsed_seconds(started), error=error.get("code")))
        if error:
            raise NwdError(**error)
        return response

    def fetch_rows(self, tool: str, /, **arguments: object) -> list[dict[str, Any]]:
        """Return the rows of the first page that `tool` returns for `arguments`."""
        return to_records(self.call(tool, **arguments))

    def get_error_code(self, tool: str, /, **arguments: object) -> str | None:
        """Call `tool` with `arguments`, and return its error code, or None if it succeeded."""
        try:
            self.call(tool, **arguments)
        except NwdError as error:
            return error.code
        return None

    def find_by_type(self, ifc_class: str) -> Reply:
        """Return the reply that lists the items of `ifc_class`."""
        return self.call("find_items", filters=build_type_filters(ifc_class))

    def run_script(self, code: str, *item_ids: str) -> Any:
        """Run the Python `code` on `item_ids` in the host, and return its result."""
        return self.call("send_code", code=code, item_ids=item_ids)["result"]

    def run_check(self, check: Check) -> CheckResult:
        """Run `check` and return its result, with the calls that it made."""
        self._calls, started = [], time.monotonic()
        outcome: Literal["passed", "failed", "skipped"]
        try:
            outcome, note = "passed", check(self) or ""
        except NotApplicable as reason:
            outcome, note = "skipped", str(reason)
        except NwdError as error:
            outcome = "skipped" if error.code == "UNSUPPORTED" and "turned off" in error.message else "failed"
            note = error.code if self._hides_messages else f"{error.code}: {error.message}"
        except (Mismatch, LookupError, TypeError, ValueError, OSError) as error:
            is_hidden = self._hides_messages and not isinstance(error, Mismatch)
            outcome, note = "failed", type(error).__name__ + ("" if is_hidden else f": {error}")
        name = check.__name__.removeprefix("check_").replace("_", " ")
        return CheckResult(
            check=name,
            outcome=outcome,
            note=redact_paths_and_tokens(note),
            seconds=_get_elapsed_seconds(started),
            calls=self._calls,
        )

    def _raise_if_stalled(self, tool: str, job_id: str, started: float) -> None:
        """Raise Mismatch after a timeout or at a dialog. The dialog stays open for the user to answer."""
        if time.monotonic() - started > _CALL_TIMEOUT_S:
            self.client.request_once("cancel_job", job_id=job_id)
            raise Mismatch(f"{tool} did not finish in {_CALL_TIMEOUT_S} s")
        # A progress bar is also a dialog, but a temporary one.
        if _get_elapsed_seconds(started) > _DIALOG_TIMEOUT_S and self.client.request_once("get_host_state").body.get(
            "dialog"
        ):
            raise Mismatch(f"{tool} made Navisworks raise a dialog, which is still open")


def build_type_filters(ifc_class: str) -> list[Reply]:
    """Return the `filters` argument that matches the items of `ifc_class`."""
    return [{"property": "type", "operator": "equals", "value": ifc_class}]


def _get_elapsed_seconds(started: float) -> float:
    return round(time.monotonic() - started, 3)
