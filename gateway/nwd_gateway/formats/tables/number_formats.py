"""Rendering a number as a workbook's number format displays it."""

import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

# A quoted or escaped literal, a bracketed modifier, padding, or one character.
_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|General|.', re.DOTALL)
_DIGITS = ("0", "#", "?")
_UNSUPPORTED = re.compile(r"[Ee/@]|General|\[[<>=].*")


def is_percent_format(number_format: str) -> bool:
    """Return whether `number_format` displays its number multiplied by 100."""
    return "%" in _TOKEN.findall(number_format)


def format_number(number: float, number_format: str) -> str | None:
    """Return `number` as `number_format` displays it; None for a fraction, scientific or conditional format."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    section_index = 1 if number < 0 and len(sections) > 1 else 2 if number == 0 and len(sections) > 2 else 0
    tokens = sections[section_index]
    if not math.isfinite(number) or set(tokens).isdisjoint(_DIGITS) or any(map(_UNSUPPORTED.fullmatch, tokens)):
        return None
    point_index = tokens.index(".") if "." in tokens else len(tokens)
    integer_tokens, fraction_tokens = tokens[:point_index], tokens[point_index + 1 :]
    if integer_tokens[-1:] == [","] or "," in fraction_tokens:  # a trailing comma scales by 1,000
        return None
    with localcontext(rounding=ROUND_HALF_UP):
        magnitude = abs(Decimal(str(number))) * (100 if "%" in tokens else 1)
        rounded = f"{magnitude:.{sum(token in _DIGITS for token in fraction_tokens)}f}"
    integer_digits, _, fraction = rounded.partition(".")
    integer_digits = integer_digits.lstrip("0").zfill(integer_tokens.count("0"))
    fraction = fraction.rstrip("0").ljust(fraction_tokens.count("0"), "0")
    if "," in integer_tokens:
        integer_digits = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", integer_digits)
    sign = "-" if number < 0 and section_index == 0 else ""
    integer_text = "".join(reversed(_fill_placeholders(integer_tokens[::-1], integer_digits[::-1], is_reversed=True)))
    fraction_text = "".join(_fill_placeholders(fraction_tokens, fraction, is_reversed=False))
    return f"{sign}{integer_text}{'.' if fraction else ''}{fraction_text}".strip()


def _fill_placeholders(tokens: list[str], digits: str, *, is_reversed: bool) -> list[str]:
    """Return the text of each of `tokens`. Each placeholder takes one of `digits`, and the last takes the rest."""
    placeholder_count = sum(token in _DIGITS for token in tokens)
    texts = []
    for token in tokens:
        if token in _DIGITS:
            placeholder_count -= 1
            consumed = digits[:1] if placeholder_count else digits
            digits = digits[len(consumed) :]
            texts.append(consumed[::-1] if is_reversed else consumed)
        elif token.startswith("[$"):
            texts.append(token[2:-1].partition("-")[0])
        elif token[0] not in "[_*,":
            texts.append(token.strip('"').removeprefix("\\"))
    return [*texts, digits[::-1] if is_reversed else digits]
