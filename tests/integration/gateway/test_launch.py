import os
from contextlib import suppress

import psutil
import pytest

from nwd_host.common.installations import DIRECTORIES_VARIABLE
from tests.standin import DEFAULT_YEAR, Standin, scenes
from tests.standin.instance import build_environment
from tests.standin.launchers import create_program_directory, create_standin_directory
from tests.support.harness import start_gateway

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Roamer.exe is a shell script here")


def test_a_launched_navisworks_has_the_files_and_outlives_the_gateway(home, tmp_path, building):
    other_year = 2023 if DEFAULT_YEAR == 2022 else 2022
    directories = [
        create_standin_directory(tmp_path, DEFAULT_YEAR, tmp_path / "appdata"),
        create_program_directory(tmp_path, other_year, "exit 3"),
    ]
    for path in building:
        scenes.export_scene(path)
    variables = build_environment(home, tmp_path / "appdata") | {DIRECTORIES_VARIABLE: os.pathsep.join(directories)}
    with start_gateway(home, **variables) as agent:
        assert str(DEFAULT_YEAR) in agent.expect_error("launch_target", year=2019)["hint"]
        assert agent.expect_error("launch_target", files=[str(tmp_path / "none.nwd")])["code"] == "NOT_FOUND"
        assert "ended as it started" in agent.expect_error("launch_target", year=other_year)["message"]
        reply = agent.call("launch_target", year=DEFAULT_YEAR, files=list(map(str, building)), hidden=True)
        process = psutil.Process(reply["pid"])
        assert agent.call("get_current_target")["target"]["pid"] == process.pid
        assert process not in psutil.Process().children(recursive=True)
    try:
        standin = Standin(home, process.pid, DEFAULT_YEAR)
        assert standin.run_command("document")["models"] == ["structure.ifc", "services.ifc"]
        assert not any("Navisworks" in title for title in standin.run_command("windows"))
    finally:
        with suppress(psutil.Error):
            process.kill()
