"""Every DuckDB type is returned as JSON."""

import pickle

import pytest

from nwd_gateway.features.query.sql import statement
from nwd_gateway.features.query.sql.worker import Engine


@pytest.fixture
def query(ifc_host, building):
    agent = ifc_host.open(building.services)
    return lambda sql: agent.call("query", sql=sql, max_items=10)


def test_the_extremes_of_every_type_pass_from_the_worker_into_a_reply():
    columns, rows, _ = pickle.loads(pickle.dumps(Engine().run("select * from test_all_types()", 0, 10)))
    lowest, highest, nulls = (dict(zip(columns, statement._to_json_cell(row), strict=True)) for row in rows)
    assert set(nulls.values()) == {None}
    assert (lowest["hugeint"], highest["uhugeint"]) == (-(2**127), 2**128 - 1)
    assert (highest["time"], highest["bit"]) == ("24:00:00", "10101")
    assert highest["date_array"] == ["1970-01-01", "infinity", "-infinity", None, "2022-05-12"]
    assert highest["double_array"] == [42, None, None, None, None, -42]


def test_intervals_are_returned_alone_and_nested(query):
    interval = "timestamp '2027-02-01' - timestamp '2027-01-01'"
    reply = query(f"select {interval} as a, [{interval}] as a, {{'span': {interval}}} as b; -- comment")
    assert (reply["columns"], reply["rows"]) == (["a", "a", "b"], [["31 days", ["31 days"], {"span": "31 days"}]])


def test_converted_columns_keep_the_order_of_rows(query):
    rows = query("select date '2027-01-01' + range::integer from range(30000) order by range desc offset 29998")["rows"]
    assert rows == [["2027-01-02"], ["2027-01-01"]]
