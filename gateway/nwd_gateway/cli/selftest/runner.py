"""The self-test's runner, which changes no user data, and its report."""

import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nwd_gateway.cli.mcp_client import McpClient, build_gateway_command, connect_client
from nwd_gateway.cli.selftest import api_probes, toolsets
from nwd_gateway.cli.selftest.check_context import CheckContext, CheckResult
from nwd_gateway.cli.selftest.document_checks import DocumentChecks
from nwd_gateway.cli.selftest.native_search import NativeModel, TreeSummary
from nwd_gateway.core.replies import Reply
from nwd_gateway.hosts.connection import Connection
from nwd_gateway.session.target_manager import TargetManager
from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from nwd_host.contract import discovery
from nwd_host.contract.build import Build
from nwd_host.contract.primitive import Access

LinePrinter = Callable[[str], None]


class SelftestReport(BaseModel):
    """The results. They contain no path, user name or value of the document that was open."""

    format: Literal[1] = 1
    made: datetime
    system: str
    host: str
    gateway: Build
    plugin: Build | None
    results: list[CheckResult]
    stopped: str | None = None
    """Why the remaining checks did not run."""
    tree: TreeSummary | None = None
    """The summary of the user's document, if that was checked."""

    @property
    def failed(self) -> bool:
        """Whether a check failed or the run stopped early."""
        return bool(self.stopped) or any(result.outcome == "failed" for result in self.results)


def run_selftest(settings: Settings, print_line: LinePrinter, *, close: bool = False) -> SelftestReport:
    """Run every check on the target of `settings`, passing progress to `print_line`. `close` ends Navisworks."""
    if settings.read_only:
        raise NwdError("READ_ONLY", "The self-test edits a scratch document.", "Turn read_only off for this run.")
    with (
        tempfile.TemporaryDirectory(prefix="nwd-mcp-selftest-", ignore_cleanup_errors=True) as scratch,
        _start_scratch_gateway(Path(scratch, "data"), _choose_navisworks(settings.target), settings) as client,
    ):
        context = CheckContext(client, Path(scratch, "models").resolve())
        previous_document = _read_open_document(client)
        if previous_document and previous_document["unsaved_changes"]:
            raise NwdError(
                "UNSAVED_CHANGES", f"{previous_document['title']} has unsaved changes.", "Save or close it first."
            )
        return _run_checks(context, print_line, previous_document, close=close)


def check_open_document(settings: Settings, print_line: LinePrinter) -> SelftestReport:
    """Compare our results on the open document with Navisworks' Search, over read-only connections.

    `settings` select the target, and `print_line` receives the progress.
    """
    if (navisworks := _choose_navisworks(settings.target)) is None or navisworks.kind != "navisworks":
        raise NwdError("NO_TARGET", "--open-document needs a running Navisworks.", "Start it and open a model.")
    read_only = settings.model_copy(update={"read_only": True})
    with (
        tempfile.TemporaryDirectory(prefix="nwd-mcp-selftest-", ignore_cleanup_errors=True) as scratch,
        _start_scratch_gateway(Path(scratch), navisworks, read_only) as client,
        closing(Connection(navisworks, Access.READ)) as connection,
    ):
        if _read_open_document(client) is None:
            raise NwdError("NO_DOCUMENT", "No model is open in Navisworks.", "Open one, or omit --open-document.")
        report = _create_report(client.call("health_check"))
        print_line(f"{report.host}: please do not edit the model until the end.")
        context, checks = (
            CheckContext(client, Path(scratch), hides_messages=True),
            DocumentChecks(NativeModel(connection)),
        )
        for check in checks.list_checks():
            _add_result(report, context.run_check(check), print_line)
        report.tree = checks.tree
        return report


def _add_result(report: SelftestReport, result: CheckResult, print_line: LinePrinter) -> None:
    report.results.append(result)
    print_line(f"{result.outcome:<8}{result.check:<30}{result.seconds:6.2f} s  {result.note}".rstrip())


def _run_checks(
    context: CheckContext, print_line: LinePrinter, previous_document: Reply | None, *, close: bool
) -> SelftestReport:
    try:
        context.client.call("open_file", path=str(context.building.structure))
        health = context.client.call("health_check")
        context.host = health["host"]
        report = _create_report(health)
        print_line(f"{report.host}{': please leave its window alone until the end' if context.in_navisworks else ''}.")
        _add_result(report, context.run_check(check_federating), print_line)
        for check in [*toolsets.CHECKS, *api_probes.CHECKS]:
            if stopped := _get_stop_reason(context):
                report.stopped = stopped
                break
            _add_result(report, context.run_check(check), print_line)
    finally:
        restored = _restore_document(context, print_line, None if close else previous_document)
    if close and restored:
        _add_result(report, context.run_check(api_probes.check_exit_with_python_loaded), print_line)
    return report


def check_federating(context: CheckContext) -> None:
    """Append the services to the structure."""
    context.call("import_model", path=str(context.building.services))


def _choose_navisworks(pin: str | None) -> discovery.TargetFile | None:
    """Return the target that `pin` selects, or None for the IFC host, which is the default with no Navisworks."""
    targets = TargetManager(Access.READ, pin)
    if pin == "ifc" or not (pin or targets.list_available() or discovery.find_start_failures()):
        return None
    try:
        return targets.switch(pin or "").file
    except NwdError as error:
        hint = "Choose one with --target." if error.code == "AMBIGUOUS_TARGET" else "Run `nwd-mcp doctor`."
        raise NwdError(error.code, error.message, hint) from None
    finally:
        targets.close()


@contextmanager
def _start_scratch_gateway(
    home: Path, navisworks: discovery.TargetFile | None, settings: Settings
) -> Iterator[McpClient]:
    """Start a gateway with the data directory `home`, so that snapshots and scripts stay out of the user's."""
    (home / "targets").mkdir(parents=True)
    if navisworks:
        with replace_atomically(home / "targets" / f"{navisworks.id}.json", private=True) as temporary_path:
            temporary_path.write_text(navisworks.model_dump_json(), encoding="utf-8")
    options = ["--toolsets", "all", "--target", navisworks.id if navisworks else "ifc"]
    variables = {"NWD_MCP_HOME": str(home), "NWD_MCP_BAKE_SUGGESTIONS": "true"}
    for name in ("read_only", "enable_send_code", "enable_toolbaker"):
        variables[f"NWD_MCP_{name.upper()}"] = str(getattr(settings, name))
    with connect_client(build_gateway_command(options, variables)) as client:
        yield client


def _read_open_document(client: McpClient) -> Reply | None:
    response = client.request("get_document_info")
    if not response.is_error:
        return response.body if response.body["files"] or response.body["unsaved_changes"] else None
    if response.body["error"]["code"] in ("NO_DOCUMENT", "NO_TARGET"):
        return None
    raise NwdError(**response.body["error"])


def _parse_build(description: Reply) -> Build | None:
    return Build(**{name: description[name] for name in Build.model_fields}) if description["file_hash"] else None


def _create_report(health: Reply) -> SelftestReport:
    if sys.platform == "win32":
        # platform.platform() would ask WMI, which can hang.
        system = f"Windows build {sys.getwindowsversion().build}"
    else:
        system = platform.platform()
    return SelftestReport(
        made=datetime.now(UTC).replace(microsecond=0),
        system=f"{system}, Python {platform.python_version()}",
        host=health["host"]["product"],
        gateway=_parse_build(health["gateway"]),
        plugin=_parse_build(health["plugin"]),
        results=[],
    )


def _get_stop_reason(context: CheckContext) -> str | None:
    """Return why to stop, if the scratch document is not open: a model that the user opens must not be edited."""
    try:
        document = _read_open_document(context.client)
    except NwdError as error:
        return f"The host does not respond ({error.code})."
    paths = [Path(file["path"]).resolve() for file in document["files"]] if document else []
    if not paths or not all(path.is_relative_to(context.directory) for path in paths):
        return "The scratch document is no longer the open one."
    return None


def _restore_document(context: CheckContext, print_line: LinePrinter, previous_document: Reply | None) -> bool:
    """Close the scratch document and open `previous_document`. Return False if that was not done."""
    if reason := _get_stop_reason(context):
        print_line(f"{reason} It was left as it is.")
        return False
    try:
        context.client.call("close_file", discard_changes=True)
        if previous_document:
            is_federation_file = Path(previous_document["path"] or "").suffix.lower() in (".nwf", ".nwd")
            for file in [previous_document] if is_federation_file else previous_document["files"]:
                context.client.call("import_model", path=file["path"])
            print_line(f"{previous_document['title']} is open again.")
    except NwdError as error:
        print_line(f"The earlier state could not be restored: {error.message}")
        return False
    return True
