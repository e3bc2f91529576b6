"""The one reader of DuckDB's syntax tree: it finds what a statement needs, so that nothing else is fetched.

The tree, from `json_serialize_sql`, is not a stable interface. test_syntax_tree.py fails when DuckDB is upgraded.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from nwd_gateway.features.query.sql.engine import SQL_HINT
from nwd_host.common.errors import NwdError

Node = dict[str, Any]

# The table functions without side effects. Others log, checkpoint or run further SQL.
_PURE_TABLE_FUNCTIONS = frozenset({"range", "generate_series", "unnest", "json_each", "json_tree"})


class StatementRequirements(NamedTuple):
    tables: set[str]
    required_tables: set[str]
    """Those of `tables` that are neither defined by a WITH clause nor qualified by a schema."""
    identifiers: set[str]
    """Every identifier that may be a column."""
    uses_all_columns: bool
    property_names: set[str] | None
    """The only names that the statement reads from `properties`; None if it may read any."""


def extract_requirements(parsed: Node) -> StatementRequirements:
    """Return what the syntax tree `parsed` reads. Raise INVALID_ARGUMENT unless it is one pure SELECT statement."""
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise NwdError("INVALID_ARGUMENT", f"The query failed. {parsed['error_message']}", SQL_HINT)
    if parsed["error"] or len(parsed["statements"]) != 1:
        received = "another kind of statement" if parsed["error"] else f"{len(parsed['statements'])} statements"
        raise NwdError("INVALID_ARGUMENT", f"sql must be exactly one SELECT statement. Received {received}.", SQL_HINT)
    nodes = list(_iterate_nodes(parsed["statements"]))
    for node in nodes:
        if node.get("type") == "TABLE_FUNCTION":
            name = str(node["function"].get("function_name"))
            if name.lower() not in _PURE_TABLE_FUNCTIONS:
                raise NwdError("INVALID_ARGUMENT", f"sql may read only the model, not {name[:60]}().", SQL_HINT)
    tables = [node for node in nodes if node.get("type") == "BASE_TABLE"]
    restrictions = [
        names
        for node in nodes
        if node.get("type") == "SELECT_NODE"
        for names in _iterate_name_restrictions(node)
        if names
    ]
    identifiers = {
        name.lower() for node in nodes for key in ("column_names", "using_columns") for name in node.get(key, ())
    }
    has_star = any(node.get("type") in ("STAR", "PIVOT") or node.get("ref_type") == "NATURAL" for node in nodes)
    # A table's name as a value means its whole row, and column aliases refer to columns by position.
    uses_whole_rows = any(
        (table["alias"] or table["table_name"]).lower() in identifiers or table["column_name_alias"] for table in tables
    )
    defined_names = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
    return StatementRequirements(
        required_tables={table["table_name"].lower() for table in tables if not table["schema_name"]} - defined_names,
        tables={table["table_name"].lower() for table in tables},
        identifiers=identifiers,
        uses_all_columns=has_star or uses_whole_rows,
        property_names=set().union(*restrictions) if len(restrictions) == sum(map(_is_properties, tables)) else None,
    )


def _iterate_nodes(tree: Any) -> Iterator[Node]:
    stack = [tree]
    while stack:
        if isinstance(node := stack.pop(), dict):
            yield node
            stack += node.values()
        elif isinstance(node, list):
            stack += node


def _is_properties(table: Node) -> bool:
    return table.get("type") == "BASE_TABLE" and table["table_name"].lower() == "properties"


def _iterate_name_restrictions(select: Node) -> Iterator[set[str] | None]:
    """Yield for each use of `properties` in the FROM clause of `select` the names that its conditions allow."""
    pending = [(select["from_table"], [select.get("where_clause")])]
    while pending and not select.get("sample"):
        table, conditions = pending.pop()
        if table.get("sample"):
            continue
        if table["type"] == "JOIN" and table["ref_type"] in ("REGULAR", "CROSS"):
            for side, join_types in (("left", ("INNER", "RIGHT")), ("right", ("INNER", "LEFT", "SEMI", "ANTI"))):
                join_conditions = [table.get("condition")] if table["join_type"] in join_types else []
                pending.append((table[side], conditions + join_conditions))
        elif _is_properties(table) and not table["column_name_alias"]:
            spellings = [[(table["alias"] or "properties").lower(), "name"]]
            if table is select["from_table"]:
                spellings.append(["name"])
            yield next(
                filter(None, (_extract_names(condition, spellings) for condition in conditions if condition)), None
            )


def _extract_names(condition: Node, spellings: list[list[str]]) -> set[str] | None:
    kind = condition["type"]
    if kind in ("CONJUNCTION_AND", "CONJUNCTION_OR"):
        parts = [_extract_names(child, spellings) for child in condition["children"]]
        if kind == "CONJUNCTION_AND":
            return next(filter(None, parts), None)
        return set().union(*filter(None, parts)) if all(parts) else None
    if kind not in ("COMPARE_EQUAL", "COMPARE_IN"):
        return None
    column, *constants = condition.get("children") or (condition["left"], condition["right"])
    if [name.lower() for name in column.get("column_names", ())] not in spellings:
        return None
    texts = [_get_string_literal(constant) for constant in constants]
    return None if None in texts else set(map(str, texts))


def _get_string_literal(node: Node) -> str | None:
    literal = node.get("literal", {})
    return str(literal["text"]) if literal.get("kind") == "STRING" else None
