"""The activity card's window. It passes time and pointer events to `Card`, and renders its state."""

import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from NwdMcp import NonActivatingForm
from System.Windows.Forms import Control, MouseButtons, Timer, ToolTip

from nwd_host.activity import card_layout as layout
from nwd_host.activity import placement, screen, win32
from nwd_host.activity.card import CallEntry, Card
from nwd_host.activity.card_painter import CardPainter
from nwd_host.activity.placement import Rect
from nwd_host.activity.screen import guard_callback
from nwd_host.common.live_settings import LiveSettings

_FRAME_INTERVAL_MS = 15
_IDLE_INTERVAL_MS = 100
_TOOLTIP_DELAY_S = 0.5
_DRAG_THRESHOLD = 4
_WHEEL_NOTCH = 120


@dataclass
class _MousePress:
    x: int
    y: int
    """The position of the button press, in pixels from the card's top left."""
    scrolls: bool
    may_drag: bool
    dragged_to: Rect | None = None


class CardWindow:
    def __init__(self, owner: Any, live_settings: LiveSettings, change_settings: Callable[..., None]) -> None:
        self._owner = owner
        self._live_settings = live_settings
        self._change_settings = change_settings
        self._card = Card(live_settings.get_current().toast_seconds)
        self._painter = CardPainter()
        self._form: Any = None
        self._scale = 1.0
        self._bounds = Rect(0, 0, 0, 0)
        self._drawn_state: object = None
        self._press: _MousePress | None = None
        self._wheel_delta = 0
        self._hovered_entry: CallEntry | None = None
        self._entry_hovered_since = 0.0
        self._tooltip_entry: CallEntry | None = None
        self._tooltip = ToolTip()
        self._tooltip.ShowAlways = True
        self._timer = Timer()
        self._timer.Interval = _IDLE_INTERVAL_MS
        self._timer.Tick += guard_callback(lambda *_: self.update())

    def add(self, entry: CallEntry) -> None:
        """Add `entry` to the card. The timer draws it, so that a burst of calls costs one repaint and blocks none."""
        if self._live_settings.get_current().enable_toast:
            if not self._card.visible:
                self._card.animated = win32.is_animation_enabled()
            self._card.add(entry, time.monotonic())
            self._timer.Start()

    def close(self) -> None:
        """Discard the card's entries and dispose of its window."""
        self._card.close()
        self._timer.Stop()
        self._press = self._drawn_state = self._tooltip_entry = None
        self._hovered_entry = None
        if self._form is not None:
            form, self._form = self._form, None
            self._tooltip.Hide(form)
            form.Dispose()

    def update(self) -> None:
        """Advance the card to the current time, and then show or close the window."""
        now, card, settings = time.monotonic(), self._card, self._live_settings.get_current()
        card.display_duration_s = settings.toast_seconds
        if self._press and self._press.dragged_to:
            card.drag(now)
        elif card.hovered and not self._press and not self._bounds.contains(*_get_pointer_position()):
            card.leave(now)
        card.tick(now)
        if not (card.visible and settings.enable_toast):
            self.close()
        elif not screen.is_minimized(self._owner):
            self._show(now)

    def _show(self, now: float) -> None:
        card, settings, expansion = self._card, self._live_settings.get_current(), self._card.get_expansion(now)
        self._scale = screen.get_window_scale(self._owner)
        collapsed_bounds = placement.get_collapsed_bounds(screen.get_window_bounds(self._owner), self._scale, settings)
        if self._press and self._press.dragged_to:
            collapsed_bounds = self._press.dragged_to
        area, full_height = (
            screen.get_nearest_work_area(collapsed_bounds),
            round(layout.get_expanded_height(card) * self._scale),
        )
        self._bounds = placement.get_expanded_bounds(
            collapsed_bounds.clamp_to(area), area, settings.toast_corner, full_height, expansion
        )

        state = (self._bounds, expansion, len(card.entries), card.top_row, settings.toast_brand)
        if state != self._drawn_state:
            self._drawn_state = state
            self._form = self._form or self._create_form()
            self._form.SetBounds(*self._bounds)
            if not self._form.Visible:
                self._form.Show(self._owner)
                self._form.SetBounds(*self._bounds)
            self._form.Invalidate()
        self._timer.Interval = _IDLE_INTERVAL_MS if expansion == card.expanded else _FRAME_INTERVAL_MS
        self._update_tooltip(now, is_settled=expansion == 1 and not self._press)

    def _create_form(self) -> Any:
        form = NonActivatingForm()
        form.Text = "nwd-mcp activity"
        form.Paint += guard_callback(self._on_paint)
        form.MouseDown += guard_callback(self._on_press)
        form.MouseMove += guard_callback(self._on_move)
        form.MouseUp += guard_callback(self._on_release)
        form.MouseWheel += guard_callback(self._on_wheel)
        form.FormClosed += guard_callback(lambda *_: self.close())
        return form

    def _update_tooltip(self, now: float, *, is_settled: bool) -> None:
        x, y = _get_pointer_position()
        x, y = x - self._bounds.x, y - self._bounds.y
        index = layout.find_row_index(self._card, x / self._scale, y / self._scale) if is_settled else None
        entry = None if index is None else self._card.rows[index]
        if entry is not self._hovered_entry:
            self._hovered_entry, self._entry_hovered_since = entry, now
        tooltip_entry = entry if now - self._entry_hovered_since >= _TOOLTIP_DELAY_S else None
        if tooltip_entry is not self._tooltip_entry:
            self._tooltip_entry = tooltip_entry
            self._tooltip.Hide(self._form)
            if tooltip_entry:
                text = "\n".join(textwrap.fill(line, 60) for line in tooltip_entry.tooltip.splitlines())
                self._tooltip.Show(text, self._form, x + round(12 * self._scale), y + round(22 * self._scale))

    def _on_paint(self, _: Any, event: Any) -> None:
        if self._card.visible:
            branded, expansion = (
                self._live_settings.get_current().toast_brand,
                self._card.get_expansion(time.monotonic()),
            )
            self._painter.paint(event.Graphics, self._bounds, self._scale, self._card, expansion, branded=branded)

    def _on_press(self, _: Any, event: Any) -> None:
        if event.Button == MouseButtons.Left:
            point, track = (event.X / self._scale, event.Y / self._scale), layout.get_scroll_track(self._card)
            may_drag = self._live_settings.get_current().toast_draggable and layout.TITLE_ROW.contains(*point)
            self._press = _MousePress(
                event.X, event.Y, scrolls=bool(track and track.contains(*point)), may_drag=may_drag
            )
            self._on_move(_, event)

    def _on_move(self, _: Any, event: Any) -> None:
        self._card.hover(time.monotonic())
        if (press := self._press) is None:
            return
        if event.Button != MouseButtons.Left:
            self._press = None  # the release went to another window
        elif press.scrolls and (track := layout.get_scroll_track(self._card)):
            self._card.scroll_to(layout.compute_top_row(self._card, track, event.Y / self._scale))
        elif press.may_drag:
            x, y = _get_pointer_position()
            dragged_bounds = Rect(
                x - press.x, y - press.y, self._bounds.width, round(placement.COLLAPSED_HEIGHT * self._scale)
            )
            distance = max(abs(dragged_bounds.x - self._bounds.x), abs(dragged_bounds.y - self._bounds.y))
            if press.dragged_to or distance > _DRAG_THRESHOLD * self._scale:
                press.dragged_to = dragged_bounds.clamp_to(screen.get_nearest_work_area(dragged_bounds))
        self.update()

    def _on_release(self, _: Any, event: Any) -> None:
        press, self._press = self._press, None
        if press and press.dragged_to:
            window, corner = screen.get_window_bounds(self._owner), self._live_settings.get_current().toast_corner
            self._change_settings(**placement.compute_offset_settings(press.dragged_to, window, self._scale, corner))
        elif press and not press.scrolls:
            # The timer closes the window: it must outlive its own mouse event.
            self._card.close()
            self._form.Hide()
            self._drawn_state = None

    def _on_wheel(self, _: Any, event: Any) -> None:
        # A touchpad sends fractions of a notch.
        self._wheel_delta += event.Delta
        notches = int(self._wheel_delta / _WHEEL_NOTCH)
        self._wheel_delta -= notches * _WHEEL_NOTCH
        self._card.scroll_to(self._card.top_row - notches)
        self.update()


def _get_pointer_position() -> tuple[int, int]:
    position = Control.MousePosition
    return position.X, position.Y
