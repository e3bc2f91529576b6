"""The conversion of typed results to replies."""

from collections.abc import Mapping, Sequence
from dataclasses import FrozenInstanceError, field

import pytest

from nwd_gateway.core.pagination import TablePage
from nwd_gateway.core.results import INLINE, Result, build_reply


class Count(Result):
    total: int | None


class OptionalFields(Result):
    distance: float | None = None
    truncated: bool = False
    skipped: int = 0
    notes: Sequence[str] = field(default_factory=list)


class Container(Result):
    value: object


class Spliced(Result):
    first: int
    middle: Result | Mapping[str, int] | None = field(default=None, metadata=INLINE)
    last: int


@pytest.mark.parametrize("total", [None, 0, 3])
def test_a_field_without_a_default_is_always_present(total):
    assert build_reply(Count(total=total)) == {"total": total}


def test_a_none_default_omits_only_none_and_other_defaults_omit_empty_values():
    assert build_reply(OptionalFields()) == {}
    assert build_reply(OptionalFields(distance=0.0, truncated=False, skipped=0, notes=())) == {"distance": 0.0}
    values = {"truncated": True, "skipped": 2, "notes": ["a"]}
    assert build_reply(OptionalFields(**values)) == values


@pytest.mark.parametrize(
    ("middle", "expected_keys"),
    [(None, ["first", "last"]), (Count(total=0), ["first", "total", "last"]), ({"a": 1}, ["first", "a", "last"])],
)
def test_an_inline_field_is_replaced_by_its_keys_in_order(middle, expected_keys):
    assert list(build_reply(Spliced(first=1, middle=middle, last=2))) == expected_keys


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Count(total=1), {"total": 1}),
        ([Count(total=1), Count(total=2)], [{"total": 1}, {"total": 2}]),
        ((Count(total=1),), [{"total": 1}]),
        ({"Level 1": [Count(total=1)]}, {"Level 1": [{"total": 1}]}),
        ([], []),
    ],
)
def test_nested_results_are_converted(value, expected):
    assert build_reply(Container(value=value)) == {"value": expected}


def test_table_rows_are_not_copied():
    rows = [[1, "a"]]
    assert build_reply(TablePage(columns=["id", "name"], rows=rows, total=1))["rows"] is rows


def test_a_subclass_appends_its_keys_and_a_trailing_underscore_is_removed():
    class CountWithSource(Count):
        from_: str

    assert list(build_reply(CountWithSource(total=1, from_="a")).items()) == [("total", 1), ("from", "a")]


def test_several_results_are_merged_and_none_adds_nothing():
    reply = build_reply(Count(total=1), None, Container(value="a"), Count(total=2))
    assert list(reply.items()) == [("total", 2), ("value", "a")]


def test_a_result_is_frozen_and_keyword_only():
    with pytest.raises(FrozenInstanceError):
        Count(total=1).total = 2
    with pytest.raises(TypeError):
        Count(1)


@pytest.mark.parametrize(("next_cursor", "expected"), [("1.a.b", {"more": "hint"}), (None, {})])
def test_a_replaced_cursor_becomes_a_hint(next_cursor, expected):
    page = TablePage(columns=[], rows=[], total=2, next_cursor=next_cursor).replace_cursor("hint")
    assert build_reply(page) == {"columns": [], "rows": [], "total": 2, **expected}
