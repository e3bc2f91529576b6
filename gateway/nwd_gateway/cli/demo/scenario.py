"""The demo's scenario: an agent's typical calls on a federation, through a real MCP client."""

import tempfile
import time
from collections.abc import Sequence
from datetime import date, timedelta
from importlib import resources
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nwd_gateway.cli.demo.building import Building, write_building
from nwd_gateway.cli.mcp_client import McpClient, build_gateway_command, connect_client, to_records
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.storage.user_files import parse_user_path
from nwd_host.common.errors import NwdError

_TEST_NAME = "Structure vs services"
_MAX_SHOWN_ROWS = 6
_MAX_IMAGE_COUNT = 12
_MIN_HEADROOM_M = 2.4


def prepare_output_directory(text: str | None) -> Path:
    """Return the empty directory at `text`, creating it if necessary, or a new temporary one if `text` is None."""
    if text is None:
        return Path(tempfile.mkdtemp(prefix="nwd-mcp-demo-"))
    directory = parse_user_path(text)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if not any(directory.iterdir()):
            return directory
    except OSError as error:
        raise NwdError("INVALID_ARGUMENT", f"--folder={text!r} cannot be used: {error.strerror}.") from None
    raise NwdError("FILE_EXISTS", f"--folder={text!r} is not empty.", "Name a new or an empty directory.")


def run_demo(directory: Path, bays: int, storeys: int) -> Path:
    """Run the demo in `directory` on a building of `bays` by `bays` bays and `storeys`. Return the HTML report."""
    console = Console(markup=False, highlight=False)
    console.print(f"Generating an office of {bays} by {bays} bays and {storeys} storeys, in two IFC files.")
    building = write_building(directory, bays, storeys)
    # With a data directory of its own, the gateway sees no Navisworks and none of the user's settings.
    with tempfile.TemporaryDirectory(prefix="nwd-mcp-", ignore_cleanup_errors=True) as home:
        variables = {"NWD_MCP_HOME": home, "NWD_MCP_READ_ONLY": "false", "LOGNAME": "Coordinator"}
        with connect_client(build_gateway_command(["--target", "ifc", "--toolsets", "all"], variables)) as client:
            demo = _Demo(client, console)
            demo.open_federation(building)
            demo.measure_concrete()
            demo.check_doors()
            demo.find_clashes()
            demo.list_openings()
            demo.suggest_fixes()
            demo.check_headroom()
            files = demo.assign_and_report(directory)
    for routine in resources.files("nwd_gateway.cli.routine").joinpath("templates").iterdir():
        (directory / routine.name).write_bytes(routine.read_bytes())
    console.print()
    for label, path in files.items():
        console.print(f"{label + ':':<9}{path}", soft_wrap=True)
    return files["Report"]


def _build_equals_filter(column: str, value: str) -> dict[str, str]:
    return {"property": column, "operator": "equals", "value": value}


class _Demo:
    def __init__(self, client: McpClient, console: Console) -> None:
        self._client = client
        self._console = console

    def open_federation(self, building: Building) -> None:
        """Open both files of `building`, and print their elements by type."""
        self._print_question("What is in this federation?")
        self._call_tool("open_file", path=str(building.structure))
        self._call_tool("import_model", path=str(building.services))
        rows = self._call_tool("summarize_items", group_by=["model", "type"])["rows"]
        self._print_table(["Model", "Type", "Elements"], rows, len(rows), limit=len(rows))

    def measure_concrete(self) -> None:
        """Print the volume of concrete on each level."""
        self._print_question("How much concrete is on each level?")
        concrete = [_build_equals_filter("IFC::Material", "Concrete")]
        reply = self._call_tool(
            "summarize_items", filters=concrete, group_by="level", measures=["count", "sum:*::NetVolume"]
        )
        self._print_table(["Level", "Elements", "Volume, m³"], sorted(reply["rows"]), reply["total"])

    def check_doors(self) -> None:
        """Print how many doors have no fire rating."""
        self._print_question("Which doors have no fire rating?")
        rating = "Pset_DoorCommon::FireRating"
        reply = self._call_tool(
            "find_items", filters=[_build_equals_filter("type", "IfcDoor"), {"property": rating, "operator": "missing"}]
        )
        counts = reply["properties"][rating]
        self._print_line(
            f"Of {counts['candidates']:,} doors, {reply['total']:,} have none and {counts['blank']:,} a blank one."
        )

    def find_clashes(self) -> None:
        """Run a clash test, and print its ranked issues."""
        self._print_question("Where do the services hit the structure, and what comes first?")
        self._call_tool("save_clash_test", name=_TEST_NAME, a="model:structure", b="model:services")
        (summary,) = to_records(self._call_tool("run_clash_tests"))
        grouped = self._call_tool("group_clashes", test=_TEST_NAME, by=["level", "system"])
        self._print_line(f"{summary['total']:,} clashes, in {grouped['total']:,} issues.")
        rows = [[f"#{row['issue']} {row['name']}", row["count"], row["reason"]] for row in to_records(grouped)]
        self._print_table(["Issue", "Clashes", "Why it ranks here"], rows, grouped["total"])

    def list_openings(self) -> None:
        """Print the openings that the services need."""
        self._print_question("Which holes must the structural engineer approve?")
        reply = self._call_tool("list_openings", max_items=_MAX_SHOWN_ROWS)
        rows = [
            [row["id"], row["level"], row["shape"], row["width"] * 1000, row["height"] * 1000]
            for row in to_records(reply)
        ]
        self._print_table(["Opening", "Level", "Shape", "Width, mm", "Height, mm"], rows, reply["total"])

    def suggest_fixes(self) -> None:
        """Print a tested move for each of the top issues."""
        self._print_question("What would fix the worst issues?")
        reply = self._call_tool("suggest_fixes")
        rows = [[f"#{row['issue']}", row["description"] or row["reason"]] for row in to_records(reply)]
        self._print_table(["Issue", "Suggestion"], rows, reply["total"])

    def check_headroom(self) -> None:
        """Print how many ducts hang too low."""
        self._print_question(f"Is there {_MIN_HEADROOM_M} m of headroom below every duct?")
        ducts = [_build_equals_filter("type", "IfcDuctSegment")]
        rule = {"name": "Headroom", "kind": "headroom", "filters": ducts, "min_height": _MIN_HEADROOM_M}
        (row,) = to_records(self._call_tool("check_geometry", rules=[rule]))
        self._print_line(f"Of {row['applicable']:,} ducts, {row['passed']:,} pass and {row['failed']:,} fail.")

    def assign_and_report(self, directory: Path) -> dict[str, Path]:
        """Assign the clashes, write the project, report and pack to `directory`, and return their paths."""
        self._print_question("Give them to the trades, and write the pack for the meeting.")
        ducts, pipes = (
            [_build_equals_filter("type", "IfcDuctSegment")],
            [_build_equals_filter("type", "IfcPipeSegment")],
        )
        due = (date.today() + timedelta(weeks=1)).isoformat()
        request = "Drop the ducts below the beams."
        self._call_tool("update_clashes", filters=ducts, assignee="Mechanical")
        self._call_tool("update_clashes", filters=pipes, assignee="Plumbing")
        review = {"priority": 1, "status": "active", "due": due, "comment": request}
        self._call_tool("update_clashes", filters=ducts, level="Level 1", **review)
        self._call_tool("update_clashes", filters=pipes, level="Level 1", status="approved", comment="Sleeved on site.")
        files = {
            "Project": directory / "Demo office.nwdproj",
            "Report": directory / "clash-report.html",
            "Pack": directory / "meeting-pack.pdf",
        }
        self._call_tool("save_file", path=str(files["Project"]))
        exported = self._call_tool("export_clashes", path=str(files["Report"]), max_pictures=_MAX_IMAGE_COUNT)
        self._print_line(f"{exported['issues']:,} issues, {exported['pictures']:,} with a picture.")
        self._call_tool("export_clashes", path=str(files["Pack"]), title="Demo office", max_pictures=_MAX_IMAGE_COUNT)
        return files

    def _call_tool(self, tool: str, /, **arguments: object) -> dict[str, Any]:
        started = time.perf_counter()
        with self._console.status(Text(TOOL_PREFIX + tool)):
            reply = self._client.call(tool, **arguments)
        self._console.print(f"  {TOOL_PREFIX}{tool} ({time.perf_counter() - started:.2f} s)", style="dim")
        return reply

    def _print_question(self, question: str) -> None:
        self._console.print(f"\n{question}", style="bold cyan")

    def _print_line(self, text: str) -> None:
        self._console.print(f"  {text}")

    def _print_table(
        self, headings: Sequence[str], rows: Sequence[Sequence[object]], total: int, limit: int = _MAX_SHOWN_ROWS
    ) -> None:
        if not rows:
            self._print_line("None.")
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for heading, cell in zip(headings, rows[0], strict=True):
            table.add_column(heading, justify="left" if isinstance(cell, str) else "right")
        for row in rows[:limit]:
            table.add_row(*(cell if isinstance(cell, str) else f"{cell:,.1f}".removesuffix(".0") for cell in row))
        self._console.print(Padding(table, (0, 2), expand=False))
        if total > limit:
            self._print_line(f"and {total - limit:,} more")
