"""The stand-in's scenes have the structure of real Revit exports."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.standin import DEFAULT_YEAR, require_mono, scenes
from tests.support.harness import require_shared_file, start_gateway

PRELUDE = """
from Autodesk.Navisworks.Api import Application
models = Application.ActiveDocument.Models
items = list(models.RootItemDescendantsAndSelf)
elements = [item for item in items if item.PropertyCategories.FindCategoryByName("LcRevitData_Element") is not None]
definitions = [item.Children.First for item in items if item.ClassName == "LcRevitInstance"]
"""


def evaluate_script(agent, code):
    return agent.call("send_code", code=PRELUDE + code, language="python")["result"]


@pytest.fixture(params=["generated", "json"])
def federation(request, tmp_path):
    """An NWD of two Revit exports with 40 elements, among them at least two doors of one definition."""
    if request.param == "json":
        subprocess.run([sys.executable, require_shared_file("tools/make-revit-scenes"), tmp_path, "2", "5"], check=True)
        return tmp_path / "federated.nwd"
    architecture = scenes.generate_scene(tmp_path / "architecture.nwc", "revit", 30)
    services = scenes.generate_scene(tmp_path / "services.nwc", "revit", 10, first_id=500000, offset=(0, 0.05, 0))
    return scenes.federate_scenes(tmp_path / "federated.nwd", architecture, services)


def test_nwd_is_one_model_with_a_partition_per_file(navisworks_host, federation):
    agent = navisworks_host.agent
    agent.call("open_file", path=str(federation), discard_changes=True)
    code = "[models.Count, len(elements), [item.DisplayName for item in models.First.RootItem.Children]]"
    assert evaluate_script(agent, code) == [1, 40, ["architecture.nwc", "services.nwc"]]
    code = "[sum(tab.Properties.Count for tab in item.PropertyCategories) for item in elements]"
    assert all(115 <= property_count <= 259 for property_count in evaluate_script(agent, code))


def test_instances_of_a_definition_hide_and_take_colors_together(navisworks_host, federation):
    agent = navisworks_host.agent
    agent.call("open_file", path=str(federation), discard_changes=True)
    code = """
from Autodesk.Navisworks.Api import Color
first = definitions[0]
def count_colored(red):
    return sum(item.FindFirstGeometry().PermanentColor.R == red for item in definitions)
models.SetHidden(first.Self, True)
models.OverridePermanentColor(first.Self, Color(1.0, 0.0, 0.0))
counts = [len(list(first.Instances)), sum(item.IsHidden for item in definitions), count_colored(1)]
models.OverridePermanentColor(first.Parent.Self, Color(0.0, 0.0, 1.0))
[*counts, count_colored(0)]
"""
    instance_count, hidden_count, red_count, blue_count = evaluate_script(agent, code)
    assert hidden_count == red_count == instance_count > blue_count == 1


def test_command_serves_until_standard_input_closes(home, tmp_path):
    require_mono()
    command = [sys.executable, "-m", "tests.standin", "--year", str(DEFAULT_YEAR), "--costs"]
    project_directory = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=project_directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"ready"
        with start_gateway(home) as agent:
            agent.call("open_file", path=str(scenes.generate_scene(tmp_path / "tower.nwc", "revit", 10)))
            assert agent.call("find_items_by_name", name="Door 1", exact=True)["total"] == 1
        process.stdin.close()
        assert process.wait(60) == 0
    assert not list(home.glob("targets/*.json"))
