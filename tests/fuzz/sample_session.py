"""A small document that uses every feature, its input files, and an in-process session on it."""

import json
import re
import shutil
import zipfile

from nwd_gateway.cli.demo.building import write_building
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.server.app import create_session
from nwd_gateway.server.dispatch import start_call
from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings
from nwd_host.contract.document import ReadDocument, ReadHistory
from nwd_host.contract.saved_items import ListSavedItems
from nwd_host.contract.selection import ReadSelection
from nwd_host.contract.views import ReadView
from nwd_host.contract.visibility import ReadHidden
from tests.conformance.test_ids import SPECIFICATIONS, write_ids_file
from tests.support.clash_models import make_type_filter
from tests.unit.gateway.features.schedule.test_task_reader import PROJECT

CALL_TIMEOUT_S = 60
SCRIPT_MARKER = "only_in_scripts"
UNHANDLED_ERROR_PATTERN = re.compile(r"INTERNAL_ERROR|failed at [A-Z]|The system refused|Traceback")

# A script may have changed anything before it failed, so these tools always advance the revisions.
_SCRIPT_TOOLS = ("send_code", "run_baked_tool", "run_command")
_SCHEDULE = """\
ID,Task Name,Outline Level,Start,Finish,% Complete,Labor Cost,Task Type,Set
A1,Frame,1,2027-03-01,2027-03-26,50%,1200.5,Construct,
A2,Türen,2,2027-03-15,2027-03-19,25%,300.25,Construct,Doors
"""
_SETS = "Set,Property,Operator,Value\nWalls,type,equals,IfcWall\nLong,Qto_BeamBaseQuantities::Length,gt,2.5\n"


class SampleSession:
    """A session on the sample document, whose files are in `directory`."""

    def __init__(self, directory, home, standin=None, *, read_only=False):
        self.directory, self.home, self.standin = directory, home, standin
        self.session = create_session(Settings(release_feed=None, record_calls=True, read_only=read_only))
        self.project_path = directory / ("office.nwf" if standin else "office.nwdproj")
        self._backup_directory = directory.with_name("pristine")

    def request(self, tool, arguments):
        """Return the outcome of `tool`. `arguments` make a round trip through JSON, as a client's do."""
        job = start_call(self.session, TOOL_PREFIX + tool, json.loads(json.dumps(arguments, default=str)))
        return job.outcome.result(CALL_TIMEOUT_S)

    def call(self, tool, /, **arguments):
        """Return the reply of `tool` to `arguments`, and assert that it succeeded."""
        outcome = self.request(tool, arguments)
        assert not outcome.failed, outcome.text
        return json.loads(outcome.text)

    def get_column(self, tool, name, /, **arguments):
        """Return the column `name` of the table that `tool` returns for `arguments`."""
        reply = self.call(tool, **arguments)
        return [row[reply["columns"].index(name)] for row in reply["rows"]]

    def populate(self):
        """Build and save the sample document and its input files."""
        building = write_building(self.directory, bays=1, storeys=2)
        for tool, path in zip(("open_file", "import_model"), building, strict=True):
            self.call(tool, path=self.standin.prepare_scene(path) if self.standin else path)
        self._write_inputs(building)
        self.call("save_set", name="Doors", filters=[make_type_filter("IfcDoor")])
        self.call("save_set", name="Trades/Services", item_ids="model:services")
        self.call("set_view", level="Level 1", preset="plan")
        self.call("save_viewpoint", name="Plan")
        self.call("save_clash_test", name="Test", a="model:structure", b="model:services")
        self.call("run_clash_tests")
        self.call("group_clashes", test="Test", by="level")
        self.call("update_clashes", level="Level 1", assignee="Zoë", due="2027-03-15", comment="Lower it")
        self.call("import_schedule", path=self.directory / "plan.csv")
        self.call("compare_models", save_as="first")
        for name in ("tracker.xlsx", "clashes.csv", "issues.bcf", "report.xml"):
            self.call("export_clashes", path=self.directory / name, max_pictures=0)
        self.call("export_xml", path=self.directory / "exchange.xml")
        for word in ("baked", "suggested"):
            for index in range(3):
                self.call("send_code", code=f"{word} = {index + 2}\n{word} * 1.5" + f"\n{word}" * (word == "baked"))
            if word == "baked":
                self.call("accept_bake_suggestion", id=self.get_column("list_bake_suggestions", "id")[0], name="baked")
        self.call("save_file", path=self.project_path)
        self._target_id = self.session.get_target().id
        shutil.copytree(self.directory, self._backup_directory, ignore=shutil.ignore_patterns("*.lock"))

    def _write_inputs(self, building):
        guids = self.get_column("find_items", "guid", filters=[make_type_filter("IfcDoor")])
        marks = "GUID,Site::Mark,Site::Cost\n" + "".join(
            f"{guid},Tür {index},{index}.25\n" for index, guid in enumerate(guids)
        )
        for name, text in {"plan.csv": _SCHEDULE, "plan.xml": PROJECT, "sets.csv": _SETS, "marks.csv": marks}.items():
            (self.directory / name).write_text(text, encoding="utf-8")
        write_ids_file(self.directory, *SPECIFICATIONS)
        with zipfile.ZipFile(self.directory / "services.ifczip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(building.services, "services.ifc")

    def reset(self):
        """Restore the sample document and its files, on the original target."""
        for file in self.session.targets.list_available():
            if file.id != self._target_id:
                self.session.targets.disconnect(self.session.targets.connect(file))
        self.call("switch_target", target=self._target_id)
        self.call("close_file", discard_changes=True)
        shutil.copytree(self._backup_directory, self.directory, dirs_exist_ok=True)
        self.call("open_file", path=self.project_path, discard_changes=True)

    def stat_files(self):
        paths = (path for path in self.directory.rglob("*") if path.is_file() and path.suffix != ".lock")
        return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}

    def read_state(self):
        """Return everything that a call could change, read from the host and the disk."""
        target = self.session.get_target()
        document = target.call(ReadDocument())
        state = {"document": document.model_dump(exclude={"revisions"}), "revisions": document.revisions}
        state |= {"undo": target.call(ReadHistory()), "files": self.stat_files()}
        if document.models:
            reads = [ReadSelection(), ReadHidden(), ReadView(), ListSavedItems(kind="viewpoint")]
            for read in reads:
                try:
                    state[type(read).__name__] = target.call(read)
                except NwdError as error:
                    # One part of a project file may be damaged while the rest works.
                    assert error.code == "INVALID_FILE", error
        return state

    def find_call_violations(self, tool, arguments):
        """Call `tool` with `arguments`. If it fails, describe each state change, traceback and leaked secret."""
        before = self.read_state()
        outcome = self.request(tool, arguments)
        if not outcome.failed:
            return []
        after = self.read_state()
        if tool in _SCRIPT_TOOLS:
            del after["revisions"]
        violations = [f"changed {part}" for part, value in after.items() if before.get(part) != value]
        violations += ["is a traceback"] * bool(UNHANDLED_ERROR_PATTERN.search(outcome.text))
        secrets = self.list_secrets(include_paths=True)
        violations += [f"leaks {secret}" for secret in secrets if secret in outcome.text]
        return [f"{tool}({str(arguments)[:600]}) {violation}: {outcome.text[:400]}" for violation in violations]

    def list_secrets(self, *, include_paths=False):
        """Return the strings that no error may contain. `include_paths` adds the name of the test's directory."""
        tokens = [file.token for file in self.session.targets.list_available()]
        return [SCRIPT_MARKER, *tokens, *([self.directory.parent.name] if include_paths else [])]
