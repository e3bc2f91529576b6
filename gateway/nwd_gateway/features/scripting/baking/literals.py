"""The language-independent view of a script: a shape, which is its code without literals, and its literals."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

ValueType = Literal["string", "integer", "number", "boolean", "string[]", "integer[]", "number[]"]


class ScriptLiteral(NamedTuple):
    """One literal in a script."""

    value: object
    type: ValueType
    context: str
    """The name of the variable, keyword or function that receives it; empty if there is none."""


class ParameterLookup(NamedTuple):
    """The parameter that replaces a literal in a template."""

    slot: str
    type: ValueType


class Script(Protocol):
    literals: list[ScriptLiteral]

    def get_shape(self) -> str:
        """Return a key that is equal for scripts that differ only in literals, comments and layout."""

    def build_template(self, lookups: Sequence[ParameterLookup | None]) -> str:
        """Return the source without comments, with a parameter read for each of `lookups` that is not None."""

    def mask_literals(self) -> str:
        """Return the source with every literal replaced by a placeholder."""


def widen_type(kind: ValueType) -> str:
    """Return `kind` with integer widened to number, so that 1 and 1.5 are values of the same parameter."""
    return kind.replace("integer", "number")
