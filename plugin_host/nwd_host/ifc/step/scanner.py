"""Splitting STEP text into statements and attributes, with tolerance for the malformed strings that exporters write.

The scanner works on bytes in any ASCII-based encoding: no multi-byte character contains a quote or a semicolon.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = rb"/\*.*?\*/"
_SEPARATOR = rb"(?:\s++|%b)*+" % _COMMENT
_BEFORE_DELIMITER = rb"(?=\s*+(?:[,)]|/\*))"
# A string that is not well-formed, such as 'Wall 6' high', ends at its line's first quote before a delimiter.
_STRING = rb"(?>'(?:[^';\\]++|''|\\\\|\\S\\'(?!')(?![,)])|\\|;(?![ \t]*+[\r\n]\s*+#\d++\s*+=))*+'%b|'[^\r\n]*?'%b)" % (
    _BEFORE_DELIMITER,
    _BEFORE_DELIMITER,
)
_STATEMENT = re.compile(
    rb"%b(?P<statement>(?:#(?P<id>\d{1,18}+)%b=%b)?+(?P<keyword>[A-Za-z_!][\w-]*+)?+%b"
    rb"(?P<arguments>\((?:[^';/=]++|%b|%b)*+)?+;)" % (*[_SEPARATOR] * 4, _STRING, _COMMENT),
    re.DOTALL,
)
_LEADING_SEPARATOR = re.compile(_SEPARATOR, re.DOTALL)
_START = re.compile(rb"ISO-10303-21\s*;", re.IGNORECASE)
_PUNCTUATION = re.compile(rb"%b|%b|[(),]" % (_STRING, _COMMENT), re.DOTALL)
_REFERENCE = re.compile(rb"#(\d+)")

END_KEYWORD = b"END-ISO-10303-21"
STRING_OR_COMMENT = re.compile(rb"%b|%b" % (_STRING, _COMMENT), re.DOTALL)

Statement = re.Match[bytes]
"""With the groups `statement` (up to its semicolon), and optionally `id`, `keyword` and `arguments`."""


class Replacement(NamedTuple):
    """New text for the bytes from offset `start` up to `end`."""

    start: int
    end: int
    text: bytes


class StepSyntaxError(ValueError):
    def __init__(self, text: bytes, offset: int, problem: str) -> None:
        super().__init__(f"line {get_line_number(text, offset)}: {problem}")


def get_line_number(text: bytes, offset: int) -> int:
    """Return the 1-based number of the line of `text` that holds the byte at `offset`."""
    return 1 + (text.count(b"\n", 0, offset) or text.count(b"\r", 0, offset))


def scan_statements(text: bytes) -> Iterator[Statement]:
    """Yield the statements of `text` between its start and end keywords. Raise StepSyntaxError at a malformed one."""
    offset = start.end() if (start := _START.search(text)) else 0
    while statement := _STATEMENT.match(text, offset):
        if statement["id"] is None and (statement["keyword"] or b"").upper() == END_KEYWORD:
            return
        yield statement
        offset = statement.end()
    offset = separator.end() if (separator := _LEADING_SEPARATOR.match(text, offset)) else offset
    excerpt = text[offset : offset + 60].decode("ascii", "replace").partition("\n")[0].strip()
    raise StepSyntaxError(text, offset, f"{excerpt!r} does not start a complete STEP statement")


def split_attributes(arguments: bytes) -> list[bytes]:
    """Split the parenthesized list `arguments` at its top-level commas, keeping each attribute's text unchanged."""
    attributes, depth, start = [], 0, 1
    for token in _PUNCTUATION.finditer(arguments):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth == 0 or (depth == 1 and token[0] == b","):
            attributes.append(arguments[start : token.start()])
            start = token.end()
        if depth == 0:
            break
    return attributes


def has_balanced_parentheses(arguments: bytes) -> bool:
    """Return whether `arguments` closes as many parentheses as it opens, outside strings and comments."""
    if b"'" in arguments or b"/" in arguments:
        arguments = STRING_OR_COMMENT.sub(b"", arguments)
    return arguments.count(b"(") == arguments.count(b")")


def find_references(arguments: bytes) -> list[int]:
    """Return the ids that `arguments` refers to, outside strings and comments."""
    return list(map(int, _REFERENCE.findall(STRING_OR_COMMENT.sub(b"", arguments + b","))))


def apply_replacements(text: bytes, replacements: list[Replacement]) -> bytes:
    """Return `text` with the non-overlapping `replacements` applied."""
    parts: list[bytes | memoryview] = []
    view, offset = memoryview(text), 0
    for start, end, new_text in sorted(replacements):
        parts += view[offset:start], new_text
        offset = end
    return b"".join((*parts, view[offset:])) if parts else text
