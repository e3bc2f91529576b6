import numpy as np

from nwd_gateway.features.model_diff.element_matcher import match_models
from nwd_gateway.features.model_diff.revision import Identities, Revision


def make_revision(corners, guids):
    count = len(corners)
    identities = Identities(["a.ifc"] * count, guids, [""] * count, ["Bolt"] * count, ["IfcFastener"] * count)
    return Revision("a.ifc", "ifc", False, identities, np.hstack([corners, corners + 0.3]), {}, [None], None)


def match_corners(old, new, *, same_guids=False):
    before = make_revision(old, [f"old {n}" for n in range(len(old))])
    after = make_revision(new, before.identities.guid if same_guids else [f"new {n}" for n in range(len(new))])
    return match_models(before, after, 0.005)["a.ifc"]


def make_grid(side):
    return np.indices((side, side, side)).reshape(3, -1).T.astype(float)


def test_a_regular_grid_shifted_by_its_own_pitch_keeps_its_partners():
    old = make_grid(20)
    order = np.random.default_rng(0).permutation(len(old))
    matching = match_corners(old, old[order] + (1, 0, 0))
    assert matching.shift.round(6).tolist() == [1, 0, 0]
    assert matching.pairs.shape[1] == len(old)
    assert (order[matching.pairs[1]] == matching.pairs[0]).all()


def test_any_number_of_coincident_elements_are_paired():
    matching = match_corners(np.zeros((5000, 3)), np.zeros((5001, 3)))
    assert (len(matching.old), len(matching.new)) == (0, 1)


def test_half_of_a_model_moving_is_no_whole_model_shift():
    old = make_grid(6)
    new = old + (np.arange(len(old)) % 2)[:, None] * 0.5
    assert not match_corners(old, new, same_guids=True).shift.any()
