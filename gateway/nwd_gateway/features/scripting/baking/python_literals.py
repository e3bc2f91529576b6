"""Extracts and replaces the literals of a Python script."""

import ast
import warnings
from collections.abc import Callable, Sequence

from nwd_gateway.features.scripting.baking.literals import ParameterLookup, ScriptLiteral, ValueType, widen_type
from nwd_host.contract.scripts import ARGUMENTS_NAME

_TYPES: dict[type, ValueType] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_LIST_TYPES: dict[frozenset[type], ValueType] = {
    frozenset({str}): "string[]",
    frozenset({int}): "integer[]",
    frozenset({float}): "number[]",
    frozenset({int, float}): "number[]",
}


def parse_python(code: str) -> ast.Module:
    """Parse `code`, ignoring a byte order mark and syntax warnings."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code.removeprefix("\ufeff"))


class PythonScript:
    """The `Script` protocol for Python, based on the syntax tree."""

    def __init__(self, code: str) -> None:
        self._code = code
        self.literals: list[ScriptLiteral] = []

        def collect_literal(literal: ScriptLiteral) -> ast.expr:
            self.literals.append(literal)
            return ast.Name(f"<{widen_type(literal.type)}>")

        self._shape = ast.dump(self._replace_literals(collect_literal))

    def get_shape(self) -> str:
        """Return the syntax tree's dump with each literal replaced by its type."""
        return self._shape

    def build_template(self, lookups: Sequence[ParameterLookup | None]) -> str:
        """Return the source with a parameter read for each of `lookups` that is not None."""
        remaining = iter(lookups)

        def build_lookup(_: ScriptLiteral) -> ast.expr | None:
            lookup = next(remaining)
            return ast.Subscript(ast.Name(ARGUMENTS_NAME), ast.Constant(lookup.slot)) if lookup else None

        return ast.unparse(self._replace_literals(build_lookup))

    def mask_literals(self) -> str:
        """Return the source with placeholders for all literals except parameter names."""
        module = parse_python(self._code)
        slots = [node.slice for node in ast.walk(module) if _is_lookup(node) and isinstance(node, ast.Subscript)]
        for node in ast.walk(module):
            if isinstance(node, ast.Constant) and node not in slots and not isinstance(node.value, bool | None):
                node.value = "…" if isinstance(node.value, str | bytes) else 0
        return ast.unparse(module)

    def _replace_literals(self, replace: Callable[[ScriptLiteral], ast.expr | None]) -> ast.Module:
        module = parse_python(self._code)
        _LiteralRewriter(replace, module.body[-1] if module.body else None).visit(module)
        return module


def _is_lookup(node: ast.AST) -> bool:
    return isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id == ARGUMENTS_NAME


class _LiteralRewriter(ast.NodeTransformer):
    def __init__(self, replace: Callable[[ScriptLiteral], ast.expr | None], last_statement: ast.stmt | None) -> None:
        self._replace = replace
        self._last_statement = last_statement
        self._context = ""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and node is not self._last_statement:
            return ast.Pass()  # a docstring is a comment
        if isinstance(node, ast.pattern):
            return node  # a pattern takes no expression
        if literal := _parse_literal(node, self._context):
            return self._replace(literal) or node
        outer_context, self._context = self._context, _get_context_name(node) or self._context
        self.generic_visit(node)
        self._context = outer_context
        if isinstance(node, ast.JoinedStr):
            valid_parts = (ast.Constant, ast.FormattedValue)
            node.values = [
                part if isinstance(part, valid_parts) else ast.FormattedValue(part, -1) for part in node.values
            ]
        return node


def _get_scalar_value(node: ast.AST) -> object:
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Constant(value):
            return value
    return None


def _parse_literal(node: ast.AST, context: str) -> ScriptLiteral | None:
    if isinstance(node, ast.List):
        values = [_get_scalar_value(member) for member in node.elts]
        kind = _LIST_TYPES.get(frozenset(map(type, values)))
        return ScriptLiteral(values, kind, context) if kind else None
    value = _get_scalar_value(node)
    return ScriptLiteral(value, _TYPES[type(value)], context) if type(value) in _TYPES else None


def _get_context_name(node: ast.AST) -> str:
    match node:
        case ast.Assign([target, *_]) | ast.AnnAssign(target) | ast.Call(target) | ast.Compare(target):
            return str(getattr(target, "id", None) or getattr(target, "attr", ""))
        case ast.keyword(str(name)):
            return name
    return ""
