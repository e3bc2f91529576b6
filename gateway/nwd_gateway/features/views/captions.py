"""The band below an image: its title, its legend and its scale bar."""

import math
from collections.abc import Sequence

import PIL.Image
import PIL.ImageDraw

from nwd_gateway.features.visibility.legends import LegendKey
from nwd_gateway.formats.text_bitmaps import Text, render_texts

INK_COLOR, MUTED_COLOR = (33, 41, 52), (98, 108, 120)

_RULE_COLOR = (205, 210, 216)
_MIN_WIDTH_PIXELS, _MIN_HEIGHT_PIXELS = 400, 240
_MAX_HEIGHT_FRACTION = 0.4
_SCALE_BAR_FRACTION = 0.2
_MAX_LABEL_LENGTH = 48


def get_font_size(size: tuple[int, int]) -> int:
    """Return the size of ordinary text for an image of `size`, in pixels; 0 if the image is too small for text."""
    if size[0] < _MIN_WIDTH_PIXELS or size[1] < _MIN_HEIGHT_PIXELS:
        return 0
    return max(12, round(math.sqrt(size[0] * size[1]) / 80))


def render_caption(size: tuple[int, int], title: str, detail: str, keys: Sequence[LegendKey]) -> PIL.Image.Image:
    """Return the band for an image of `size` in pixels, with a bold `title`, a `detail` and the legend `keys`.

    The right end of its first row is free for `draw_scale_bar`. It has no height if the image is too small for text.
    """
    if not (font_size := get_font_size(size)):
        return PIL.Image.new("RGB", (size[0], 0))
    labels = [Text(_shorten_label(key.label), font_size) for key in keys]
    title_mask, detail_mask, overflow_mask, *masks = render_texts(
        [Text(_shorten_label(title), 1.3 * font_size, True), Text(detail, font_size), Text("…", font_size), *labels]
    )
    row_height, top = round(1.6 * font_size), 3 * font_size
    max_row_count = max(1, int(size[1] * _MAX_HEIGHT_FRACTION - top) // row_height)
    band = PIL.Image.new("RGB", (size[0], top + max_row_count * row_height + font_size), "white")
    draw = PIL.ImageDraw.Draw(band)
    draw.line((0, 0, size[0], 0), _RULE_COLOR)
    band.paste(INK_COLOR, (font_size, (top - title_mask.height) // 2), title_mask)
    detail_left = 2 * font_size + title_mask.width
    if detail_left + detail_mask.width < size[0] * (1 - _SCALE_BAR_FRACTION) - 3 * font_size:
        band.paste(MUTED_COLOR, (detail_left, (top - detail_mask.height) // 2 + 1), detail_mask)
    elif detail:
        band.paste(MUTED_COLOR, (font_size, top - font_size // 3), detail_mask)
        top, max_row_count = top + row_height, max(1, max_row_count - 1)
    left, row = font_size, 0
    for key, mask in zip(keys, masks, strict=True):
        if left > font_size and left + mask.width + 3 * font_size > size[0]:
            if row + 1 == max_row_count:
                band.paste(INK_COLOR, (left - font_size, top + row * row_height), overflow_mask)
                break
            left, row = font_size, row + 1
        y = top + row * row_height
        draw.rectangle((left, y + 1, left + font_size, y + 1 + font_size), key.color, MUTED_COLOR)
        band.paste(INK_COLOR, (left + round(1.4 * font_size), y), mask)
        left += mask.width + 3 * font_size
    return band.crop((0, 0, size[0], top + ((row + 1) * row_height + font_size // 3 if keys else 0)))


def draw_scale_bar(band: PIL.Image.Image, font_size: int, pixels_per_meter: float) -> None:
    """Draw a bar of a round length at `pixels_per_meter` in `band`, whose text has `font_size` in pixels."""
    max_length = band.width * _SCALE_BAR_FRACTION / pixels_per_meter
    magnitude = 10 ** math.floor(math.log10(max_length))
    length = max(step * magnitude for step in (1, 2, 5) if step * magnitude <= max_length)
    right, top, width = band.width - 2.5 * font_size, round(1.8 * font_size), length * pixels_per_meter
    part_count, draw = 4 if length == 2 * magnitude else 5, PIL.ImageDraw.Draw(band)
    for index in range(part_count):
        start, end = (round(right - width + width * step / part_count) for step in (index, index + 1))
        draw.rectangle((start, top, end, top + font_size // 2), "white" if index % 2 else INK_COLOR, INK_COLOR)
    masks = render_texts([Text(text, 0.9 * font_size) for text in ("0", f"{length:g} m")])
    for x, mask in zip((right - width, right), masks, strict=True):
        band.paste(INK_COLOR, (round(x - mask.width / 2), top - mask.height - 1), mask)


def append_caption(bitmap: PIL.Image.Image, band: PIL.Image.Image) -> PIL.Image.Image:
    """Return `bitmap` with `band` below it."""
    combined = PIL.Image.new("RGB", (max(bitmap.width, band.width), bitmap.height + band.height), "white")
    combined.paste(bitmap)
    combined.paste(band, (0, bitmap.height))
    return combined


def _shorten_label(label: str) -> str:
    label = " ".join(label.split())
    # Both ends are kept: type names often differ only in a size at the end.
    half = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: half - 1]}…{label[-half:]}"
