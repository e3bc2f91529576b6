import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nwd_gateway.model.index.factorize import drop_duplicates, find_first_rows


@given(st.lists(st.integers(-3, 3) | st.integers(0, 2**62)))
def test_first_rows_agree_with_numpy(values):
    keys = np.array(values, np.int64)
    assert find_first_rows(keys).tolist() == np.unique(keys, return_index=True)[1].tolist()
    assert drop_duplicates(keys).tolist() == list(dict.fromkeys(values))
