import numpy as np
import PIL.Image
import pytest
import trimesh


def test_exported_items_load_in_each_format(agent, tmp_path):
    door, column = agent.find_item_id("Door 1.A1"), agent.find_item_id("Column 1.B2")
    agent.call("set_appearance", item_ids=door, color="#FF0000")
    agent.call("hide_items", item_ids=column)
    for name, bounds in (
        ("a.stl", [[4.8, -0.025, 0], [6.2, 6.2, 3.25]]),
        ("a.obj", [[4.8, -0.025, 0], [6.2, 6.2, 3.25]]),
        ("a.glb", [[4.8, 0, -6.2], [6.2, 3.25, 0.025]]),
    ):
        reply = agent.call("export_model", path=str(tmp_path / name), item_ids=[door, column])
        assert (reply["elements"], reply["triangles"]) == (2, 24)
        scene = trimesh.load_scene(tmp_path / name)
        assert scene.bounds == pytest.approx(np.array(bounds), abs=1e-5)
        volume = sum(mesh.volume for mesh in scene.geometry.values())
        assert volume == pytest.approx(0.05 * 2.1 + 0.16 * 3.25, abs=1e-5)
    colors = {name.split(" [")[0]: mesh.visual.material.baseColorFactor for name, mesh in scene.geometry.items()}
    assert colors["Door 1.A1"].tolist() == [255, 0, 0, 255]
    assert colors["Column 1.B2"][1] > 0
    assert "\no Door 1.A1 [" in "\n" + (tmp_path / "a.obj").read_text(encoding="utf-8")
    assert {path.name for path in tmp_path.glob("*.*")} == {"a.stl", "a.obj", "a.glb"}

    agent.call("export_model", path=str(tmp_path / "all.glb"))
    names = {name.split(" [")[0] for name in trimesh.load_scene(tmp_path / "all.glb").geometry}
    assert {"Door 1.A1", "Duct 3.C3"} <= names
    assert not {"Column 1.B2", "Room 1.A1"} & names


def test_png_export_and_invalid_exports(agent, tmp_path):
    path = tmp_path / "view.png"
    agent.call("set_view", preset="isometric")
    agent.call("export_model", path=str(path), width=160, height=90)
    with PIL.Image.open(path) as image:
        assert image.size == (160, 90)
        assert len(image.getcolors(160 * 90)) > 2
    assert agent.expect_error("export_model", path=str(path))["code"] == "FILE_EXISTS"
    assert agent.expect_error("export_model", path=str(tmp_path / "a.dwg"))["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("export_model", path=str(tmp_path / "a.fbx"))["code"] == "UNSUPPORTED"
    assert (
        "geometry" in agent.expect_error("export_model", path=str(tmp_path / "a.glb"), item_ids="selection")["message"]
    )
    assert list(tmp_path.glob("*.*")) == [path]


def test_fbx_contains_the_requested_items_and_leaves_the_document_unchanged(start_navisworks, building, tmp_path):
    host = start_navisworks()
    host.standin.run_command("install_fbx_exporter")
    agent, path = host.open(building.structure), tmp_path / "a.fbx"
    undo_label = agent.call("hide_items", item_ids=agent.find_item_id("Door 1.A1"))["undo"]
    agent.call("export_model", path=str(path), item_ids=agent.find_item_id("Door 1.A1"))
    assert path.read_text(encoding="utf-8").splitlines() == ["Door 1.A1"]
    agent.call("export_model", path=str(path), overwrite=True)
    visible = path.read_text(encoding="utf-8").splitlines()
    assert "Door 1.A2" in visible
    assert "Door 1.A1" not in visible
    assert undo_label in str(agent.call("undo"))
