"""The adapter for DuckDB's syntax tree, which is not a stable interface."""

import duckdb
import pytest

from nwd_gateway.features.query.sql.syntax_tree import extract_requirements
from nwd_gateway.features.query.sql.worker import Engine
from nwd_host.common.errors import NwdError

VERIFIED_VERSION = "2.0."


@pytest.fixture(scope="module")
def analyze():
    engine = Engine()
    return lambda sql: extract_requirements(engine.parse(sql))


def test_duckdb_is_the_verified_version():
    # The cases below detect changed nodes, but not new ones.
    message = "Check syntax_tree.py against DuckDB's new syntax for tables, joins and stars; then update the version."
    assert duckdb.__version__.startswith(VERIFIED_VERSION), message


def test_tables_and_identifiers_are_found_at_any_depth(analyze):
    requirements = analyze("SELECT (SELECT max(Min_Z) FROM Items) FROM clashes JOIN properties p USING (Value)")
    assert requirements.tables == {"items", "clashes", "properties"}
    assert (requirements.identifiers, requirements.uses_all_columns) == ({"min_z", "value"}, False)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM items",
        "SELECT COLUMNS('n.*') FROM items",
        "SELECT i FROM items i",
        "SELECT b FROM items i(a, b)",
        "SELECT 1 FROM items NATURAL JOIN clashes",
        "SELECT id FROM items PIVOT (count(id) FOR type IN ('IfcWall'))",
    ],
)
def test_implicit_uses_of_all_columns_are_detected(analyze, sql):
    assert analyze(sql).uses_all_columns


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("properties WHERE name = 'A' AND value > 1", {"A"}),
        ("properties WHERE name IN ('A', 'B') OR name = 'C'", {"A", "B", "C"}),
        ("items LEFT JOIN properties p ON p.name = 'A'", {"A"}),
        ("items, properties p WHERE p.name = 'A'", {"A"}),
        ("properties p LEFT JOIN items ON p.name = 'A'", None),
        ("properties WHERE name = 'A' OR value = 'B'", None),
        ("properties WHERE name = category", None),
        ("properties WHERE name = 'A' USING SAMPLE 5", None),
        ("properties TABLESAMPLE 5 WHERE name = 'A'", None),
        ("properties p(name) WHERE name = 'A'", None),
    ],
)
def test_property_names_are_restricted_only_where_no_row_is_lost(analyze, clauses, expected):
    assert analyze(f"SELECT 1 FROM {clauses}").property_names == expected


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELEC 1", "The query failed"),
        ("SELECT 1; SELECT 2", "Received 2 statements"),
        ("DELETE FROM items", "exactly one SELECT"),
        ("SELECT * FROM query('SELECT 1')", "not query()"),
    ],
)
def test_anything_but_one_pure_select_is_rejected(analyze, sql, message):
    with pytest.raises(NwdError) as raised:
        analyze(sql)
    assert raised.value.code == "INVALID_ARGUMENT" and message in raised.value.message
