import numpy as np
import pytest
import trimesh

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid

FAR = np.array([512_345.0, 6_123_456.0, 0.0])


def measure_named(agent, a, b=None, **arguments):
    return agent.call("measure", a=agent.find_item_id(a), **({"b": agent.find_item_id(b)} if b else {}), **arguments)


def find_type_handle(agent, name):
    return agent.call("find_items", filters=[{"property": "type", "operator": "equals", "value": name}])["handle"]


@pytest.mark.revit
def test_distances_and_headroom_in_the_building(agent):
    reply = measure_named(agent, "Column 1.A1", "Column 1.B2")
    assert reply["distance"] == pytest.approx(5.6 * 2**0.5, abs=1e-5)
    assert (reply["a"]["point"][:2], reply["b"]["point"][:2]) == ([0.2, 0.2], [5.8, 5.8])
    assert (reply["b"]["name"], reply["b"]["id"]) == ("Column 1.B2", agent.find_item_id("Column 1.B2"))

    ducts, slabs = find_type_handle(agent, "IfcDuctSegment"), find_type_handle(agent, "IfcSlab")
    headroom = agent.call("measure", a=ducts, b=slabs, mode="clearance")
    assert headroom["distance"] == pytest.approx(2.3, abs=1e-5)
    assert headroom["a"]["point"][:2] == headroom["b"]["point"][:2]
    # Without b, the room's volume is not an obstacle, and the pipe is.
    assert measure_named(agent, "Duct 1.A2", mode="clearance")["b"]["name"] == "Pipe 1.A2"
    # Neither the columns that a beam abuts nor the slab that it carries are below it.
    assert measure_named(agent, "Beam 1.A1 east", mode="clearance")["b"]["name"] == "Partition 1.A1"
    assert measure_named(agent, "Slab 1.A1", "Duct 1.A1", mode="clearance")["distance"] is None
    for mode in ("distance", "clearance"):
        assert measure_named(agent, "Duct 1.A1", "Beam 1.A1 north", mode=mode)["distance"] == 0
    assert measure_named(agent, "Room 2.B2", "Column 2.B2")["distance"] == 0


def test_invalid_measurements_are_rejected(agent):
    door = agent.find_item_id("Door 1.A1")
    assert "same" in agent.expect_error("measure", a=door, b=door)["message"]
    assert agent.expect_error("measure", a=[])["code"] == "INVALID_ARGUMENT"
    assert agent.expect_error("measure", a=door, mode="sideways")["code"] == "INVALID_ARGUMENT"
    assert "geometry" in agent.expect_error("measure", a=door, b="selection")["message"]


@pytest.fixture(scope="module")
def irregular_shapes_path(tmp_path_factory):
    """At map coordinates: an L-shaped room, and a brace that runs diagonally past two posts."""
    writer = IfcWriter("awkward", millimeters=False, guid_seed="awkward")
    floor = writer.add_storey("Ground", 0)

    def add_upright(ifc_class, name, x, y, width, height):
        return writer.add_product(
            ifc_class,
            name,
            floor,
            Solid(tuple((np.add(FAR, (x, y, 0))).tolist()), "z", height, width, width, (1, 1, 1)),
        )

    for name, x, y in (("Post in the room", 1, 8), ("Post in the notch", 7, 7), ("Post by the brace", 26, 5)):
        add_upright("IfcColumn", name, x, y, 0.2, 2)
    add_upright("IfcColumn", "Post in the corner", 29, 1, 0.2, 2)
    outlines = {
        add_upright("IfcSpace", "Room", 0, 0, 1, 3): [(0, 0), (10, 0), (10, 3), (3, 3), (3, 10), (0, 10), (0, 0)],
        add_upright("IfcMember", "Brace", 20, 0, 2, 1): [(0, 0), (10, 10), (9.9, 10.1), (-0.1, 0.1), (0, 0)],
    }
    for product, outline in outlines.items():
        points = [writer.create_entity("IfcCartesianPoint", (float(x), float(y))) for x, y in outline]
        profile = writer.create_entity(
            "IfcArbitraryClosedProfileDef", "AREA", None, writer.create_entity("IfcPolyline", points)
        )
        product.Representation.Representations[0].Items[0].SweptArea = profile
    return writer.write(tmp_path_factory.mktemp("awkward") / "awkward.ifc")


@pytest.mark.revit
def test_spatial_queries_use_real_shapes_far_from_the_origin(host, irregular_shapes_path, tmp_path):
    agent = host.open(irregular_shapes_path)

    def find_posts(**spatial_arguments):
        reply = agent.call("find_items", filters=[{"value": "Post"}], **spatial_arguments)
        return [row[reply["columns"].index("name")] for row in reply["rows"]], reply["read_as"][-1]

    assert find_posts(within=agent.find_item_id("Room")) == (["Post in the room"], "centre inside the shape")
    all_posts, description = find_posts(within=agent.find_item_id("Ground"))
    assert len(all_posts) == 4
    assert "bounding box" in description
    gap = 0.8 / 2**0.5
    assert measure_named(agent, "Brace")["distance"] == pytest.approx(gap, abs=1e-5)
    assert find_posts(near=agent.find_item_id("Brace"), radius=gap + 0.001)[0] == ["Post by the brace"]
    assert find_posts(near=agent.find_item_id("Brace"), radius=gap - 0.001)[0] == []
    assert find_posts(near=agent.find_item_id("Room"), radius=0)[0] == ["Post in the room"]
    assert find_posts(near=np.add(FAR, (7, 7, 1)).tolist(), radius=0)[0] == ["Post in the notch"]

    reply = agent.call("export_model", path=str(tmp_path / "a.stl"), item_ids=agent.find_item_id("Post in the notch"))
    corner = trimesh.load_mesh(tmp_path / "a.stl").bounds[0] + reply["origin"] - FAR
    assert corner == pytest.approx([6.9, 6.9, 0], abs=1e-4)
