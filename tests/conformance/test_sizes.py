"""The size columns in lists, filters, totals, SQL and exports."""

import csv
import math

import ifcopenshell
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.clash_models import GRAY, make_type_filter, write_bars
from tests.support.harness import require_shared_file

SIZES = ["length", "width", "height", "diameter", "area", "volume"]


@pytest.fixture(scope="module")
def bars_path(tmp_path_factory):
    bars = {
        "Small pipe": ("IfcPipeSegment", Solid((0, 0, 1), "x", 3, 0.04, None, GRAY)),
        "Riser": ("IfcPipeSegment", Solid((0, 1, 0), "z", 2, 0.1, None, GRAY)),
        "Duct": ("IfcDuctSegment", Solid((0, 2, 2), "y", 5, 0.6, 0.3, GRAY)),
        "Pier": ("IfcWall", Solid((5, 0, 0), "z", 3, 0.5, 0.2, GRAY)),
        "Frame": {f"Beam {y}": ("IfcBeam", Solid((0, y, 4), "x", 4, 0.2, 0.4, GRAY)) for y in (0, 1)},
    }
    return write_bars(tmp_path_factory.mktemp("sizes") / "bars.ifc", bars)


@pytest.fixture
def bars(host, bars_path):
    return host.open(bars_path)


def find_names(agent, *filters):
    return sorted(row["name"] for row in agent.fetch_rows("find_items", filters=list(filters)))


def test_sizes_are_listed_for_elements_only(bars):
    expected = {
        "Riser": [2, 0.1, 0.1, 0.1, math.pi * 0.205, math.pi * 0.005],
        "Duct": [5, 0.6, 0.3, None, 9.36, 0.9],
        "Pier": [0.5, 0.2, 3, None, 4.4, 0.3],
        "Frame": [4, 1.2, 0.4, None, 9.92, 0.64],
        "Ground": [None] * 6,
    }
    item_ids = [bars.find_item_id(name) for name in expected]
    for row in bars.fetch_rows("batch_get_properties", item_ids=item_ids, columns=SIZES):
        tolerance = 0.012 if row["diameter"] else 1e-5
        sizes = [size and pytest.approx(size, rel=tolerance) for size in expected.pop(row["name"])]
        assert [row[name] for name in SIZES] == sizes
    assert not expected


def test_sizes_are_filtered_summed_and_exported(bars, tmp_path):
    assert find_names(bars, {"property": "diameter", "operator": "lt", "value": "50 mm"}) == ["Small pipe"]
    assert find_names(bars, make_type_filter("IfcDuctSegment"), {"property": "diameter", "operator": "missing"}) == [
        "Duct"
    ]
    totals = bars.call("summarize_items", filters=[make_type_filter("IfcPipeSegment")], measures=["sum:length"])
    assert (totals["totals"], totals["units"]) == ({"sum:length": 5}, {"sum:length": "m"})
    totals = bars.call("summarize_items", scope=bars.find_item_id("Frame"), measures=["sum:volume", "sum:length"])[
        "totals"
    ]
    assert totals == pytest.approx({"sum:volume": 0.64, "sum:length": 8})
    sql = "SELECT name, length FROM items WHERE diameter < 0.2 ORDER BY length"
    assert bars.call("query", sql=sql)["rows"] == [["Riser", 2], ["Small pipe", 3]]
    bars.call("export_items", path=str(tmp_path / "sizes.csv"), item_ids=bars.find_item_id("Duct"), columns=["width"])
    with (tmp_path / "sizes.csv").open(encoding="utf-8-sig") as stream:
        headings, values = csv.reader(stream)
    assert (headings[-1].startswith("width"), float(values[-1])) == (True, 0.6)


def test_a_capitalized_name_is_still_the_property(agent):
    def get_sources(name):
        totals = agent.call("summarize_items", filters=[make_type_filter("IfcBeam")], measures=[f"sum:{name}"])
        return totals["measured"][name]["from"]

    assert (get_sources("Length"), get_sources("length")) == (["Qto_BeamBaseQuantities::Length"], [])


def test_the_ports_of_a_short_duct_take_precedence_over_its_extrusion(ifc_host, tmp_path):
    path = write_bars(tmp_path / "duct.ifc", {"Duct": ("IfcDuctSegment", Solid((0, 0, 0), "z", 0.4, 0.1, 0.6, GRAY))})
    file = ifcopenshell.open(path)

    def create_port(origin, axis):
        axes = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint(origin), file.createIfcDirection(axis))
        placement = file.createIfcLocalPlacement(None, axes)
        return file.create_entity("IfcDistributionPort", ifcopenshell.guid.new(), ObjectPlacement=placement)

    ends = [create_port((x, 0.0, 0.2), (1.0, 0.0, 0.0)) for x in (-0.05, 0.05)]
    tap = create_port((0.0, 0.3, 0.2), (0.0, 1.0, 0.0))
    file.createIfcRelNests(ifcopenshell.guid.new(), None, None, None, file.by_type("IfcDuctSegment")[0], [tap, *ends])
    file.write(path)
    (row,) = ifc_host.open(path).fetch_rows(
        "find_items", filters=[make_type_filter("IfcDuctSegment")], columns=SIZES[:3]
    )
    assert [row[name] for name in SIZES[:3]] == [0.1, 0.6, 0.4]


@pytest.mark.parametrize(
    ("trade", "ifc_class", "diameter_name"),
    [("ventilation", "IfcDuctSegment", "Durchmesser"), ("plumbing", "IfcPipeSegment", "Außendurchmesser")],
)
def test_sizes_equal_the_quantities_that_revit_exported(ifc_host, trade, ifc_class, diameter_name):
    agent = ifc_host.open(require_shared_file(f"data/ifc/digitalhub/{trade}-rev2.ifczip"))
    sql = f"""SELECT count(*), max(abs(length - l.number)), max(abs(coalesce(diameter, 0) - coalesce(d.number, 0)))
        FROM items JOIN properties l ON l.item_id = id AND l.name = 'Länge'
        LEFT JOIN properties d ON d.item_id = id AND d.name = '{diameter_name}' WHERE type = '{ifc_class}'"""
    scope = agent.call("find_items", filters=[make_type_filter(ifc_class)])["handle"]
    ((count, length_error, diameter_error),) = agent.call("query", sql=sql, scope=scope)["rows"]
    assert count > 500 and length_error < 0.001 and diameter_error < 0.001
