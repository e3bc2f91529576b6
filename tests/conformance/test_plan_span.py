"""The plan of a level shows that level's overhead services."""

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from tests.support.appearance import capture_pixels, compute_hue_mask


def test_the_plan_of_a_ventilation_model_shows_the_ducts_of_that_level(host, tmp_path):
    writer = IfcWriter("ventilation", millimeters=False, guid_seed="ventilation")
    for index, color in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))):
        storey = writer.add_storey(f"E0{index}", 3.5 * index)
        for y in (index, index + 3):
            writer.add_product(
                "IfcDuctSegment", "Duct", storey, Solid((0, y, 3.5 * index + 3.1), "x", 8, 0.6, 0.3, color)
            )
    agent = host.open(writer.write(tmp_path / "ventilation.ifc"))
    for level, expected in (("E01", [False, True, False]), ("E02", [False, False, True])):
        image = capture_pixels(agent, preset="plan", level=level)
        assert [compute_hue_mask(image, rgb).any() for rgb in ((255, 0, 0), (0, 255, 0), (0, 0, 255))] == expected
