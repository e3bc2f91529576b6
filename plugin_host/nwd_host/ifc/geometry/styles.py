"""Surface colors of representation items and of elements."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import ifcopenshell

from nwd_host.ifc.geometry.recipe import Color
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity, iterate_instances, iterate_related

_DEFAULT_COLOR = (178, 178, 178, 255)
_CLASS_COLORS: dict[str, Color] = {
    "IfcSite": (191, 204, 166, 255),
    "IfcSlab": (102, 102, 102, 255),
    "IfcWall": (230, 230, 230, 255),
    "IfcWindow": (191, 204, 191, 178),
    "IfcDoor": (140, 76, 38, 255),
    "IfcBeam": (191, 178, 178, 255),
    "IfcRailing": (166, 153, 153, 255),
    "IfcMember": (166, 153, 153, 255),
    "IfcPlate": (204, 204, 204, 255),
    "IfcSpace": (166, 191, 204, 51),
}


def _convert_color(rgb: Iterable[float], opacity: float) -> Color:
    red, green, blue, alpha = (round(255 * max(0.0, min(1.0, channel))) for channel in (*rgb, opacity))
    return red, green, blue, alpha


class StyleIndex:
    """The colors that a file defines. A malformed style is skipped, so that its element is still meshed."""

    def __init__(self, file: ifcopenshell.file) -> None:
        self._file = file
        self._style_colors: dict[int, Color | None] = {}
        self._material_colors: dict[int, Color | None] = {}
        self.item_colors: dict[int, Color] = {}
        """By the STEP id of the representation item."""
        for color_map in iterate_instances(file, "IfcIndexedColourMap"):
            with suppress(*SCHEMA_ERRORS):
                ((index, _),) = Counter(color_map.ColourIndex).most_common(1)
                opacity = 1.0 if color_map.Opacity is None else color_map.Opacity
                rgb = color_map.Colours.ColourList[index - 1]
                self.item_colors[color_map.MappedTo.id()] = _convert_color(rgb, opacity)
        for styled_item in file.by_type("IfcStyledItem"):
            with suppress(*SCHEMA_ERRORS):
                if (item := styled_item.get_argument(0)) and (color := self._find_color(styled_item.get_argument(1))):
                    self.item_colors[item.id()] = color

    def get_element_color(self, product: Entity) -> Color:
        """Return the color of the items of `product` that have no style: its material's, or else its class's."""
        material = self._materials.get(product.id()) or self._materials.get(self._type_ids.get(product.id(), 0))
        if material and material.id() not in self._material_colors:
            self._material_colors[material.id()] = self._find_material_color(material)
        color: Color | None = self._material_colors[material.id()] if material else None
        return color or _CLASS_COLORS.get(product.is_a().removesuffix("StandardCase"), _DEFAULT_COLOR)

    @cached_property
    def _materials(self) -> dict[int, Entity]:
        return {
            owner.id(): material for material, owner in iterate_related(self._file, "IfcRelAssociatesMaterial", 5, 4)
        }

    @cached_property
    def _type_ids(self) -> dict[int, int]:
        return {
            owner.id(): element_type.id()
            for element_type, owner in iterate_related(self._file, "IfcRelDefinesByType", 5, 4)
        }

    def _find_material_color(self, material_select: Entity) -> Color | None:
        with suppress(*SCHEMA_ERRORS):
            for material in self._file.traverse(material_select):
                for definition in material.HasRepresentation if material.is_a() == "IfcMaterial" else ():
                    styled_items = [item for styled in definition.Representations for item in styled.Items]
                    if color := self._find_color(style for item in styled_items for style in item.Styles):
                        return color
        return None

    def _find_color(self, styles: Iterable[Entity]) -> Color | None:
        for style in styles:
            if style.id() not in self._style_colors:
                self._style_colors[style.id()] = self._read_style(style)
            if color := self._style_colors[style.id()]:
                return color
        return None

    def _read_style(self, style: Entity) -> Color | None:
        if style.is_a() in ("IfcPresentationStyleAssignment", "IfcSurfaceStyle"):
            return self._find_color(style.Styles)
        if not style.is_a("IfcSurfaceStyleShading"):
            return None
        rgb, diffuse = style.SurfaceColour, getattr(style, "DiffuseColour", None)
        factor = 1.0
        if diffuse is not None:
            rgb, factor = (diffuse, 1.0) if diffuse.is_a("IfcColourRgb") else (rgb, diffuse.get_argument(0))
        channels = (rgb.Red * factor, rgb.Green * factor, rgb.Blue * factor)
        return _convert_color(channels, 1 - (getattr(style, "Transparency", None) or 0))
