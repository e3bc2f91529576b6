import random

import pytest

from nwd_gateway.features.clash.history.clash_matcher import match_clashes
from nwd_gateway.features.clash.history.comparison import compare_runs
from nwd_gateway.features.clash.results.records import Element
from tests.support.clash_records import generate_clashes, make_clash, make_element, simulate_reexport

BEAM, DUCT = make_element("Beam", "IfcBeam"), make_element("Duct", source_id="7")


def summarize_matches(old, new):
    certain, doubtful = match_clashes(old, new)
    return [(old.index(m.old), new.index(m.new), m.reason) for m in certain], [m.reason for m in doubtful]


def test_the_same_elements_match_in_either_order_wherever_they_meet():
    assert summarize_matches([make_clash(BEAM, DUCT)], [make_clash(DUCT, BEAM, (9, 1, 1))]) == (
        [(0, 0, "identity")],
        [],
    )


def test_several_results_of_one_pair_are_distinguished_by_position():
    old = [make_clash(BEAM, DUCT, (x, 1, 1)) for x in (1, 2)]
    new = [make_clash(BEAM, DUCT, (x, 1, 1)) for x in (2.01, 1.01)]
    assert sorted(summarize_matches(old, new)[0]) == [(0, 1, "position"), (1, 0, "position")]


def test_a_source_id_is_trusted_only_nearby():
    renewed = DUCT._replace(guid="next")
    assert summarize_matches([make_clash(BEAM, DUCT)], [make_clash(BEAM, renewed, (1.7, 1, 1))]) == (
        [(0, 0, "identity")],
        [],
    )
    assert summarize_matches([make_clash(BEAM, DUCT)], [make_clash(BEAM, renewed, (9, 1, 1))]) == (
        [],
        ["same source ids, but elsewhere"],
    )


def test_swapped_source_ids_do_not_override_boxes():
    left, right = (
        make_element("Plate", source_id=str(x), guid=f"old {x}", box=(x, 0, 0, x + 0.5, 1, 1)) for x in (0, 0.5)
    )
    new_left = left._replace(guid="new 1", source_id=right.source_id)
    new_right = right._replace(guid="new 2", source_id=left.source_id)
    old, new = ([make_clash(BEAM, element) for element in pair] for pair in ((left, right), (new_left, new_right)))
    assert sorted(summarize_matches(old, new)[0]) == [(0, 0, "position"), (1, 1, "position")]


@pytest.mark.parametrize("count", [2, 300])
def test_similar_clashes_at_one_point_are_doubtful(count):
    old, new = ([make_clash(BEAM, make_element("Bolt", guid=f"{run}{n}")) for n in range(count)] for run in "ab")
    assert summarize_matches(old, new) == ([], ["several fit"] * count)


def test_a_truncated_search_gives_no_certain_match():
    old = [make_clash(BEAM, make_element(f"Pipe {index}", "IfcPipeSegment")) for index in range(3000)]
    old += [make_clash(BEAM, make_element("Bolt", guid="old"), (1.09, 1, 1))]
    new = [make_clash(BEAM, make_element("Bolt", guid=f"new {x}"), (x, 1, 1)) for x in (1, 1.13)]
    assert match_clashes(old, new).certain == []


def test_another_kind_of_element_at_the_same_point_is_no_match():
    assert summarize_matches([make_clash(BEAM, DUCT)], [make_clash(BEAM, make_element("Pipe", "IfcPipeSegment"))]) == (
        [],
        [],
    )


def test_an_unknown_element_matches_by_position_but_a_missing_point_does_not():
    assert summarize_matches([make_clash(BEAM, Element())], [make_clash(BEAM, DUCT)]) == ([(0, 0, "position")], [])
    assert summarize_matches([make_clash(BEAM, Element(), (0, 0, 0))], [make_clash(BEAM, DUCT, (0, 0, 0))]) == ([], [])


@pytest.mark.parametrize("boxes", [True, False])
def test_no_certain_match_is_wrong_in_a_dense_reexport_with_losses_on_both_sides(boxes):
    clashes = generate_clashes(3000)
    if not boxes:
        clashes = [clash._replace(a=clash.a._replace(box=None), b=clash.b._replace(box=None)) for clash in clashes]
    renewed = simulate_reexport(clashes)
    random.Random(1).shuffle(renewed)
    certain, _ = match_clashes(clashes[:2700], renewed[:2700])
    assert len(certain) > 2200
    assert all((old.a, old.b.name) == (new.a, new.b.name) for old, new, _ in certain)


def test_a_compacted_clash_that_returns_is_reopened_with_its_age():
    first = make_clash(BEAM, DUCT, created="2027-01-01")
    (change,) = compare_runs([], [make_clash(BEAM, DUCT, created="2027-03-01")], lambda missing: [], [first])
    assert (change.kind, change.first_found) == ("reopened", "2027-01-01")
