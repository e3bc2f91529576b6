"""Editing one member of a JSON text in place, preserving every other byte, including comments."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_SEPARATORS = re.compile(r"[\s,:]*")
_decode_value = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str
    value_start: int
    end: int


def parse_json(text: str, *, comments: bool) -> Any:
    """Parse `text`. With `comments`, it may contain comments and trailing commas."""
    return json.loads(blank_comments(text) if comments else text)


def set_member(text: str, path: Sequence[str], value: object) -> str:
    """Return the valid JSON `text` with the member at `path` set to `value`, creating missing parent objects."""
    blanked_text = blank_comments(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = match[1] if (match := re.search(r'\n([ \t]+)"', blanked_text)) else "  "

    def format_value(content: object, depth: int) -> str:
        return json.dumps(content, indent=indent, ensure_ascii=False).replace("\n", newline + indent * depth)

    object_start = blanked_text.index("{")
    for depth, key in enumerate(path, start=1):
        members = list(_iter_members(blanked_text, object_start))
        # Parsers use the last of duplicate keys.
        member = next((candidate for candidate in reversed(members) if candidate.key == key), None)
        if member and depth < len(path) and blanked_text[member.value_start] == "{":
            object_start = member.value_start
            continue
        for nested_key in reversed(path[depth:]):
            value = {nested_key: value}
        if member:
            return text[: member.value_start] + format_value(value, depth) + text[member.end :]
        addition = f"{newline}{indent * depth}{json.dumps(key)}: {format_value(value, depth)}"
        suffix = "," if members else newline + indent * (depth - 1)
        return text[: object_start + 1] + addition + suffix + text[object_start + 1 :]
    raise ValueError("path is empty")


def blank_comments(text: str) -> str:
    """Return `text` with comments and trailing commas replaced by spaces, so that all offsets are preserved."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    return text


def _iter_members(blanked_text: str, object_start: int) -> Iterator[_Member]:
    def skip_separators(offset: int) -> int:
        match = _SEPARATORS.match(blanked_text, offset)
        return match.end() if match else offset

    offset = skip_separators(object_start + 1)
    while blanked_text[offset] != "}":
        key, key_end = _decode_value(blanked_text, offset)
        value_start = skip_separators(key_end)
        end = _decode_value(blanked_text, value_start)[1]
        yield _Member(key, value_start, end)
        offset = skip_separators(end)
