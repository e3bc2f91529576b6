"""Text for images. Typst shapes it, orders it by direction, and falls back to any installed font that has a glyph."""

import io
import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import PIL.Image
import typst

_MAX_TEXT_LENGTH = 120
# The texts arrive as JSON, so they are never parsed as markup.
_TEMPLATE = b"""
#set page(width: auto, height: auto, margin: (x: 1pt, y: 0pt), fill: black)
#set text(font: ("Segoe UI", "Arial", "Helvetica", "Noto Sans", "DejaVu Sans"), fill: white, top-edge: 0.95em,
  bottom-edge: -0.27em)
#set par(leading: 0pt)
#set align(center)
#for (content, size, is_bold) in json(bytes(sys.inputs.texts)) {
  page(box(text(size: size * 1pt, weight: if is_bold { "bold" } else { "regular" }, content)))
}
"""


class Text(NamedTuple):
    """Centered lines of text, with a font `size` in pixels."""

    content: str
    size: float
    is_bold: bool = False


@cache
def load_fonts() -> typst.Fonts:
    """Return the installed fonts and Typst's own."""
    return typst.Fonts()


def render_texts(texts: Sequence[Text]) -> list[PIL.Image.Image]:
    """Return the coverage mask of each of `texts`."""
    if not texts:
        return []
    rows = [(text.content[:_MAX_TEXT_LENGTH].strip() or "\u00a0", text.size, text.is_bold) for text in texts]
    inputs = {"texts": json.dumps(rows, ensure_ascii=False).encode(errors="replace").decode()}
    pages = typst.compile(_TEMPLATE, format="png", ppi=72, font_paths=load_fonts(), sys_inputs=inputs)
    return [PIL.Image.open(io.BytesIO(page)).convert("L") for page in (pages if isinstance(pages, list) else [pages])]
