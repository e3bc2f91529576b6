"""Extracts and replaces the literals of a C# script."""

import re
from collections.abc import Iterable, Sequence

from nwd_gateway.features.scripting.baking.literals import ParameterLookup, ScriptLiteral, ValueType, widen_type
from nwd_host.common.csharp_tokens import Token, tokenize_csharp
from nwd_host.contract.scripts import ARGUMENTS_NAME

_CONVERSIONS = {"string": "String", "integer": "Int32", "number": "Double", "boolean": "Boolean"}
_SUFFIX_CONVERSIONS = {"f": "Single", "m": "Decimal", "d": "Double", "l": "Int64"}


class CSharpScript:
    """The `Script` protocol for C#, based on tokens."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._tokens = tokenize_csharp(code)
        self._literal_indexes: list[int] = []
        self.literals: list[ScriptLiteral] = []
        context, constant_terminator = "", ""
        for index, token in enumerate(self._tokens):
            if token.text in ("case", "const"):
                constant_terminator = ":" if token.text == "case" else ";"
            elif token.text == constant_terminator:
                constant_terminator = ""
            elif (kind := _get_literal_type(token)) and not constant_terminator:
                self._literal_indexes.append(index)
                self.literals.append(ScriptLiteral(token.text, kind, context))
            elif token.kind == "word" or token.text == ";":
                context = token.text if token.kind == "word" and token.text != "return" else ""

    def get_shape(self) -> str:
        """Return the tokens with each literal replaced by its type."""
        texts = [token.text for token in self._tokens]
        for index, literal in zip(self._literal_indexes, self.literals, strict=True):
            texts[index] = f"<{widen_type(literal.type)}{_get_number_suffix(self._tokens[index])}>"
        return " ".join(texts)

    def build_template(self, lookups: Sequence[ParameterLookup | None]) -> str:
        """Return the source with a typed parameter read for each of `lookups` that is not None."""
        texts = [token.text for token in self._tokens]
        for index, lookup in zip(self._literal_indexes, lookups, strict=True):
            if lookup:
                conversion = _SUFFIX_CONVERSIONS.get(_get_number_suffix(self._tokens[index]), _CONVERSIONS[lookup.type])
                texts[index] = f'Convert.To{conversion}({ARGUMENTS_NAME}["{lookup.slot}"])'
        return self._join_tokens(texts)

    def mask_literals(self) -> str:
        """Return the source with placeholders for all literals except parameter names."""
        placeholders = {"text": '"…"', "character": "'…'", "number": "0"}
        return self._join_tokens(
            token.text if self._tokens[index - 2].text == ARGUMENTS_NAME else placeholders.get(token.kind, token.text)
            for index, token in enumerate(self._tokens)
        )

    def _join_tokens(self, texts: Iterable[str]) -> str:
        """Join `texts` with the script's line breaks and indentation, and without its comments."""
        parts, end = [], 0
        for token, text in zip(self._tokens, texts, strict=True):
            gap = self._code[end : token.start]
            indent = re.split(r"[^ \t]", gap.rpartition("\n")[2])[0]
            parts.append(("\n" + indent if "\n" in gap else " " if gap else "") + text)
            end = token.end
        return "".join(parts).strip()


def _get_number_suffix(token: Token) -> str:
    return token.text.lstrip("0123456789.eE+-").lower() if token.kind == "number" else ""


def _get_literal_type(token: Token) -> ValueType | None:
    if token.kind == "text":
        return "string"
    if token.text in ("true", "false"):
        return "boolean"
    if token.kind != "number" or _get_number_suffix(token) not in ("", *_SUFFIX_CONVERSIONS):
        return None
    return "integer" if token.text.rstrip("lL").isdigit() else "number"
