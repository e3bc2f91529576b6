"""The text of groups' names."""

import re
from collections import Counter

_WORD_END = re.compile(r"(?<=[^\s:,;-])(?=[\s:,;]|$)")


def shorten_name(text: str, max_length: int = 60) -> str:
    """Return the whole words of `text` that fit in `max_length` characters, and at least the first."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    ends = [match.start() for match in _WORD_END.finditer(text)] or [len(text)]
    return text[: max((end for end in ends if end <= max_length), default=ends[0])]


def deduplicate_names(names: list[str], used_names: set[str]) -> list[str]:
    """Return `names` with a counter on each that repeats or is in `used_names`, to which they are added."""
    repeat_counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        candidate = name
        while candidate in used_names:
            repeat_counts[name] += 1
            candidate = f"{name} ({repeat_counts[name] + 1})"
        used_names.add(candidate)
        unique_names.append(candidate)
    return unique_names
