"""Color parsing and palettes. The palettes remain distinguishable with color vision deficiency."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema

from nwd_gateway.model.index.model import Model
from nwd_host.contract.keys import encode_key_step
from nwd_host.contract.visibility import AppearanceOverride, RgbColor


def parse_color(value: object) -> object:
    """Convert a color name, hexadecimal code or RGB list in the string `value` to a tuple.

    Return any other type unchanged, for pydantic to validate.
    """
    from PIL import ImageColor

    if not isinstance(value, str):
        return value
    text = value.strip().replace(" ", "")
    for spelling in (text, f"#{text}", f"rgb({text.strip('[]()')})"):
        try:
            return ImageColor.getrgb(spelling)[:3]
        except ValueError:
            continue
    raise ValueError(f"{value[:40]!r} is not a valid color; use a name such as red, or #RRGGBB")


ColorArgument = Annotated[RgbColor, BeforeValidator(parse_color), WithJsonSchema({"type": "string"})]


def format_hex_color(color: RgbColor) -> str:
    """Return `color` as `#RRGGBB`."""
    return "#{:02X}{:02X}{:02X}".format(*color)


def _parse_palette(text: str) -> list[RgbColor]:
    return [(red, green, blue) for red, green, blue in map(bytes.fromhex, text.split())]


CATEGORICAL_COLORS = _parse_palette(
    "0072B2 E69F00 009E73 D55E00 56B4E9 CC79A7 F0E442 332288 882255 999933 117733 AA4499"
)
"""Okabe and Ito's seven, then five of Paul Tol's muted scheme."""
_VIRIDIS = _parse_palette("440154 472D7B 3B528B 2C728E 21918C 28AE80 5EC962 ADDC30 FDE725")
NO_VALUE_COLOR, OTHER_VALUES_COLOR, GHOST_COLOR = _parse_palette("D9D9D9 666666 C8C8C8")
SIDE_A_COLOR, SIDE_B_COLOR = CATEGORICAL_COLORS[3], CATEGORICAL_COLORS[0]
HIGHLIGHT_COLORS = [
    SIDE_A_COLOR,
    SIDE_B_COLOR,
    *(color for color in CATEGORICAL_COLORS if color not in (SIDE_A_COLOR, SIDE_B_COLOR)),
]


def build_color_ramp(count: int) -> list[RgbColor]:
    """Return `count` colors of the viridis ramp, from dark to light."""
    stops = np.linspace(0, len(_VIRIDIS) - 1, count)
    channels = (np.interp(stops, range(len(_VIRIDIS)), channel) for channel in zip(*_VIRIDIS, strict=True))
    return [(round(red), round(green), round(blue)) for red, green, blue in zip(*channels, strict=True)]


def build_ghost_paint(model: Model) -> AppearanceOverride:
    """Return an override that dims all of `model`. An override on top of it must set its own transparency."""
    roots = [encode_key_step(index) for index, info in enumerate(model.document.models) if not info.missing]
    return AppearanceOverride(keys=roots, colour=GHOST_COLOR, transparency=0.88)
