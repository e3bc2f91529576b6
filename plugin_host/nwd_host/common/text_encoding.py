"""Detecting the encoding of a CSV, XER or STEP file, none of which declares one."""

import codecs
import io
import re
from collections.abc import Iterable
from itertools import islice

UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16")
WINDOWS_CODE_PAGES = (*(f"cp{code_page}" for code_page in (*range(1250, 1258), 874, 932, 949, 950)), "gb18030")

_FIELD = re.compile(rb"[^\r\n,;\t']+")
_WORD = re.compile(rb"[\x80-\xff]{2}|(?=[A-Za-z]{0,3}[\x80-\xff])[A-Za-z\x80-\xff]{4}")
"""Part of a non-ASCII word. An isolated symbol, as in `Ø110` or `kg/m³`, is no evidence of a language."""
_SAMPLE_FIELD_COUNT = 5000
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""UTF-16 cannot be split into fields byte by byte."""


def detect_encoding(content: bytes, candidates: Iterable[str]) -> str | None:
    """Return the codec among `candidates` that fits `content` best; None for binary data."""
    import chardet

    # GUIDs, numbers and English headings would outweigh the few fields that show the encoding.
    lines = (line for line in io.BytesIO(content) if not line.isascii())
    fields = (field[0] for line in lines for field in _FIELD.finditer(line) if _WORD.search(field[0]))
    return chardet.detect(
        content if content.startswith(_UTF16_MARKS) else b" ".join(islice(fields, _SAMPLE_FIELD_COUNT)),
        include_encodings=candidates,
        empty_input_encoding="utf-8" if content.isascii() else "cp1252",
        compat_names=False,
    )["encoding"]
