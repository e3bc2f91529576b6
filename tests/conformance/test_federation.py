import os
import shutil

import pytest

from tests.standin import scenes
from tests.support.audit_models import create_wall, create_walls, list_item_names, write_model
from tests.support.harness import require_shared_file

STOREYS = {"Ground": 0.0, "First": 3.0, "Second": 6.0}


def get_problems(agent):
    return {row["check"]: row for row in agent.fetch_rows("check_federation") if row["severity"] != "note"}


@pytest.fixture
def model_pair(tmp_path):
    return [write_model(tmp_path / f"{name}.ifc", create_walls(), seed=name, storeys=STOREYS) for name in ("a", "b")]


def test_a_valid_federation_is_reported_as_fit(agent):
    reply = agent.call("check_federation")
    assert reply["fit"] is True
    assert reply["summary"].startswith("Fit for coordination: 2 model(s)")
    assert [row[:2] for row in reply["rows"]] == [["note", "storeys"]]


def test_a_changed_file_is_reported_until_it_is_refreshed(host, model_pair, tmp_path):
    agent = host.open(*model_pair)
    host.prepare_file(write_model(model_pair[0], create_walls(9), seed="a", storeys=STOREYS))
    agent.call("import_model", path=host.prepare_file(write_model(tmp_path / "c.ifc", create_walls(), seed="c")))
    problems = get_problems(agent)
    assert list(problems) == ["changed_file"]
    assert list_item_names(agent, problems["changed_file"]["handle"]) == ["a.ifc"]
    agent.call("update_models", action="remove", model="c.ifc", discard_changes=True)
    assert list(get_problems(agent)) == ["changed_file"]
    agent.call("update_models")
    assert get_problems(agent) == {}


def test_a_deleted_file_is_an_error(host, model_pair):
    agent = host.open(*model_pair)
    model_pair[1].unlink()
    problems = get_problems(agent)
    assert [(check, row["severity"]) for check, row in problems.items()] == [("missing_file", "error")]
    assert list_item_names(agent, problems["missing_file"]["handle"]) == ["b.ifc"]


def test_a_project_opened_without_one_of_its_files(ifc_host, model_pair, tmp_path):
    agent = ifc_host.open(*model_pair)
    agent.call("save_file", path=str(tmp_path / "site.nwdproj"))
    agent.call("close_file")
    model_pair[1].unlink()
    agent.call("open_file", path=str(tmp_path / "site.nwdproj"))
    assert list(get_problems(agent)) == ["missing_file"]


def test_a_reopened_nwf_loads_the_changed_files(navisworks_host, model_pair, tmp_path):
    agent = navisworks_host.open(*model_pair)
    agent.call("save_file", path=str(tmp_path / "site.nwf"))
    navisworks_host.prepare_file(write_model(model_pair[0], create_walls(9), seed="a", storeys=STOREYS))
    assert list(get_problems(agent)) == ["changed_file"]
    navisworks_host.standin.run_command("open", path=str(tmp_path / "site.nwf"))
    assert get_problems(agent) == {}


def test_the_files_inside_an_nwd_are_not_missing(navisworks_host, model_pair, tmp_path):
    agent = navisworks_host.open(*model_pair)
    navisworks_host.standin.run_command("save", path=str(tmp_path / "site.nwd"))
    for path in model_pair:
        path.unlink()
    assert get_problems(agent) == {}
    navisworks_host.standin.run_command("open", path=str(tmp_path / "site.nwd"))
    assert get_problems(agent) == {}


def test_a_source_newer_than_its_nwc(navisworks_host, tmp_path):
    cache = scenes.generate_scene(tmp_path / "tower.nwc", "revit", 30)
    agent = navisworks_host.agent
    agent.call("open_file", path=str(cache), discard_changes=True)
    assert get_problems(agent) == {}
    (source := tmp_path / "tower.rvt").touch()
    os.utime(source, (cache.stat().st_mtime + 60,) * 2)
    assert get_problems(agent)["changed_file"]["finding"] == "tower.rvt is newer than tower.nwc."


@pytest.mark.parametrize("copy", ["a.ifc", "a (1).ifc"])
def test_a_model_appended_twice_is_one_finding(host, model_pair, tmp_path, copy):
    if copy != "a.ifc":
        shutil.copy(model_pair[0], tmp_path / copy)
    agent = host.open(*model_pair, tmp_path / copy)
    problems = get_problems(agent)
    assert list(problems) == ["appended_twice"]
    assert "#3" in problems["appended_twice"]["what_to_do"]
    agent.call("update_models", action="remove", model="#3", discard_changes=True)
    assert get_problems(agent) == {}


@pytest.mark.parametrize(
    ("defect", "check", "expected_text"),
    [
        ({"offset": (155_000, 463_000, 0)}, "far_away", "(155000, 463000, 0) m"),
        ({"scale": 1000}, "scale", "4000 m long"),
        ({"scale": 0.001}, "scale", "mm across"),
        ({"scale": 1 / 0.3048}, "scale", "3.281 times"),
        ({"storeys": {"Ground": 0.0, "First": 4.0}}, "storeys", "First at 4 m, not 3 m"),
        ({"storeys": {"L0": 41.2, "L1": 44.2}}, "storeys", "L0 at 41.2 m"),
    ],
)
def test_a_misplaced_model_reports_only_the_root_cause(host, model_pair, tmp_path, defect, check, expected_text):
    faulty = write_model(tmp_path / "c.ifc", create_walls(), seed="c", **{"storeys": STOREYS} | defect)
    problems = get_problems(host.open(*model_pair, faulty))
    assert list(problems) == [check]
    assert problems[check]["finding"].startswith("c.ifc")
    assert expected_text in problems[check]["finding"]


@pytest.mark.parametrize(("shift", "expected"), [(0.1, []), (30, ["shifted"]), (150, [])])
def test_a_model_that_partly_overlaps_the_same_outline_is_shifted(host, tmp_path, shift, expected):
    row = {f"Wall {index}": create_wall(index * 3) for index in range(25)}
    offsets = {"a": shift, "b": 0, "c": 0}
    paths = [write_model(tmp_path / f"{name}.ifc", row, seed=name, offset=(x, 0, 0)) for name, x in offsets.items()]
    problems = get_problems(host.open(*paths))
    assert list(problems) == expected
    assert all(
        problem["finding"] == "a.ifc has the outline of b.ifc, about (30, 0) m aside." for problem in problems.values()
    )


def test_stray_elements_are_in_the_handle(host, tmp_path):
    agent = host.open(write_model(tmp_path / "a.ifc", create_walls(20) | {"Lost": create_wall(9000)}))
    problems = get_problems(agent)
    assert list(problems) == ["stray_elements"]
    assert list_item_names(agent, problems["stray_elements"]["handle"]) == ["Lost"]


def test_a_guid_on_two_different_elements(host, model_pair, tmp_path):
    other = write_model(tmp_path / "c.ifc", {"Wall 1": create_wall(10), "Own": create_wall(20)}, seed="a")
    agent = host.open(model_pair[0], other)
    assert list_item_names(agent, get_problems(agent)["duplicate_guids"]["handle"]) == ["Wall 1", "Wall 1"]


def test_empty_sets_and_unreliable_clash_tests_are_reported(host, model_pair):
    agent = host.open(*model_pair)
    agent.call("save_set", name="Nothing", filters=[{"value": "no such name"}])
    agent.call("save_clash_test", name="Blind", a="set:Nothing", b="model:b.ifc")
    agent.call("save_clash_test", name="A vs B", a="model:a.ifc", b="model:b.ifc")
    problems = get_problems(agent)
    assert list(problems) == ["test_empty_side", "test_never_run", "empty_set"]
    assert [row["finding"].split(": ")[1] for row in list(problems.values())[:2]] == ["Blind.", "A vs B."]
    agent.call("run_clash_tests", tests="A vs B")
    assert list(get_problems(agent)) == ["test_empty_side", "empty_set"]
    agent.call("save_clash_test", name="A vs B", tolerance="25 mm")
    assert list_item_names(agent, get_problems(agent)["test_outdated"]["handle"]) == ["a.ifc", "b.ifc"]


def test_the_handle_of_an_empty_set_can_replace_or_delete_it(host, model_pair):
    agent = host.open(*model_pair)
    for name in ("Checks/Doors", "Checks/Windows"):
        agent.call("save_set", name=name, filters=[{"value": "no such name"}])
    agent.call("save_clash_test", name="Blind", a="set:Checks/Doors", b="set:Checks/Windows")
    blind, doors, windows = (row["handle"] for row in agent.fetch_rows("check_federation"))
    assert (doors, windows) == ("set:Checks/Doors", "set:Checks/Windows")
    assert agent.call("select_items", item_ids=[blind, doors])["selected"] == 0
    agent.call("save_set", name=doors, filters=[{"value": "Wall 1", "operator": "equals"}], overwrite=True)
    agent.call("edit_saved_item", name=windows, delete=True)
    assert "empty_set" not in get_problems(agent)
    assert list_item_names(agent, doors) == ["Wall 1", "Wall 1"]


def test_a_set_whose_property_has_become_ambiguous_is_faulty_and_hides_no_other_finding(ifc_host, model_pair):
    agent = ifc_host.open(model_pair[0])
    agent.call("save_set", name="Rated", filters=[{"property": "FireRating", "value": "EI30"}])
    agent.call("save_set", name="Nothing", filters=[{"value": "no such name"}])
    agent.call("save_clash_test", name="Blind", a="set:Rated", b="model:a.ifc")
    agent.call("set_properties", item_ids=agent.find_item_id("Wall 1"), values={"Review::FireRating": "EI60"})
    problems = get_problems(agent)
    assert set(problems) == {"faulty_set", "empty_set", "test_empty_side"}
    assert problems["faulty_set"]["handle"] == "set:Rated"
    assert "FireRating" in problems["faulty_set"]["finding"]


def test_a_public_federation_has_no_errors_or_warnings(ifc_host):
    files = [require_shared_file(f"data/ifc/pcert-{name}.ifc") for name in ("architecture", "structural", "hvac")]
    assert get_problems(ifc_host.open(*files)) == {}


def test_bad_input(agent):
    assert agent.expect_error("check_federation", cursor="nonsense")["code"] == "INVALID_ARGUMENT"
    agent.call("close_file", discard_changes=True)
    assert agent.expect_error("check_federation")["code"] == "NO_DOCUMENT"
