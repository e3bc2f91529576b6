import gzip
import secrets

import pytest

from tests.support.audit_models import create_wall, create_walls, list_item_names, write_model
from tests.support.harness import require_shared_file

EXPECTED = {
    ("added", "New", None),
    ("removed", "Wall 0", None),
    ("moved", "Wall 1", "centre"),
    ("moved", "Wall 2", "centre (rotated)"),
    ("reshaped", "Wall 3", "size"),
    ("reshaped", "Wall 4", "shape, within the same size"),
    ("property", "Wall 5", "Pset_WallCommon::FireRating"),
}


def write_revised_model(path, **options):
    """Write one change of each kind, and Wall 6 moved by less than the tolerance."""
    solids = create_walls(24) | {
        "New": create_wall(30),
        "Wall 1": create_wall(0.5, 5),
        "Wall 2": create_wall(2, 8, along="y"),
        "Wall 3": create_wall(0, 15, length=4.5),
        "Wall 6": create_wall(0.002, 30),
    }
    del solids["Wall 0"]
    return write_model(path, solids, ratings={"Wall 5": "EI60"}, with_openings=["Wall 4"], **options)


def get_changes(agent, **arguments):
    return {(row["change"], row["name"], row["what"]) for row in agent.fetch_rows("compare_models", **arguments)}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("revisions") / "first.ifc", create_walls(24))


@pytest.fixture(scope="module")
def second(first):
    return write_revised_model(first.with_name("second.ifc"))


@pytest.fixture
def name():
    return f"week {secrets.token_hex(3)}"


@pytest.mark.revit
def test_each_kind_of_change_with_its_values_and_handle(host, first, second):
    agent = host.open(second)
    reply = agent.call("compare_models", before=str(first))
    rows = {row["name"]: row for row in agent.fetch_rows("compare_models", before=str(first), max_items=3)}
    assert {(row["change"], row["name"], row["what"]) for row in rows.values()} == EXPECTED
    assert reply["counts"] == {
        **{"added": 1, "removed": 1, "moved": 2, "reshaped": 2, "property": 1, "guid": 0},
        "unchanged": 18,
    }
    values = {name: (rows[name]["old"], rows[name]["new"]) for name in ("Wall 1", "Wall 3", "Wall 5")}
    assert values == {
        "Wall 1": ([2, 5, 1.5], [2.5, 5, 1.5]),
        "Wall 3": ([4, 0.2, 3], [4.5, 0.2, 3]),
        "Wall 5": ("EI30", "EI60"),
    }
    assert {kind: list_item_names(agent, handle) for kind, handle in reply["handles"].items()} == {
        "added": ["New"],
        "moved": ["Wall 1", "Wall 2"],
        "reshaped": ["Wall 3", "Wall 4"],
        "property": ["Wall 5"],
    }
    assert (rows["Wall 0"]["id"], rows["New"]["id"]) == (None, agent.find_item_id("New"))


def test_two_open_models_and_the_tolerance(host, first, second):
    agent = host.open(first, second)
    sides = {"before": "model:first.ifc", "after": "model:second.ifc"}
    assert get_changes(agent, **sides) == EXPECTED
    assert list_item_names(agent, agent.call("compare_models", **sides)["handles"]["removed"]) == ["Wall 0"]
    assert get_changes(agent, **sides, tolerance="1 mm") - EXPECTED == {("moved", "Wall 6", "centre")}
    assert get_changes(agent, before="model:first.ifc", only="added") == {("added", "New", None)}


@pytest.mark.revit
def test_a_whole_model_shift_is_reported_once(host, first, tmp_path):
    agent = host.open(first, write_revised_model(tmp_path / "far.ifc", offset=(155_000, 463_000, 12)))
    reply = agent.call("compare_models", before="model:first.ifc")
    assert reply["shifted"] == {"far.ifc": [155_000, 463_000, 12]}
    assert get_changes(agent, before="model:first.ifc") == EXPECTED


@pytest.mark.parametrize("offset", [(0, 0, 0), (100, -7.5, 0)])
def test_new_guids_are_reported_once_and_matched_by_position(host, first, tmp_path, offset):
    agent = host.open(first, write_revised_model(tmp_path / "again.ifc", seed="two", offset=offset))
    reply = agent.call("compare_models", before="model:first.ifc")
    assert reply["matched_by_position"] == ["again.ifc"]
    assert reply.get("shifted") == ({"again.ifc": list(offset)} if any(offset) else None)
    assert get_changes(agent, before="model:first.ifc") == EXPECTED


@pytest.mark.revit
def test_a_snapshot_outlives_its_files(host, building, tmp_path, name):
    path = write_model(tmp_path / "walls.ifc", create_walls(24))
    agent = host.open(building.services, path)
    saved = agent.call("compare_models", save_as=name)["saved"]
    assert get_changes(agent, before=saved) == set()
    host.prepare_file(write_revised_model(path))
    agent.call("update_models")
    assert get_changes(agent, before=saved) == EXPECTED
    assert agent.expect_error("compare_models", save_as=name.upper())["code"] == "FILE_EXISTS"
    assert agent.fetch_rows("compare_models")[0]["snapshot"] == saved == f"snapshot:{name}"


@pytest.mark.revit
def test_an_edit_shows_at_once_but_hiding_and_coloring_do_not(agent, name):
    saved = agent.call("compare_models", save_as=name)["saved"]
    door = agent.find_item_id("Door 1.A1")
    agent.call("hide_items", item_ids=door)
    agent.call("set_appearance", item_ids=door, color="red")
    assert get_changes(agent, before=saved) == set()
    agent.call("set_properties", item_ids=door, category="Review", values={"By": "Ann"})
    assert get_changes(agent, before=saved) == {("property", "Door 1.A1", "Review::By")}


def test_a_file_equals_its_loaded_model(agent, building):
    for path in building:
        reply = agent.call("compare_models", before=str(path))
        assert (reply["after"], reply["rows"], "not_compared" in reply) == (path.name, [], False)
        assert reply["counts"]["unchanged"] > 50


def test_one_changed_global_id_is_the_only_change(ifc_host):
    before, after = (str(require_shared_file(f"data/ifc/hhs-office-structure-rev{n}.ifczip")) for n in (1, 2))
    (row,) = ifc_host.agent.fetch_rows("compare_models", before=before, after=after)
    assert (row["change"], row["type"]) == ("guid", "IfcColumn")
    assert row["old"] != row["new"] == row["guid"]


def test_a_reissued_precast_floor_is_matched_by_position(ifc_host):
    before, after = (require_shared_file(f"data/ifc/schependomlaan-floor1-rev{n}.ifc") for n in (1, 2))
    reply = ifc_host.open(after).call("compare_models", before=str(before))
    assert reply["matched_by_position"] == [after.name]
    assert reply["counts"]["added"] - reply["counts"]["removed"] == 1
    assert reply["counts"]["added"] < 35


def test_invalid_arguments_are_rejected(host, agent, first, tmp_path, name):
    (broken := tmp_path / "broken.ifc").write_text("not IFC", encoding="utf-8")
    for arguments, code in [
        ({"before": str(tmp_path / "none.ifc")}, "NOT_FOUND"),
        ({"before": str(broken)}, "INVALID_FILE"),
        ({"before": "last week.nwd"}, "INVALID_ARGUMENT"),
        ({"before": "model:none.ifc"}, "NOT_FOUND"),
        ({"before": "snapshot:none"}, "NOT_FOUND"),
        ({"before": str(first)}, "INVALID_ARGUMENT"),
        ({"before": str(first), "tolerance": -1}, "INVALID_ARGUMENT"),
        ({"before": str(first), "tolerance": "5 kg"}, "INVALID_ARGUMENT"),
        ({"before": str(first), "save_as": name}, "INVALID_ARGUMENT"),
        ({"after": str(first)}, "INVALID_ARGUMENT"),
        ({"save_as": "../outside"}, "INVALID_ARGUMENT"),
        ({"save_as": "NUL"}, "INVALID_ARGUMENT"),
    ]:
        assert agent.expect_error("compare_models", **arguments)["code"] == code, arguments


def test_a_newer_or_damaged_snapshot_is_refused(ifc_host, first, name):
    agent = ifc_host.open(first)
    saved = agent.call("compare_models", save_as=name)["saved"]
    path = ifc_host.home / "snapshots" / f"{name}.model.gz"
    content = path.read_bytes()
    path.write_bytes(gzip.compress(gzip.decompress(content).replace(b'"version":2', b'"version":3')))
    assert "newer" in agent.expect_error("compare_models", before=saved)["message"]
    path.write_bytes(content[:-40])
    assert "damaged" in agent.expect_error("compare_models", before=saved)["message"]


def test_a_model_that_is_not_loaded_does_not_count_as_removed(ifc_host, first, tmp_path):
    agent = ifc_host.open(first, missing_path := write_model(tmp_path / "gone.ifc", create_walls(), seed="two"))
    agent.call("save_file", path=str(tmp_path / "site.nwdproj"))
    agent.call("close_file")
    missing_path.unlink()
    agent.call("open_file", path=str(tmp_path / "site.nwdproj"))
    assert "not loaded" in agent.expect_error("compare_models", before="model:first.ifc")["message"]


def test_an_empty_model_on_either_side(host, first, tmp_path, name):
    agent = host.open(first, write_model(tmp_path / "empty.ifc", {}))
    saved = agent.call("compare_models", after="model:empty.ifc", save_as=name)["saved"]
    assert agent.call("compare_models", before=saved, after="model:first.ifc")["counts"]["added"] == 24
    assert agent.call("compare_models", before="model:first.ifc", after=saved)["counts"]["removed"] == 24
    assert "empty_model" in [row["check"] for row in agent.fetch_rows("check_federation")]
