import pytest

from nwd_gateway.model.index.memo import Memo


def test_the_first_completed_result_is_cached_even_if_none():
    memo = Memo()
    with pytest.raises(ZeroDivisionError):
        memo.get(lambda: 1 / 0)
    assert memo.get(lambda: None) is None
    assert memo.get(lambda: 1) is None
