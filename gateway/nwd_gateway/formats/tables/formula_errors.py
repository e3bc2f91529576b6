"""Recognizing the text that a spreadsheet saves in a CSV in place of a value, in any display language."""

import re

# The last two alternatives are Excel's overflow marker and LibreOffice's numbered errors.
_ERROR_PATTERN = re.compile(r"#[¡¿]?[^\W\d_][\w/. ]{1,30}[!?]|#{3,}|ERR:[0-9]{3}")
_UNPUNCTUATED_ERRORS = frozenset(
    {
        *("#N/A", "#NV", "#N/D", "#N/B", "#N/V", "#I/T", "#YOK", "#Н/Д", "#Δ/Υ", "#HIÁNYZIK"),
        *("#NENÍ_K_DISPOZICI", "#NEDOSTUPNÝ", "#NEDOSTUPNÉ", "#GETTING_DATA"),
    }
)


def is_formula_error(text: str) -> bool:
    """Return whether `text` is an error value such as `#N/A`, `#WERT!`, `#¿NOMBRE?` or `#####`."""
    text = text.strip().replace("Err:", "ERR:")
    return text in _UNPUNCTUATED_ERRORS or (_ERROR_PATTERN.fullmatch(text) is not None and text == text.upper())
