"""Queries on trees with the structure of real Revit exports, as separate files and nested in an NWD."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from tests import standin
from tests.standin import scenes
from tests.support.harness import require_shared_file

IDENTITY_COLUMNS = ("source_id", "type", "level", "model", "guid")
CATEGORIES = ("Walls", "Doors", "Ducts", "Pipes", "Structural Framing")


def write_reference_scenes(directory, level_count, bay_count):
    """Return the NWC paths, the NWD path and the expected results that make-revit-scenes writes."""
    script = require_shared_file("tools/make-revit-scenes")
    subprocess.run([sys.executable, script, directory, str(level_count), str(bay_count)], check=True)
    expected = json.loads((directory / "expected.json").read_bytes())
    return [directory / "architecture.nwc", directory / "services.nwc"], directory / "federated.nwd", expected


def write_generated_scenes(directory, level_count, bay_count):
    """Return the same for two generated scenes, in which element n of one clashes with element n of the other."""
    element_count, paths, elements = 5 * level_count * bay_count, [], []
    for name, first_id, y in (("architecture.nwc", 100000, 0), ("services.nwc", 500000, 0.05)):
        options = {"first_id": first_id, "offset": (0, y, 0)}
        paths.append(scenes.generate_scene(directory / name, "revit", element_count, level_count, **options))
        for n in range(element_count):
            guid = f"1{first_id + n:021}" if n % 7 else None
            values = (str(first_id + n), CATEGORIES[n % 5], f"Level {n // (5 * bay_count) + 1}", name, guid)
            elements.append(dict(zip(IDENTITY_COLUMNS, values, strict=True)))
    expected = {f"by_{name}": Counter(element[name] for element in elements) for name in ("type", "level", "model")}
    expected |= {
        "elements": elements,
        "wall_volume_m3": 2 * sum(0.25 * (1 + n % 4) for n in range(0, element_count, 5)),
        "clashes": [[str(100000 + n), str(500000 + n)] for n in range(element_count)],
    }
    return paths, scenes.federate_scenes(directory / "federated.nwd", *paths), expected


def open_files(agent, first_path, *other_paths):
    agent.call("open_file", path=str(first_path), discard_changes=True)
    for path in other_paths:
        agent.call("import_model", path=str(path))


def assert_counts(agent, expected):
    statistics = agent.call("get_model_statistics")
    assert (statistics["elements"], statistics["models"]) == (len(expected["elements"]), 2)
    for name in ("by_type", "by_level", "by_model"):
        assert statistics[name] == expected[name]
    assert [level["elevation"] for level in statistics["levels"]] == [4 * n for n in range(len(expected["by_level"]))]
    rows = []
    for category in expected["by_type"]:
        filters = {"property": "type", "operator": "equals", "value": category}
        rows += agent.fetch_rows("find_items", filters=filters, columns=["source_id", "model"], max_items=1000)
    actual, elements = (
        [[row[name] for name in IDENTITY_COLUMNS] for row in table] for table in (rows, expected["elements"])
    )
    assert sorted(actual) == sorted(elements)
    walls = {"property": "type", "operator": "equals", "value": "Walls"}
    totals = agent.call("summarize_items", filters=walls, measures=["count", "sum:Volume"])["totals"]
    assert totals == {"count": expected["by_type"]["Walls"], "sum:Volume": pytest.approx(expected["wall_volume_m3"])}
    for name in ("type", "level", "model"):
        assert dict(agent.call("summarize_items", group_by=name)["rows"]) == expected[f"by_{name}"]
    services = agent.call("summarize_items", scope="model:services")
    assert services["elements"] == expected["by_model"]["services.nwc"]


def assert_clashes(agent, expected):
    agent.call("save_clash_test", name="Trades", a="model:architecture.nwc", b="model:services.nwc", tolerance=0.001)
    agent.call("run_clash_tests", tests="Trades")
    clashes = agent.fetch_rows("get_clashes", test="Trades", columns="source_id", max_items=1000)
    assert {(row["a_source_id"], row["b_source_id"]) for row in clashes} == set(map(tuple, expected["clashes"]))


@pytest.mark.parametrize("write_scenes", [write_reference_scenes, write_generated_scenes])
@pytest.mark.parametrize("nested", [False, True], ids=["nwc", "nwd"])
@pytest.mark.parametrize("size", [(3, 4), (4, 60)], ids=["small", "searched"])
def test_counts_identities_and_clashes_are_as_expected(navisworks_host, tmp_path, write_scenes, nested, size):
    paths, nwd_path, expected = write_scenes(tmp_path, *size)
    open_files(navisworks_host.agent, *([nwd_path] if nested else paths))
    assert_counts(navisworks_host.agent, expected)
    assert_clashes(navisworks_host.agent, expected)


@pytest.mark.parametrize("write_scenes", [write_reference_scenes, write_generated_scenes])
@pytest.mark.parametrize("year", [year for year in standin.YEARS if year != standin.DEFAULT_YEAR])
def test_every_year_gives_the_expected_results(start_navisworks, tmp_path, write_scenes, year):
    paths, nwd_path, expected = write_scenes(tmp_path, 2, 120)
    agent = start_navisworks(year).agent
    for files in (paths, [nwd_path]):
        open_files(agent, *files)
        assert_counts(agent, expected)
        assert_clashes(agent, expected)
