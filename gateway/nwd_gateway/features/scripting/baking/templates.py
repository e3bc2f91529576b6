"""Derives a parameterized template from the runs of one shape. Values are compared by keyed digest and never stored."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nwd_gateway.features.scripting.baking.csharp_literals import CSharpScript
from nwd_gateway.features.scripting.baking.literals import ParameterLookup, Script, ScriptLiteral, ValueType, widen_type
from nwd_gateway.features.scripting.baking.python_literals import PythonScript
from nwd_host.contract.scripts import Language

_SECRET_NAME = re.compile(r"passw|pwd|secret|token|key|credential|auth", re.IGNORECASE)
_PRIVATE_TEXT = re.compile(
    r"""[A-Za-z]:[\\/] | \\\\\w | (?<![\w)])[/~][\w.]*/ | :// | \w@\w     # paths and addresses
      | (?<![\w$-]) (?=[\w$-]*\d) [\w$-]{20}                              # GUIDs and keys
      | ['"] [0-9a-z]{4}-[0-9a-z]+ ['"]                                   # item ids""",
    re.VERBOSE,
)
_DEFAULT_NAMES = {"string": "text", "integer": "number", "number": "number", "boolean": "flag"}


class LiteralHistory(NamedTuple):
    """Digests of one literal's values. bake.db stores it as a JSON array, so the field order is fixed."""

    first_digest: str
    sequence_digest: str
    """A chained digest of all values. Literals with equal sequences are one parameter."""
    has_varied: bool
    type: ValueType


class Template(NamedTuple):
    """A script's source with parameter reads in place of literals."""

    source: str
    parameters: dict[str, ValueType]


def parse_script(code: str, language: Language) -> Script:
    """Return the shape and the literals of `code`, which is written in `language`."""
    return PythonScript(code) if language == "python" else CSharpScript(code)


def extend_histories(
    histories: Sequence[LiteralHistory] | None, script: Script, digest: Callable[[str], str]
) -> list[LiteralHistory]:
    """Return `histories`, which is None before the first run, updated with the `digest` of each literal of `script`."""
    updated = []
    for index, literal in enumerate(script.literals):
        value = digest(ascii(literal.value))[:16]
        previous = histories[index] if histories else LiteralHistory(value, "", False, literal.type)
        kind = literal.type if literal.type == widen_type(literal.type) else previous.type
        updated.append(
            LiteralHistory(
                previous.first_digest,
                digest(previous.sequence_digest + value)[:16],
                previous.has_varied or value != previous.first_digest,
                kind,
            )
        )
    return updated


def derive_template(script: Script, histories: Sequence[LiteralHistory]) -> Template:
    """Return `script` with a parameter for each literal that has varied in `histories` or may be private."""
    # If no literal has varied, data cannot be distinguished from constants, so every string is a parameter.
    replace_all_strings = not any(history.has_varied for history in histories)
    by_history: dict[str, ParameterLookup] = {}
    lookups: list[ParameterLookup | None] = []
    for literal, history in zip(script.literals, histories, strict=True):
        is_text = literal.type.startswith("string")
        if not (history.has_varied or (is_text and (replace_all_strings or _is_private(literal)))):
            lookups.append(None)
            continue
        if history.sequence_digest not in by_history:
            by_history[history.sequence_digest] = ParameterLookup(
                _choose_unique_name(literal, {lookup.slot for lookup in by_history.values()}), history.type
            )
        lookups.append(by_history[history.sequence_digest])
    return Template(script.build_template(lookups), dict(by_history.values()))


def _is_private(literal: ScriptLiteral) -> bool:
    return bool(_SECRET_NAME.search(literal.context) or _PRIVATE_TEXT.search(repr(literal.value)))


def _choose_unique_name(literal: ScriptLiteral, used_names: set[str]) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*", literal.context)
    stem = "_".join(words).lower()[:40] or _DEFAULT_NAMES.get(literal.type, "values")
    candidates = (stem, *(f"{stem}_{index}" for index in range(2, len(used_names) + 2)))
    return next(name for name in candidates if name not in used_names)
