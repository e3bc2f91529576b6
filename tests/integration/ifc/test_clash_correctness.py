"""The hard clash test, end to end: on cases that surface tests miss, and against exact intersections."""

import json

import numpy as np
import pytest

from tests.support.clash_models import save_and_run_test
from tests.support.harness import require_shared_file
from tests.support.solids import create_box, create_cylinder, create_layers, drop_faces, write_meshes

WALL = create_box((0, 0, 0), (4, 0.3, 3))
LAYERED_WALL = create_layers((0, 0, 0), (4, 0.3, 3), 1, 3)
INSIDE = create_box((1, 0.12, 1), (1.5, 0.18, 1.5))
PUSHED_IN = create_box((1, 0.22, 1), (1.5, 1, 1.5))

CASES = {
    "flush walls": (WALL, create_box((3, 0, 0), (7, 0.3, 3)), 0.3),
    "flush ducts": (create_box((0, 0, 0), (3, 0.4, 0.3)), create_box((2.8, 0, 0), (6, 0.4, 0.3)), 0.2),
    "flush slabs": (create_box((0, 0, 0), (5, 5, 0.25)), create_box((4, 0, 0), (9, 5, 0.25)), 0.25),
    "coincident walls": (WALL, WALL, 0.3),
    "pushed in": (WALL, PUSHED_IN, 0.08),
    "pushed into layers": (LAYERED_WALL, PUSHED_IN, 0.08),
    "inside a layer": (LAYERED_WALL, INSIDE, 0.18),
    "between layers": (LAYERED_WALL, create_cylinder(0.02, (1, 0.1, 1), (2, 0.1, 1)), 0.12),
    "inside an open wall": (drop_faces(WALL, 2, 0), INSIDE, 0.18),
    "graze": (WALL, create_box((1, -1, 2.998), (2, 1, 3.2)), None),
    "touching": (WALL, create_box((4, 0, 0), (8, 0.3, 3)), None),
}


@pytest.mark.parametrize("offset", [(0, 0, 0), (400.123, 400.456, 0), (691_000.25, 5_336_000.75, 512)])
def test_each_case_has_its_depth_wherever_the_model_lies_and_measure_agrees(ifc_host, tmp_path, offset):
    meshes = {"Origin marker": create_box((-2, -2, -2), (-1, -1, -1))}
    for index, (name, (a, b, _)) in enumerate(CASES.items()):
        shift = np.add(offset, (0, 10 * index, 0))
        meshes |= {f"{name} A": a + shift, f"{name} B": b + shift}
    agent = ifc_host.open(write_meshes(tmp_path / "cases.ifc", meshes))
    assert not save_and_run_test(agent, a="model:cases", b="model:cases", tolerance=0.01).get("not_tested")
    depths = {row["a_name"][:-2]: -row["distance"] for row in agent.fetch_rows("get_clashes")}
    assert depths == pytest.approx({name: depth for name, (*_, depth) in CASES.items() if depth}, abs=2e-4)

    replies = {
        name: agent.call("measure", a=agent.find_item_id(f"{name} A"), b=agent.find_item_id(f"{name} B"))
        for name in CASES
    }
    assert {reply["distance"] for reply in replies.values()} == {0}
    measured = {name: reply["depth"] for name, reply in replies.items() if "depth" in reply}
    assert measured == pytest.approx(depths | {"graze": 0.002}, abs=2e-4)
    assert replies["pushed in"]["overlap_volume"] == pytest.approx(0.02, rel=1e-3)
    assert replies["touching"]["note"] == "They touch."


@pytest.mark.parametrize("case_index", range(9))
def test_real_models_give_the_clashes_of_exact_intersections(ifc_host, case_index):
    truth_path = require_shared_file("data/ifc/clash-truth.json")
    truth = json.loads(truth_path.read_text(encoding="utf-8"))
    case = truth["cases"][case_index]
    agent = ifc_host.open(*(next(truth_path.parent.rglob(name)) for name in dict.fromkeys([case["a"], case["b"]])))
    summary = save_and_run_test(agent, a=f"model:{case['a']}", b=f"model:{case['b']}", tolerance=truth["tolerance_m"])
    reported = {" ".join(sorted([row["a_guid"], row["b_guid"]])) for row in agent.fetch_rows("get_clashes")}
    assert set(case["required"]) <= reported <= {*case["required"], *case["undecided"]}
    # Three of the Tekla model's assemblies have neither parts nor a shape.
    assert summary.get("not_tested", 0) == (3 if case["a"].startswith("tekla") else 0)
