"""`nwd-mcp run`, and how `run` and `call` end with unsaved work."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from importlib import resources
from pathlib import Path

import psutil
import pytest

from nwd_host.common.installations import DIRECTORIES_VARIABLE
from tests.standin import DEFAULT_YEAR, scenes
from tests.standin.instance import build_environment
from tests.standin.launchers import create_standin_directory

OPEN_BUILDING = 'open = ["structure.ifc", "services.ifc"]\n'
SAVE_SET = '[[steps]]\ntool = "save_set"\narguments = { name = "Doors", filters = [{ value = "Door " }] }\n'
EXPORT = '[[steps]]\ntool = "export_items"\narguments = { path = "out/{date}/items.csv" }\n'


@pytest.fixture
def directory(tmp_path, building):
    (project_directory := tmp_path / "Süd project").mkdir()
    for path in building:
        shutil.copy(path, project_directory)
    return project_directory


def run_command(*arguments, **variables):
    command = [sys.executable, "-m", "nwd_gateway", *map(str, arguments)]
    environment = os.environ | variables
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, stdin=subprocess.DEVNULL)


def run_routine(directory, text, *options, encoding="utf-8", **variables):
    (path := directory / "routine.toml").write_text(text, encoding=encoding)
    return run_command("run", path, *options, **variables)


def read_log(home):
    return [json.loads(line) for line in (home / "logs/routines.jsonl").read_text(encoding="utf-8").splitlines()]


def get_kept_path(output):
    return Path(output.partition("Unsaved work is kept in ")[2].splitlines()[0])


def test_steps_share_one_document_and_paths_are_relative_to_the_routine(directory, home):
    save = '[[steps]]\ntool = "nwd_save_file"\narguments = { path = "week {date}.nwdproj" }\n'
    result = run_routine(directory, OPEN_BUILDING + SAVE_SET + EXPORT + save, encoding="utf-8-sig")
    assert result.returncode == 0, result.stderr
    assert "[3/3]" in result.stdout and "Unsaved" not in result.stdout
    assert (directory / f"out/{date.today()}/items.csv").is_file()
    sets = run_command("call", "list_sets", "--open", directory / f"week {date.today()}.nwdproj")
    assert [row[1] for row in json.loads(sets.stdout)["rows"]] == ["Doors"]
    assert [entry.get("tool", entry.get("exit_status")) for entry in read_log(home)] == [
        *("save_set", "export_items", "nwd_save_file", 0)
    ]


def test_every_invalid_step_is_named_before_the_first_runs(directory):
    invalid = (
        '[[steps]]\ntool = "export_clashes"\narguments = { pth = "a.pdf" }\n'
        '[[steps]]\ntool = "list_set"\n'
        '[[steps]]\ntool = "list_sets"\nfail_if = "DROP TABLE items"\n'
        '[[steps]]\ntool = "export_clashes"\narguments = { path = "pack.pfd" }\n'
        '[[steps]]\ntool = "list_sets"\nfail_if = "FROM clashs"\n'
        '[[steps]]\ntool = "import_clashes"\narguments = { path = "absent.xlsx" }\n'
        '[[steps]]\ntool = "export_xml"\narguments = { path = "absent/a.xml" }\n'
        '[[steps]]\ntool = "save_file"\narguments = { path = "services.ifc" }\n'
        '[[steps]]\ntool = "set_properties"\narguments = { path = "out/{date}/items.csv" }\n'
        'fail_if = "WITH own AS (FROM reply) FROM own"\n'
    )
    result = run_routine(directory, OPEN_BUILDING + EXPORT + invalid)
    assert result.returncode == 2
    assert re.findall(r"^Step (\d+)", result.stderr, re.MULTILINE) == list("23456789")
    assert "Did you mean 'path'" in result.stderr
    assert not (directory / "out").exists()


@pytest.mark.parametrize(
    ("text", "options", "expected_text"),
    [
        ('open = ["C:\\Models\\a.nwf"]\n' + SAVE_SET, [], "single quotes"),
        ('open = "absent.ifc"\n' + SAVE_SET, [], "absent.ifc does not exist"),
        (OPEN_BUILDING, [], "steps"),
        (SAVE_SET + "argument = {}\n", [], "argument"),
        ("version = 2\n" + SAVE_SET, [], "newer version"),
        (OPEN_BUILDING + SAVE_SET, ["--read-only"], "needs write access"),
        (
            '[[steps]]\ntool = "query"\narguments = { sql = "SELECT 1", path = "a.csv" }',
            ["--read-only"],
            "write access",
        ),
    ],
)
def test_an_invalid_routine_is_wrong_usage(directory, text, options, expected_text):
    result = run_routine(directory, text, *options)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert expected_text in result.stderr


def test_a_failed_step_stops_the_run_and_keeps_earlier_work(directory):
    failing = '[[steps]]\ntool = "get_item_properties"\narguments = { item_id = "set:Absent" }\n'
    result = run_routine(directory, OPEN_BUILDING + SAVE_SET + failing + EXPORT)
    assert (result.returncode, "NOT_FOUND" in result.stderr) == (1, True)
    assert not (directory / "out").exists()
    assert '"Doors"' in run_command("call", "list_sets", "--open", get_kept_path(result.stdout)).stdout


@pytest.mark.parametrize(
    ("condition", "expected_status"),
    [
        ("SELECT name FROM items WHERE name = 'Door 1.A1'", 3),
        ("SELECT name FROM items WHERE name = 'Absent'", 0),
        ("SELECT count(*) FROM reply HAVING count(*) = 27", 3),
        ("SELECT absent FROM reply", 1),
    ],
)
def test_fail_if_reads_the_model_and_every_page_of_the_reply(directory, home, condition, expected_status):
    step = '[[steps]]\ntool = "find_items"\n'
    step += 'arguments = { filters = { property = "type", value = "IfcDoor" }, max_items = 10 }\n'
    text = f'{OPEN_BUILDING}discard_changes = true\n{SAVE_SET}{step}fail_if = "{condition}"\n{EXPORT}'
    result = run_routine(directory, text)
    assert result.returncode == expected_status, result.stderr
    assert (directory / "out").exists() == (expected_status == 0)
    assert not list(home.glob("recovery/*/*"))


def test_the_trade_check_reports_collisions_and_changes_nothing(directory, home):
    routine = resources.files("nwd_gateway.cli.routine").joinpath("templates/trade-check.toml").read_text("utf-8")
    models = {path: path.read_bytes() for path in directory.iterdir()}
    result = run_routine(directory, routine)
    assert (result.returncode, "fail_if returned 15 rows" in result.stderr) == (3, True)
    assert {path: path.read_bytes() for path in directory.iterdir() if path.suffix != ".toml"} == models
    assert not list(home.glob("recovery/*/*"))


def test_a_step_that_outlasts_the_timeout_fails_the_run(directory):
    step = '[[steps]]\ntool = "send_code"\narguments = { code = "import threading; threading.Event().wait(60)" }\n'
    result = run_routine(directory, f"{OPEN_BUILDING}timeout_minutes = 0.05\n{step}")
    assert (result.returncode, "exceeded the time limit" in result.stderr) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="Roamer.exe is a shell script here")
def test_a_hidden_navisworks_is_closed_after_a_failure_and_its_work_is_kept(directory, home, tmp_path):
    scenes.generate_scene(directory / "tower.nwc", "revit", 20)
    variables = build_environment(home, tmp_path / "appdata")
    variables[DIRECTORIES_VARIABLE] = create_standin_directory(tmp_path, DEFAULT_YEAR, tmp_path / "appdata")
    failing = '[[steps]]\ntool = "goto_viewpoint"\narguments = { name = "Absent" }\n'
    result = run_routine(directory, 'open = ["tower.nwc"]\n' + SAVE_SET + failing, **variables)
    launched = read_log(home)[0]["reply"]
    assert (result.returncode, launched["visible"]) == (1, False)
    assert not psutil.pid_exists(launched["pid"]) or psutil.Process(launched["pid"]).status() == psutil.STATUS_ZOMBIE
    assert not list(home.glob("targets/*.json")), "a plug-in that exits in order removes its discovery file"

    reopen = f"open = '{get_kept_path(result.stdout)}'\n[[steps]]\ntool = 'list_sets'\n"
    result = run_routine(directory, reopen + "fail_if = \"FROM reply WHERE name = 'Doors'\"\n", **variables)
    assert (result.returncode, "Unsaved" in result.stdout) == (3, False)


def test_call_saves_on_request_and_otherwise_says_where_the_work_is(directory):
    model, project = directory / "structure.ifc", directory / "site.nwdproj"
    original = model.read_bytes()
    door_guid = re.search(rb"IFCDOOR\(.(.{22})", original)[1].decode()
    edit = ["call", "set_properties", f"item_ids={door_guid}", "category=Site", 'values={"Zone": "North-7"}']
    unsaved = run_command(*edit, "--open", model)
    assert (unsaved.returncode, model.read_bytes()) == (0, original)
    assert get_kept_path(unsaved.stderr).is_file()

    assert run_command(*edit, "--open", model, "--save-as", directory / "copy.ifc").returncode == 0
    assert (model.read_bytes(), b"North-7" in (directory / "copy.ifc").read_bytes()) == (original, True)

    saved = run_command(*edit, "--open", model, "--save")
    assert (saved.returncode, saved.stderr.strip()) == (0, f"Saved {model}")
    assert b"North-7" in model.read_bytes()

    add_set = ["call", "save_set", "item_ids=model:structure.ifc"]
    without_file = run_command(*add_set, "name=A", "--open", model, "--save")
    assert (without_file.returncode, get_kept_path(without_file.stderr).is_file()) == (1, True)
    assert run_command(*add_set, "name=A", "--open", model, "--save-as", project).returncode == 0
    assert run_command(*add_set, "name=B", "--open", project, "--save").stderr.strip() == f"Saved {project}"
    assert json.loads(run_command("call", "list_sets", "--open", project).stdout)["total"] == 2
    assert run_command("--read-only", "call", "list_sets", "--open", project, "--save").returncode == 2
