from nwd_gateway.features.model_diff.pairing import group_shared_keys, pair_greedily, pair_unique_keys

OLD = [("a", 0), ("b", 1), ("b", 2), ("", 3), ("c", 4), ("old only", 5)]
NEW = [("c", 10), ("b", 11), ("", 12), ("a", 13), ("new only", 14)]


def test_only_keys_that_are_unique_on_both_sides_are_paired():
    assert pair_unique_keys(OLD, NEW) == [(4, 10), (0, 13)]


def test_groups_hold_every_record_of_a_shared_key():
    assert list(group_shared_keys(OLD, NEW)) == [([0], [13]), ([1, 2], [11]), ([4], [10])]


def test_greedy_pairing_uses_each_row_once():
    assert pair_greedily([(0, 1), (0, 0), (1, 1), (1, 0)]) == [(0, 1), (1, 0)]
