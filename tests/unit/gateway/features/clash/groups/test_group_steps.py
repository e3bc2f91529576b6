import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nwd_gateway.features.clash.groups.clusters import cluster_points
from nwd_gateway.features.clash.groups.group_edits import plan_groups
from nwd_gateway.features.clash.groups.group_names import shorten_name
from nwd_gateway.features.clash.groups.priority import rank_groups
from nwd_gateway.features.clash.groups.step_inputs import StepInputs
from nwd_gateway.features.clash.results.kinds import Classification
from nwd_gateway.features.clash.results.records import Group
from nwd_gateway.features.clash.reviews.review_edits import plan_group_moves
from nwd_gateway.model.items.roles import Role
from tests.support.clash_records import generate_clashes, get_element_types, make_clash, make_element

CLASHES = generate_clashes(400)
STEPS = st.lists(st.sampled_from(["level", "grid", "type", "element", "proximity", "triage"]), min_size=1, unique=True)


def plan_group_members(clashes, steps, extent=2.0):
    partition = plan_groups(clashes, steps, extent, StepInputs(get_element_types))
    return list(zip(partition.groups, partition.get_members(range(len(partition.groups))).values(), strict=True))


def assign_groups(clashes, planned):
    groups = {member.id: group for group, members in planned for member in members}
    return [clash._replace(group=groups.get(clash.id, clash.group)) for clash in clashes]


def measure_diagonal(points):
    return math.dist(np.min(points, axis=0), np.max(points, axis=0))


@given(STEPS)
@settings(max_examples=40, deadline=None)
def test_any_chain_holds_each_clash_once_under_a_unique_name_and_is_stable(steps):
    planned = plan_group_members(CLASHES, steps)
    assert sorted(clash.id for _, members in planned for clash in members) == sorted(clash.id for clash in CLASHES)
    assert len({group.name for group, _ in planned}) == len(planned)
    assert "proximity" not in steps or all(measure_diagonal([c.point for c in members]) <= 2 for _, members in planned)
    assert "level" not in steps or all(len({c.level for c in members}) == 1 for _, members in planned)
    assert not plan_group_moves(
        plan_groups(assign_groups(CLASHES, planned)[::-1], steps, 2.0, StepInputs(get_element_types))
    ).are_needed


def test_a_line_of_neighbors_does_not_chain_into_one_cluster():
    points = np.array([(0.3 * step, 0, 0) for step in range(1000)])
    labels = cluster_points(points, np.zeros(1000, np.int64), 3.1)
    assert set(np.unique(labels, return_counts=True)[1][:-1]) == {11}


def test_a_dense_cluster_is_not_split_by_cell_boundaries():
    points = [(x + dx, dy, 0) for x in (0, 5.95, 11.95) for dx in (0, 0.1) for dy in (-0.05, 0.05)]
    labels = cluster_points(np.array(points), np.zeros(12, np.int64), 2).reshape(3, 4)
    assert (labels == labels[:, :1]).all()
    assert len(set(labels[:, 0])) == 3


def test_triage_groups_by_the_element_with_most_clashes_and_clusters_the_rest():
    main = make_element("Main duct")
    along = [
        make_clash(make_element(f"Beam {n}", "IfcBeam"), main, (3 * n, 0, 3), level="L1", grid="A-1") for n in range(4)
    ]
    near = [
        make_clash(make_element(f"Wall {n}", "IfcWall"), make_element(f"Duct {n}"), (n, 50, 3), level="L1")
        for n in range(2)
    ]
    names = {group.name: members for group, members in plan_group_members([*along, *near], ["level", "triage"])}
    assert names == {"L1, A-1, Main duct": along, "L1, IfcWall vs IfcDuctSegment": near}


def test_new_clashes_join_the_groups_that_exist_and_resolved_ones_stay():
    first = assign_groups(CLASHES[:300], plan_group_members(CLASHES[:300], ["level"]))
    first[0] = first[0]._replace(status="resolved")
    manual = CLASHES[300]._replace(group=Group("own", "Level 3"))
    planned = plan_group_members([*first, manual, *CLASHES[301:]], ["level"])
    assert {group.id for group, _ in planned} == {clash.group.id for clash in first}
    assert "Level 3 (2)" in {group.name for group, _ in planned}
    assert not {first[0].id, manual.id} & {clash.id for _, members in planned for clash in members}


def test_priority_then_depth_and_structure_decide_the_rank():
    duct, wall, beam = make_element("Duct"), make_element("Wall", "IfcWall"), make_element("Beam", "IfcBeam")
    in_order = [
        make_clash(duct, wall, distance=-0.01, priority=2),
        make_clash(duct, beam, distance=-0.1),
        make_clash(duct, wall, distance=-0.1),
        make_clash(duct, wall, distance=0.02),
        make_clash(duct, beam, distance=-0.3, status="approved"),
    ]
    ranks = rank_groups(in_order, np.arange(5)[::-1], 5)
    assert [rank.reason for rank in sorted(ranks)] == [
        "priority 2, 1 open, up to 10 mm deep",
        "1 open, up to 100 mm deep, 1 with structure",
        "1 open, up to 100 mm deep",
        "1 open, gap of 20 mm",
        "none open",
    ]


def test_names_are_cut_between_words():
    assert shorten_name("Basiswand:Metall-Einfachständerwand 2-lagig beplankt - Sanitär:2421240") == (
        "Basiswand:Metall-Einfachständerwand 2-lagig beplankt"
    )
    assert shorten_name("x" * 70 + " tail") == "x" * 70


def test_a_wall_that_bears_load_outranks_a_beam_that_does_not_and_kind_outranks_depth():
    duct = Role("service", "segment", "duct")
    in_order = [
        (-0.02, Classification("collision", duct, Role("fabric", "wall", load_bearing=True))),
        (-0.05, Classification("collision", duct, Role("structure", load_bearing=False))),
        (-0.2, Classification("penetration", duct, Role("fabric", "slab"))),
        (-0.3, Classification("embedded", duct, Role("fabric", "slab"))),
    ]
    clashes = [make_clash(make_element("A"), make_element("B"), distance=distance) for distance, _ in in_order]
    ranks = rank_groups(clashes, np.arange(4), 4, [classification for _, classification in in_order])
    assert sorted(range(4), key=ranks.__getitem__) == [0, 1, 2, 3]


def test_collisions_of_one_run_form_one_issue():
    ducts = [make_element(f"Duct {n}", box=(6 * n, 0, 3, 6 * n + 6, 1, 4)) for n in range(2)]
    run = [make_clash(make_element(f"Beam {n}", "IfcBeam"), ducts[n], (8 * n + 1, 0, 3)) for n in range(2)]
    isolated = make_clash(make_element("Beam 9", "IfcBeam"), make_element("Duct 9", box=(0, 2, 3, 6, 3, 4)), (1, 2, 3))
    names = {group.name: members for group, members in plan_group_members([*run, isolated], ["triage"])}
    assert names == {"IfcDuctSegment vs IfcBeam": run, "Beam 9 vs Duct 9": [isolated]}
