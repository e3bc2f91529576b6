import ifcopenshell

from tests.support.clash_models import get_clashes_by_pair, make_beam, make_duct, save_and_run_test, write_bars


def test_an_element_with_no_mesh_is_reported_as_not_tested(ifc_host, tmp_path):
    bars = {"Truss": {"Beam": make_beam()}, "Duct": make_duct(), "Bodiless": ("IfcDuctSegment", None)}
    agent = ifc_host.open(write_bars(tmp_path / "bars.ifc", bars))
    agent.call("save_clash_test", name="All", a="model:bars")
    reply = agent.call("run_clash_tests")
    assert dict(zip(reply["columns"], reply["rows"][0], strict=True))["not_tested"] == 1
    rows = agent.fetch_rows("batch_get_properties", item_ids=reply["not_tested"]["handle"], columns="model")
    assert [row["name"] for row in rows] == ["Bodiless"]


def test_a_side_with_only_spaces_is_empty(ifc_host, tmp_path):
    files = {"frame": {"Beam": make_beam()}, "rooms": {"Hall": ("IfcSpace", make_beam()[1])}}
    agent = ifc_host.open(*(write_bars(tmp_path / f"{name}.ifc", bars) for name, bars in files.items()))
    agent.call("save_clash_test", name="Rooms", a="model:frame", b="model:rooms")
    assert "empty" in agent.expect_error("run_clash_tests")["message"]


def test_a_georeferenced_model_gives_the_same_clash(ifc_host, tmp_path):
    outcomes = []
    for x in (0, 5_400_000.25):
        agent = ifc_host.open(write_bars(tmp_path / f"at-{x}.ifc", {"Beam": make_beam(x), "Duct": make_duct(x)}))
        save_and_run_test(agent, a=agent.find_item_id("Beam"), b=agent.find_item_id("Duct"))
        row = get_clashes_by_pair(agent)["Beam", "Duct"]
        outcomes.append((row["distance"], abs(row["point"][0] - x) < 0.2))
    assert outcomes[0] == outcomes[1] == (outcomes[0][0], True)


def test_curved_and_moved_grid_axes_are_followed(ifc_host, tmp_path):
    path = write_bars(tmp_path / "bars.ifc", {"Beam": make_beam(110), "Duct": make_duct(110)})
    file = ifcopenshell.open(path)

    def create_point(*coordinates):
        return file.createIfcCartesianPoint([float(coordinate) for coordinate in coordinates])

    center = file.createIfcAxis2Placement2D(create_point(0, 0))
    rings = [
        file.createIfcGridAxis(f"R{radius}", file.createIfcCircle(center, float(radius)), True)
        for radius in (5, 10, 15)
    ]
    spokes = [
        file.createIfcGridAxis(tag, file.createIfcIndexedPolyCurve(file.createIfcCartesianPointList2D(ends)), True)
        for tag, ends in (("1", [(0.0, 0.0), (20.0, 0.0)]), ("2", [(0.0, 0.0), (0.0, 20.0)]))
    ]
    placement = file.createIfcLocalPlacement(None, file.createIfcAxis2Placement3D(create_point(100, 0, 0)))
    file.createIfcGrid(ifcopenshell.guid.new(), ObjectPlacement=placement, UAxes=spokes, VAxes=rings)
    file.write(path)
    agent = ifc_host.open(path)
    save_and_run_test(agent, a=agent.find_item_id("Beam"), b=agent.find_item_id("Duct"))
    assert get_clashes_by_pair(agent)["Beam", "Duct"]["grid"] == "R10-1"
