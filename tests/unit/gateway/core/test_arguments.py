"""Argument errors name the argument and the value received."""

import pytest

from nwd_gateway.core.arguments import MAX_LIST_LENGTH, MAX_TEXT_LENGTH, Arguments, ToolSignature
from nwd_host.common.errors import NwdError


class Filter(Arguments):
    value: str


def find_items(session, filters: list[Filter] | None = None, count: int = 1): ...


def send_code(session, code: str, count: int = 1): ...


def get_error_message(function, **arguments):
    with pytest.raises(NwdError) as caught:
        ToolSignature(function.__name__, function).parse_arguments(arguments)
    assert caught.value.code == "INVALID_ARGUMENT"
    return caught.value.message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            {"filters": [{"value": "ab\ud83d"}]},
            "filters[0].value contains an unpaired UTF-16 surrogate (U+D83D) at index 2.",
        ),
        ({"filters": '[{"value": NaN}]'}, "filters[0].value must be finite and within ±1e+100. Received NaN."),
        ({"count": 10**5000}, "count must be finite and within ±1e+100. Received 1.00e+5000."),
        ({"count": "1" * (MAX_TEXT_LENGTH + 1)}, "count has 2,000,001 characters; the limit is 2,000,000."),
        ({"filters": [0] * (MAX_LIST_LENGTH + 1)}, "filters has 100,001 entries; the limit is 100,000."),
        ({"filters": [{"value": "a"}, {"valeu": "a"}]}, "filters[1] has no argument 'valeu'. Did you mean 'value'?"),
        ({"cuont": 1}, "find_items has no argument 'cuont'. Did you mean 'count'?"),
        ({"filters": [{}]}, "filters.0.value: Field required."),
    ],
)
def test_an_error_names_the_path_of_the_argument(arguments, expected):
    assert get_error_message(find_items, **arguments) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [("many", "'many'"), ("x" * 100, f"'{'x' * 59}…"), ("a1" * 32, "'<token>'")]
)
def test_a_received_value_is_echoed_truncated_and_redacted(value, expected):
    message = get_error_message(find_items, count=value)
    assert message.startswith("count: ") and message.endswith(f" Received {expected}.")


def test_a_script_tool_echoes_no_value():
    assert "secret" not in get_error_message(send_code, code="1", count="print('secret')")
