import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nwd_gateway.features.clash.results.factorize import factorize_elements
from nwd_gateway.model.index.factorize import compute_dense_ranks, find_key_runs
from tests.support.clash_records import make_clash, make_element

KEYS = st.lists(st.integers(0, 5) | st.sampled_from([2**40, 2**62, 2**62 + 1, 2**63 - 1]) | st.integers(0, 2**63 - 1))


@given(KEYS)
def test_keys_of_any_length_are_ordered_as_a_stable_sort_orders_them(key_list):
    keys = np.array(key_list, np.int64)
    order, starts = find_key_runs(keys)
    distinct, expected_ranks = np.unique(keys, return_inverse=True)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert keys[order[starts]].tolist() == distinct.tolist()
    assert compute_dense_ranks(keys).tolist() == expected_ranks.tolist()


def test_equal_elements_share_a_number_whether_or_not_they_are_one_object():
    duct = make_element("Duct")
    sides, elements = factorize_elements(
        [make_clash(duct, make_element("Beam")), make_clash(make_element("Beam"), duct), make_clash(duct, duct)]
    )
    assert sides.tolist() == [[0, 1], [1, 0], [0, 0]]
    assert elements == [duct, make_element("Beam")]
