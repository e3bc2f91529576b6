"""The text parsers, and the line protocol between gateway and host."""

import json
import math
import socket
import threading
from contextlib import closing, suppress

import pytest
from hypothesis import strategies as st

from nwd_gateway.formats.tables.cells import parse_numbers
from nwd_gateway.formats.tables.dates import parse_dates
from nwd_host.common.errors import NwdError
from nwd_host.contract import keys, wire
from nwd_host.contract.document import ReadDocument
from nwd_host.contract.units import parse_quantity
from tests.fuzz.arguments import EDGE_CASE_TEXTS
from tests.fuzz.fuzz_settings import check_examples


def build_text_strategy(*parts):
    return (
        st.lists(st.sampled_from(parts), max_size=6).map("".join)
        | st.sampled_from(EDGE_CASE_TEXTS)
        | st.text(max_size=9)
    )


NUMBERS = build_text_strategy(*"019.,-+ '\"²٣e", "e308", "e999", "234", " km", "km3", "ft", "rad", "9" * 400)
DATES = build_text_strategy(
    *"/-.: T²٣", "1", "13", "31", "2027", "0000", "9999", "9" * 30, "Mar", "pm", "h", "+99", "nan", "1e9"
)


def test_a_key_has_one_encoding():
    def check_example(text):
        try:
            path = keys.decode_key(text)
        except ValueError:
            return
        assert keys.encode_key(path) == text
        assert min(path) >= 0

    check_example("y-V_V")
    check_examples(build_text_strategy(*"01avwxyzV-+_ ٣"), 200, check_example)


def test_a_quantity_is_finite_or_none():
    def check_example(text):
        quantity = parse_quantity(text)
        assert quantity is None or math.isfinite(quantity.number)

    check_example("1e308 km")
    check_examples(NUMBERS, 200, check_example)


def test_a_column_gives_finite_numbers_or_a_message():
    def check_example(cells):
        with suppress(NwdError):
            assert all(
                number is None or math.isfinite(number) for number in parse_numbers(cells, range(len(cells)), "a")
            )

    check_example(["1e999"])
    check_examples(st.lists(NUMBERS, max_size=2), 200, check_example)


def test_a_column_gives_dates_or_a_message():
    def check_example(cells):
        with suppress(NwdError):
            assert all(parse_dates(cells, range(len(cells)), "a"))

    check_example(["31h" + "9" * 30])
    check_examples(st.lists(DATES, max_size=2), 200, check_example)


def test_lines_are_reassembled_from_any_chunks():
    def check_example(chunks):
        *expected, _ = b"".join(chunks).split(b"\n")
        sender = socket.create_connection(listener.getsockname())
        with closing(wire.LineSocket(listener.accept()[0])) as lines:
            thread = threading.Thread(target=lambda: ([sender.sendall(chunk) for chunk in chunks], sender.close()))
            thread.start()
            for line in expected:
                if len(line) > 8:
                    break
                assert lines.read_line(8) == line
            thread.join()
            with pytest.raises(ConnectionError):
                lines.read_line(8)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        check_examples(st.lists(st.binary(max_size=6) | st.sampled_from([b"\n", b"\r\n"])), 50, check_example)


def test_the_host_responds_after_any_line(sample):
    def check_example(line):
        connection._socket.write_line(line.replace(b"\n", b""))
        assert connection.call(ReadDocument()).revisions == before["revisions"]

    connection, before = sample.session.get_target().connection, sample.read_state()
    values = st.sampled_from([None, -7, 10**30, 1.5, "", "\ud800", "ReadNodes", "ReadTree", [], {}, {"keys": ["~", 1]}])
    requests = st.fixed_dictionaries({"id": values, "op": values, "args": values}, optional={"plan": values})
    lines = st.binary() | requests.map(lambda request: json.dumps(request).encode()) | st.just(b"[" * 100_000)
    check_examples(lines, 60, check_example)
    assert sample.read_state() == before
