"""Drawing the card."""

from typing import Any

from System import Single
from System.Drawing import (
    Color,
    Font,
    FontStyle,
    GraphicsUnit,
    Pen,
    RectangleF,
    SolidBrush,
    StringAlignment,
    StringFormat,
    StringFormatFlags,
    StringTrimming,
    SystemFonts,
)
from System.Drawing.Drawing2D import GraphicsPath, LineCap, SmoothingMode
from System.Drawing.Text import TextRenderingHint

from nwd_host.activity import card_layout as layout
from nwd_host.activity.card import CallEntry, Card
from nwd_host.activity.placement import CARD_WIDTH, Rect

Rgb = tuple[int, int, int]

_BACKGROUND = (255, 255, 255)
_ROW_BACKGROUND = (248, 250, 252)
_BORDER = (176, 186, 200)
_DIVIDER = (220, 226, 234)
_FOREGROUND = (23, 32, 46)
_MUTED = (88, 101, 120)
_BRAND = (37, 99, 235)
_SUCCESS = (21, 128, 61)
_FAILURE = (200, 35, 40)
_WORDMARK = "nwd-mcp"
_CROSSFADE_EXPANSION = 0.3
"""At this expansion the collapsed card's text has faded out, and the list begins to fade in."""


class CardPainter:
    def __init__(self) -> None:
        family = SystemFonts.MessageBoxFont.FontFamily
        self._heading_font = Font(family, Single(13), FontStyle.Bold, GraphicsUnit.Pixel)
        self._body_font = Font(family, Single(12), FontStyle.Regular, GraphicsUnit.Pixel)
        self._small_font = Font(family, Single(11), FontStyle.Regular, GraphicsUnit.Pixel)
        self._wordmark_font = Font(family, Single(11), FontStyle.Bold, GraphicsUnit.Pixel)
        self._left_aligned, self._right_aligned = (
            _create_line_format(StringAlignment.Near),
            _create_line_format(StringAlignment.Far),
        )
        self._brush = SolidBrush(Color.White)
        self._pen = Pen(Color.White)
        self._pen.StartCap = self._pen.EndCap = LineCap.Round
        self._graphics: Any = None
        self._opacity = 1.0

    def paint(self, graphics: Any, bounds: Rect, scale: float, card: Card, expansion: float, *, branded: bool) -> None:
        """Draw `card` on `graphics` at `expansion` (0 to 1), with the wordmark if `branded`.

        `bounds` is in screen pixels, and `scale` in screen pixels per device-independent pixel.
        """
        self._graphics, self._opacity = graphics, 1.0
        graphics.Clear(Color.FromArgb(*_BACKGROUND))
        graphics.DrawRectangle(self._get_pen(_BORDER, 1), 0, 0, bounds.width - 1, bounds.height - 1)
        graphics.SmoothingMode = SmoothingMode.AntiAlias
        graphics.TextRenderingHint = TextRenderingHint.ClearTypeGridFit
        graphics.SetClip(RectangleF(1.0, 1.0, bounds.width - 2.0, bounds.height - 2.0))
        graphics.ScaleTransform(scale, scale)
        if expansion < _CROSSFADE_EXPANSION:
            self._opacity = 1 - expansion / _CROSSFADE_EXPANSION
            self._draw_latest(card.entries[-1], branded)
        else:
            self._opacity = (expansion - _CROSSFADE_EXPANSION) / (1 - _CROSSFADE_EXPANSION)
            self._draw_history(card, branded)

    def _draw_latest(self, entry: CallEntry, branded: bool) -> None:
        self._draw_badge(entry, 14, 12)
        self._draw_text(entry.tool, self._heading_font, _FOREGROUND, Rect(38, 10, CARD_WIDTH - 114, 20))
        self._draw_text(
            entry.time_text, self._small_font, _MUTED, Rect(CARD_WIDTH - 76, 10, 64, 20), self._right_aligned
        )
        summary = Rect(38, 32, CARD_WIDTH - (114 if branded else 50), 20)
        self._draw_text(entry.summary, self._body_font, _FAILURE if entry.failed else _MUTED, summary)
        if branded:
            self._draw_text(
                _WORDMARK, self._wordmark_font, _BRAND, Rect(CARD_WIDTH - 86, 32, 74, 20), self._right_aligned
            )

    def _draw_history(self, card: Card, branded: bool) -> None:
        count = len(card.entries)
        self._draw_text("Agent activity", self._heading_font, _FOREGROUND, Rect(10, 8, 130, 20))
        count_bounds = Rect(140, 8, CARD_WIDTH - (226 if branded else 152), 20)
        self._draw_text(
            f"{count:,} call{'s' * (count > 1)}", self._small_font, _MUTED, count_bounds, self._right_aligned
        )
        if branded:
            self._draw_text(
                _WORDMARK, self._wordmark_font, _BRAND, Rect(CARD_WIDTH - 86, 8, 74, 20), self._right_aligned
            )
        for index, entry in enumerate(card.rows):
            self._draw_row(entry, layout.get_row_bounds(card, index))
        if track := layout.get_scroll_track(card):
            self._draw_rounded_box(Rect(track.x + 6, track.y, 4, track.height), 2, _DIVIDER)
            self._draw_rounded_box(layout.get_scroll_thumb(card, track), 2, _MUTED)

    def _draw_row(self, entry: CallEntry, row: Rect) -> None:
        self._draw_rounded_box(row, 5, _ROW_BACKGROUND, _DIVIDER)
        self._draw_badge(entry, row.x + 9, row.y + 7)
        left, right = Rect(row.x + 31, row.y + 5, row.width - 105, 20), Rect(row.right - 80, row.y + 5, 72, 20)
        self._draw_text(entry.tool, self._heading_font, _FOREGROUND, left)
        self._draw_text(entry.time_text, self._small_font, _MUTED, right, self._right_aligned)
        self._draw_text(entry.summary, self._body_font, _MUTED, left._replace(y=row.y + 24))
        self._draw_text(
            entry.status, self._small_font, _get_status_color(entry), right._replace(y=row.y + 24), self._right_aligned
        )

    def _draw_badge(self, entry: CallEntry, x: int, y: int) -> None:
        """Draw a check mark or a cross, so that color is not the only indicator."""
        self._graphics.FillEllipse(self._get_brush(_get_status_color(entry)), x, y, 16, 16)
        strokes = [(5, 5, 11, 11), (11, 5, 5, 11)] if entry.failed else [(4.5, 8.5, 7, 11), (7, 11, 11.5, 5.5)]
        pen = self._get_pen(_BACKGROUND, 1.7)
        for x1, y1, x2, y2 in strokes:
            self._graphics.DrawLine(pen, *map(Single, (x + x1, y + y1, x + x2, y + y2)))

    def _draw_rounded_box(self, box: Rect, radius: int, fill: Rgb, border: Rgb | None = None) -> None:
        path, size = GraphicsPath(), 2 * radius
        right, bottom = box.right - size, box.bottom - size
        for x, y, start in ((box.x, box.y, 180), (right, box.y, 270), (right, bottom, 0), (box.x, bottom, 90)):
            path.AddArc(*map(Single, (x, y, size, size, start, 90)))
        path.CloseFigure()
        self._graphics.FillPath(self._get_brush(fill), path)
        if border:
            self._graphics.DrawPath(self._get_pen(border, 1), path)
        path.Dispose()

    def _draw_text(self, text: str, font: Any, color: Rgb, box: Rect, alignment: Any = None) -> None:
        area = RectangleF(*map(float, box))
        self._graphics.DrawString(text, font, self._get_brush(color), area, alignment or self._left_aligned)

    def _apply_opacity(self, color: Rgb) -> Any:
        channels = zip(_BACKGROUND, color, strict=True)
        return Color.FromArgb(
            *(round(background + (foreground - background) * self._opacity) for background, foreground in channels)
        )

    def _get_brush(self, color: Rgb) -> Any:
        self._brush.Color = self._apply_opacity(color)
        return self._brush

    def _get_pen(self, color: Rgb, width: float) -> Any:
        self._pen.Color, self._pen.Width = self._apply_opacity(color), float(width)
        return self._pen


def _get_status_color(entry: CallEntry) -> Rgb:
    return _FAILURE if entry.failed else _SUCCESS


def _create_line_format(alignment: Any) -> Any:
    line_format = StringFormat(StringFormatFlags.NoWrap)
    line_format.Alignment, line_format.LineAlignment = alignment, StringAlignment.Center
    line_format.Trimming = StringTrimming.EllipsisCharacter
    return line_format
