"""Real models from many authoring tools agree with counts and values that IfcOpenShell's own functions gave."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import ifcopenshell.util.element
import pytest

from tests.support.harness import SHARED_DIRECTORY, require_shared_file

EXPECTED = SHARED_DIRECTORY / "data/ifc/expected.json"
MODELS = json.loads(EXPECTED.read_bytes())["models"] if EXPECTED.exists() else {"absent": None}
NO_STOREY = "(no storey)"


def count_openings_by_storey(path):
    file = ifcopenshell.open(path)
    storeys = (
        ifcopenshell.util.element.get_container(opening, ifc_class="IfcBuildingStorey")
        for opening in file.by_type("IfcOpeningElement")
    )
    return Counter(storey.Name if storey else NO_STOREY for storey in storeys)


def assert_matches_expected(host, name):
    path, expected = require_shared_file(f"data/ifc/{name}"), MODELS[name]
    agent = host.open(path)
    by_class = {kind: n for kind, n in expected["elements_by_class"].items() if not kind.startswith("IfcOpening")}
    assert agent.call("get_model_statistics")["by_type"] == by_class

    by_storey = {row["storey"]: row["count"] for row in agent.fetch_rows("summarize_items", group_by="storey")}
    with_openings = Counter({key or NO_STOREY: n for key, n in by_storey.items()}) + count_openings_by_storey(path)
    assert with_openings == expected["resolved_by_storey"]

    meters_per_unit = expected["metres_per_unit"]
    for sample in expected["samples"]:
        if sample["ifc_class"].startswith("IfcOpening"):
            continue
        item = agent.call("get_item_properties", item_id=sample["GlobalId"])
        assert (item["name"], item["type"]) == (sample["Name"] or "", sample["ifc_class"])
        for category, values in sample["psets"].items():
            for key, value in values.items():
                actual = item["categories"][category or "IfcElementQuantity"][key]
                if isinstance(actual, dict) and actual["unit"] in ("m", "m2", "m3", "kg", "deg"):
                    # Areas and volumes have units of their own, in the length unit or in metres.
                    power = {"m": 1, "m2": 2, "m3": 3}.get(actual["unit"])
                    factors = {"m": [meters_per_unit], "kg": [1, 0.001], "deg": [1, 57.29578]}.get(actual["unit"])
                    options = [value * factor for factor in factors or (1, meters_per_unit**power)]
                    assert any(actual["value"] == pytest.approx(option, rel=1e-5, abs=1e-6) for option in options), key
                else:
                    actual = actual["value"] if isinstance(actual, dict) else actual
                    value = value[0] if isinstance(value, list) and len(value) == 1 else "" if value is None else value
                    assert actual == (pytest.approx(value, rel=1e-5, abs=1e-6) if type(value) is float else value), key
    return agent


@pytest.mark.parametrize("name", MODELS)
def test_counts_and_samples_on_the_ifc_host(ifc_host, name):
    (file,) = assert_matches_expected(ifc_host, name).call("get_document_info")["files"]
    expected = MODELS[name]
    assert (file["schema"], file["units"]) == (expected["schema"], expected["length_unit"].lower())
    assert file["application"] == expected["application"]


def test_steel_without_storeys_gets_the_levels_of_the_structure(ifc_host):
    names = ("schependomlaan-steel-tekla.ifczip", "schependomlaan-structure-revit.ifczip")
    agent = ifc_host.open(*(require_shared_file(f"data/ifc/{name}") for name in names))
    rows = agent.fetch_rows("summarize_items", group_by=["storey", "level"], scope=f"model:{names[0]}")
    assert {row["storey"] for row in rows} == {"Undefined"}
    assert {"1e Verdiepingvloer", "2e Verdiepingvloer", "3e Verdiepingsvloer"} <= {row["level"] for row in rows}
    assert agent.call("get_model_statistics")["reference_model"] == names[1]


@pytest.mark.parametrize("name", ["schependomlaan-structure-revit.ifczip", "tekla-mini-project.ifczip"])
def test_all_properties_take_a_third_of_the_bytes_of_name_value_objects(ifc_host, name):
    agent = ifc_host.open(require_shared_file(f"data/ifc/{name}"))
    ids = [
        row["id"]
        for row in agent.fetch_rows("query", sql="SELECT id FROM items WHERE is_element ORDER BY guid LIMIT 100")
    ]
    compact_response = agent.request("batch_get_properties", item_ids=ids, max_items=100)
    database_path = agent.call("batch_get_properties", item_ids=ids, output="file")["path"]
    with closing(sqlite3.connect(database_path)) as database:
        pairs = [{"name": n, "value": v} for n, v in database.execute("SELECT name, value FROM properties")]
    name_value_json = json.dumps(pairs, separators=(",", ":"), ensure_ascii=False)
    assert len(compact_response.text.encode()) * 3 <= len(name_value_json.encode())
    assert len(agent.request("batch_get_properties", item_ids=ids).text.encode()) < 32_000
