"""A C# 5 tokenizer. The host uses it to find a script's last statement, and the gateway to find its literals."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | //[^\n]* | /\*.*?(?:\*/|\Z) )
      | (?P<text> @"(?:[^"]|"")*"? | "(?:[^"\\\n]|\\.)*"? )
      | (?P<character> '(?:[^'\\\n]|\\.)*'? )
      | (?P<number> 0[xX][0-9a-fA-F]+[uUlL]* | (?:\d+\.\d+|\.\d+|\d+)(?:[eE][+-]?\d+)?[fFdDmMuUlL]* )
      | (?P<word> @?\w+ )
      | (?P<sign> . )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    """`text`, `character`, `number`, `word` or `sign`."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize_csharp(code: str) -> list[Token]:
    """Return the tokens of `code`, without comments and white space."""
    matches = (match for match in _TOKEN.finditer(code) if match.lastgroup != "blank")
    return [Token(str(match.lastgroup), match[0], match.start()) for match in matches]
