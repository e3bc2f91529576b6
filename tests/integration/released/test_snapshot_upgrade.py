"""A model snapshot of 0.1.0 shows the model's changes, and none of the reader's."""

import shutil
from pathlib import Path

import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from nwd_gateway.features.model_diff.version_1 import is_misreading
from nwd_host.contract.bulk_reads import TypedValue
from tests.integration.released.recorded_data import PIPE_ARGUMENTS
from tests.standin import scenes
from tests.support.audit_models import create_wall, create_walls

PIPES = {name: Solid(*arguments) for name, arguments in PIPE_ARGUMENTS.items()}
SOLIDS = create_walls(4) | PIPES | {"Short": create_wall(20)}


def write_solids(path, solids, first_rating="EI30"):
    """Write `solids` to `path` as `record_model_snapshot.py` does, with `first_rating` on the first."""
    writer = IfcWriter("pipes", millimeters=False, guid_seed="snapshot")
    storey = writer.add_storey("Ground", 0.0)
    for index, (name, solid) in enumerate(solids.items()):
        element = writer.add_product("IfcBuildingElementProxy", name, storey, solid)
        writer.add_properties(element, "Data", {"FireRating": "EI30" if index else first_rating})
    return writer.write(path)


def install_snapshot(host, name):
    (host.home / "snapshots").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("0.1.0-snapshots") / f"{name}.model.gz", host.home / "snapshots")
    return f"snapshot:{name}"


def test_the_same_file_shows_no_change(ifc_host, tmp_path):
    agent = ifc_host.open(write_solids(tmp_path / "pipes.ifc", SOLIDS))
    reply = agent.call("compare_models", before=install_snapshot(ifc_host, "pipes"))
    assert (reply["total"], reply["counts"]["unchanged"]) == (0, len(SOLIDS))


def test_real_changes_show_and_one_that_the_mesher_could_explain_is_undecided(ifc_host, tmp_path):
    changed = {
        "Pipe 1": PIPES["Pipe 1"]._replace(start=(10, 1, 1.08)),
        "Pipe 2": PIPES["Pipe 2"]._replace(length=3.5),
        "Pipe 3": PIPES["Pipe 3"]._replace(height=0.2),
        "Short": create_wall(20, length=3.0),
    }
    path = write_solids(tmp_path / "pipes.ifc", SOLIDS | changed, first_rating="EI60")
    agent, snapshot = ifc_host.open(path), install_snapshot(ifc_host, "pipes")
    rows = agent.fetch_rows("compare_models", before=snapshot)
    expected = [("moved", "Pipe 1"), ("reshaped", "Pipe 2"), ("reshaped", "Short"), ("property", "Wall 0")]
    assert [(row["change"], row["name"]) for row in rows] == expected
    assert agent.call("compare_models", before=snapshot)["undecided"] == 1
    assert [row["name"] for row in agent.fetch_rows("compare_models", before=snapshot, only="undecided")] == ["Pipe 3"]


def test_a_federated_revit_export_shows_no_change(navisworks_host, tmp_path):
    first = scenes.generate_scene(tmp_path / "a.nwc", "revit", 15)
    second = scenes.generate_scene(tmp_path / "b.nwc", "revit", 15, first_id=200000, offset=(0, 0.05, 0))
    agent = navisworks_host.agent
    agent.call(
        "open_file", path=str(scenes.federate_scenes(tmp_path / "site.nwd", first, second)), discard_changes=True
    )
    reply = agent.call("compare_models", before=install_snapshot(navisworks_host, "site"))
    assert (reply["rows"], reply["counts"]["unchanged"]) == ([], 30)


@pytest.mark.parametrize(
    ("stored", "current", "expected"),
    [
        (TypedValue("number", 2), TypedValue("W", 2000.0), True),
        (TypedValue("number", 2), TypedValue("W", 3000.0), False),
        (TypedValue("number", 20), TypedValue("K", 293.15), True),
        (TypedValue("number", 20), TypedValue("K", 295.15), False),
        ("T\ufffdr", "Tür", True),
        ("T\ufffdr", "Wand", False),
        ("1", "\U00020bb71", True),
        (None, "EI60", False),
    ],
)
def test_a_value_differs_by_the_reader_or_by_an_edit(stored, current, expected):
    assert is_misreading("data::value", stored, current) is expected
