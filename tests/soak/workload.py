"""The tool calls of a round, and the checks that count how often each write was applied."""

import csv
import shutil
import zipfile
from fractions import Fraction

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_host.common.errors import NwdError
from tests.soak.cluster import MODEL_NAMES
from tests.support.clash_models import GRAY, make_type_filter, write_bars
from tests.support.polling import wait_until

WRITE_STEPS = ("sets", "properties", "append", "comment", "clash run")
READ_STEPS = ("find", "sql", "image")
EXPORT_STEPS = ("doors.csv", "doors.xlsx")
_DOOR_FILTERS = [make_type_filter("IfcDoor")]
_LOG_PROPERTIES = ("Log A::State", "Log B::State")


def retry_while_busy(call, *tool, **arguments):
    """Return `call(*tool, **arguments)`, retrying on HOST_BUSY, which a short time limit causes on a busy machine."""

    def try_call():
        try:
            return [call(*tool, **arguments)]
        except NwdError as error:
            if error.code != "HOST_BUSY":
                raise AssertionError(f"{tool}: {error.code}: {error.message}") from None

    return wait_until(try_call)[0]


class Workload:
    """A saved project, which every round copies."""

    def __init__(self, cluster):
        self.kind, self.template_directory = cluster.kind, cluster.directory / "template"
        self.project_name = "week.nwdproj" if cluster.kind == "ifc" else "week.nwf"
        self.save_steps = ("save", "save model") if cluster.kind == "ifc" else ("save",)
        shutil.copytree(cluster.building.structure.parent, self.template_directory)
        bar = {"Bar": ("IfcMember", Solid((50, 50, 0), "x", 1, 0.2, 0.2, GRAY))}
        cluster.prepare_file(write_bars(self.template_directory / "extra.ifc", bar))
        first, second = (str(cluster.prepare_file(self.template_directory / name)) for name in MODEL_NAMES)

        def call_tool(tool, /, **arguments):
            return retry_while_busy(cluster.gateway.call, tool, **arguments)

        call_tool("open_file", path=first, discard_changes=True)
        call_tool("import_model", path=second)
        self.door_guids = [
            row["guid"] for row in retry_while_busy(cluster.gateway.fetch_rows, "find_items", filters=_DOOR_FILTERS)
        ]
        call_tool("set_properties", item_ids=self.door_guids, values=dict.fromkeys(_LOG_PROPERTIES, "before"))
        for name in ("Reviewed", "Not run"):
            call_tool("save_clash_test", name=name, a="model:structure", b="model:services")
        self.clash_count = call_tool("run_clash_tests", tests="Reviewed")["rows"][0][1]
        assert self.clash_count and self.door_guids
        for step in (*reversed(self.save_steps), *EXPORT_STEPS):
            tool, arguments = self.build_call(step, self.template_directory)
            call_tool(tool, **arguments)

    def build_call(self, step, directory):
        """Return the tool and the arguments of `step`, for files in `directory`."""

        def build_output_arguments(name):
            return {"path": str(directory / name), "overwrite": True}

        return {
            "find": ("find_items", {"filters": _DOOR_FILTERS}),
            "sql": ("query", {"sql": "select name from items where is_element and lower(type) = 'ifcdoor'"}),
            "image": ("capture_image", {"item_ids": self.door_guids}),
            "sets": ("save_set", {"sets": [{"name": f"Set {n}", "item_ids": self.door_guids} for n in range(3)]}),
            "properties": (
                "set_properties",
                {"item_ids": self.door_guids, "values": dict.fromkeys(_LOG_PROPERTIES, "after")},
            ),
            "append": ("import_model", {"path": str(directory / "extra.ifc")}),
            "comment": ("update_clashes", {"test": "Reviewed", "comment": "Move it"}),
            "clash run": ("run_clash_tests", {"tests": "Not run"}),
            "save": ("save_file", build_output_arguments(self.project_name)),
            "save model": ("save_file", build_output_arguments(MODEL_NAMES[0]) | {"model": "structure"}),
            **{
                name: ("export_items", build_output_arguments(name) | {"item_ids": self.door_guids})
                for name in EXPORT_STEPS
            },
        }[step]

    def get_save_step(self, write):
        """Return the step that saves the changes of the step `write`."""
        return "save model" if (self.kind, write) == ("ifc", "properties") else "save"

    def count_applied_writes(self, agent):
        """Return each write's count as `agent` reads it: 0 or 1 if correct, 2 if repeated, a fraction if partial."""
        values = retry_while_busy(
            agent.fetch_rows, "batch_get_properties", item_ids=self.door_guids, columns=_LOG_PROPERTIES
        )
        comment_counts = [
            len(row.get("comments") or ()) for row in retry_while_busy(agent.fetch_rows, "get_clashes", test="Reviewed")
        ]
        totals = {row["name"]: row["total"] for row in retry_while_busy(agent.fetch_rows, "list_clash_tests")}
        files = retry_while_busy(agent.call, "get_document_info")["files"]
        assert len(comment_counts) == self.clash_count and not any(file.get("missing") for file in files)
        return {
            "sets": Fraction(retry_while_busy(agent.call, "list_sets")["total"], 3),
            "properties": Fraction(
                sum(row[name] == "after" for row in values for name in _LOG_PROPERTIES), 2 * len(self.door_guids)
            ),
            "append": len(files) - len(MODEL_NAMES),
            "comment": Fraction(sum(comment_counts), self.clash_count),
            "clash run": Fraction(totals["Not run"], self.clash_count),
        }

    def check_exports(self, directory):
        """Assert that the exports in `directory` are complete."""
        with (directory / "doors.csv").open(encoding="utf-8-sig", newline="") as text:
            rows = list(csv.reader(text))
        assert [len(row) for row in rows] == [len(rows[0])] * (len(self.door_guids) + 1)
        with zipfile.ZipFile(directory / "doors.xlsx") as workbook:
            assert workbook.read("xl/worksheets/sheet1.xml").count(b"</row>") == len(rows)
