"""The Status window: the connections, the pause and Record switches, and the card's settings."""

from collections.abc import Callable, Mapping
from typing import Any

from System.Drawing import Color, Font, FontStyle, GraphicsUnit, Point, Size, SystemColors, SystemFonts
from System.Windows.Forms import (
    BorderStyle,
    Button,
    CheckBox,
    ComboBox,
    ComboBoxStyle,
    FlatStyle,
    Form,
    FormBorderStyle,
    FormStartPosition,
    Label,
    ListBox,
    SelectionMode,
    SystemInformation,
    Timer,
)

from nwd_host import __version__
from nwd_host.activity import screen
from nwd_host.activity.placement import Rect
from nwd_host.activity.screen import guard_callback
from nwd_host.common.live_settings import NO_OFFSET, LiveSettings
from nwd_host.server.host_server import HostServer

_WIDTH = 440
_MARGIN = 18
_CONTENT_WIDTH = _WIDTH - 2 * _MARGIN
_REFRESH_MS = 300
_CORNERS = {
    name: name.replace("_", " ").capitalize() for name in ("top_left", "top_right", "bottom_left", "bottom_right")
}
_INTERVALS = {seconds: f"{seconds} seconds" for seconds in (10, 20, 30, 60)}
_ACCESS_CAPTIONS = ("read only", "read and view", "can write")
_MUTED, _BORDER = (88, 101, 120), (176, 186, 200)
_GREEN, _AMBER, _RED = (21, 128, 61), (170, 85, 0), (200, 35, 40)


class StatusWindow:
    """Modeless, so that requests are still served while it is open."""

    def __init__(
        self, owner: Any, server: HostServer, live_settings: LiveSettings, change_settings: Callable[..., None]
    ) -> None:
        self._server = server
        self._live_settings = live_settings
        self._change_settings = change_settings
        self._scale = screen.get_window_scale(owner)
        self._y = 14
        self._is_refreshing = False
        self._client_lines: list[str] = []
        self._bindings: dict[str, Callable[[Any], None]] = {}
        self._form = form = Form()
        form.Text, form.Font, form.BackColor = (
            "nwd-mcp Status",
            self._create_font(12, FontStyle.Regular),
            SystemColors.Window,
        )
        form.FormBorderStyle, form.StartPosition = FormBorderStyle.FixedDialog, FormStartPosition.Manual
        form.MaximizeBox = form.MinimizeBox = form.ShowInTaskbar = form.ShowIcon = False
        self._create_controls()
        form.ClientSize = Size(self._to_pixels(_WIDTH), self._to_pixels(self._y + 14))

        window = screen.get_window_bounds(owner)
        x, y = window.x + (window.width - form.Width) // 2, window.y + (window.height - form.Height) // 2
        form.Location = Point(*Rect(x, y, form.Width, form.Height).clamp_to(screen.get_nearest_work_area(window))[:2])
        self._timer = timer = Timer()
        timer.Interval = _REFRESH_MS
        timer.Tick += guard_callback(lambda *_: self.refresh())
        form.FormClosed += guard_callback(lambda *_: timer.Dispose())
        self.refresh()
        timer.Start()
        form.Show(owner)

    @property
    def is_open(self) -> bool:
        return not self._form.IsDisposed

    def activate(self) -> None:
        """Bring the window to the foreground."""
        self._form.Activate()

    def close(self) -> None:
        """Dispose of the window and its timer."""
        self._timer.Dispose()
        self._form.Dispose()

    def show_save_failure(self, reason: str | None) -> None:
        """Show `reason` as the cause of a failed settings save, or clear the message if it is None."""
        self._failure_label.Text = f"Not saved, so it holds until Navisworks exits. {reason}" if reason else ""

    def refresh(self) -> None:
        """Update the controls from the server's status and the current settings."""
        server, settings = self._server, self._live_settings.get_current()
        status = server.get_status()
        if status.paused:
            headline, color = "Agent writes are paused", _AMBER
        elif status.clients:
            headline, color = f"{status.clients} client{'s' * (status.clients > 1)} connected", _GREEN
        else:
            headline, color = "Ready, waiting for a client", _GREEN
        self._headline.Text, self._headline.ForeColor = f"●  {headline}", Color.FromArgb(*color)
        client_lines = [
            f"{client.name or 'MCP client'} · {_ACCESS_CAPTIONS[connection.access or 0]}"
            + f" · since {client.connected_at:%H:%M}"
            + f" · {client.call_count:,} call{'s' * (client.call_count != 1)}"
            + (" · records" if client.recording and not settings.record_calls else "")
            for connection, client in server.get_clients().items()
        ]
        if client_lines != self._client_lines:
            self._client_lines = client_lines
            self._client_list.Items.Clear()
            for line in client_lines:
                self._client_list.Items.Add(line)
        values = dict(settings) | {"paused": status.paused}
        self._is_refreshing = True
        try:
            for name, set_value in self._bindings.items():
                set_value(values[name])
        finally:
            self._is_refreshing = False
        self._reset_button.Enabled = bool(settings.toast_offset_x or settings.toast_offset_y)

    def _create_controls(self) -> None:
        self._headline = self._add_label("", 26, name="connection")
        self._headline.Font = self._create_font(16, FontStyle.Bold)
        target = self._server.target
        self._add_note(f"{target.id} at 127.0.0.1:{target.port} · version {__version__}", indent=0)
        self._client_list = self._add_control(ListBox(), "clients", Rect(_MARGIN, self._y + 2, _CONTENT_WIDTH, 58))
        self._client_list.IntegralHeight, self._client_list.HorizontalScrollbar = False, True
        self._client_list.BorderStyle, self._client_list.TabStop = BorderStyle.FixedSingle, False
        self._client_list.SelectionMode = getattr(SelectionMode, "None")
        self._y += 62

        self._add_heading("Agent")
        self._add_checkbox("paused", "&Pause all agent writes")
        self._add_note("In this Navisworks only. The agent can still read and look.")
        self._add_checkbox("record_calls", "&Record calls to mcp-calls.jsonl")
        self._add_note("Scripts are recorded only by their length and hash.")

        self._add_heading("Activity card")
        self._add_checkbox("enable_toast", "&Show the card")
        self._add_checkbox("toast_brand", "Show the &wordmark")
        self._add_dropdown("toast_seconds", "S&tays for", _INTERVALS)
        self._add_dropdown("toast_corner", "&Corner", _CORNERS)
        self._y += 4
        self._reset_button = self._add_button(
            "reset", "Reset p&osition", 120, lambda: self._change_settings(**NO_OFFSET)
        )
        self._add_checkbox("toast_draggable", "&Drag it by its title row", width=_CONTENT_WIDTH - 130)

        self._y += 12
        self._failure_label = self._add_label("", 46, name="failure", width=_CONTENT_WIDTH - 100)
        self._failure_label.ForeColor = Color.FromArgb(*_RED)
        self._y -= 26
        # It has the initial focus, so that an accidental key press changes no setting.
        self._form.CancelButton = self._form.ActiveControl = self._add_button("close", "Close", 88, self._form.Close)
        self._y += 26

    def _to_pixels(self, length: int) -> int:
        return round(length * self._scale)

    def _create_font(self, size: int, style: Any) -> Any:
        return Font(SystemFonts.MessageBoxFont.FontFamily, size * self._scale, style, GraphicsUnit.Pixel)

    def _add_control(self, control: Any, name: str, bounds: Rect) -> Any:
        control.Name = name
        control.SetBounds(*map(self._to_pixels, bounds))
        self._form.Controls.Add(control)
        return control

    def _add_label(
        self, text: str, height: int, *, name: str = "", indent: int = 0, width: int = _CONTENT_WIDTH
    ) -> Any:
        label = self._add_control(Label(), name, Rect(_MARGIN + indent, self._y, width - indent, height))
        label.Text = text
        self._y += height
        return label

    def _add_note(self, text: str, indent: int = 17) -> None:
        color = SystemColors.WindowText if SystemInformation.HighContrast else Color.FromArgb(*_MUTED)
        self._add_label(text, 22, indent=indent).ForeColor = color

    def _add_heading(self, text: str) -> None:
        self._y += 12
        self._add_label(text, 19).Font = self._create_font(12, FontStyle.Bold)
        self._add_label("", 1).BackColor = SystemColors.ControlLight
        self._y += 6

    def _add_button(self, name: str, text: str, width: int, action: Callable[[], object]) -> Any:
        button = self._add_control(Button(), name, Rect(_WIDTH - _MARGIN - width, self._y - 1, width, 26))
        button.Text, button.FlatStyle = text, FlatStyle.Flat
        button.FlatAppearance.BorderColor = Color.FromArgb(*_BORDER)
        button.Click += guard_callback(lambda *_: action())
        return button

    def _add_checkbox(self, name: str, text: str, width: int = _CONTENT_WIDTH) -> None:
        box = self._add_control(CheckBox(), name, Rect(_MARGIN, self._y, width, 23))
        box.Text = text
        box.CheckedChanged += guard_callback(lambda *_: self._on_value_changed(name, box.Checked))
        self._bindings[name] = box.set_Checked
        self._y += 23

    def _add_dropdown(self, name: str, text: str, options: Mapping[Any, str]) -> None:
        self._y += 8
        self._add_label(text, 22, width=90)
        box, values = self._add_control(ComboBox(), name, Rect(_MARGIN + 94, self._y - 25, 140, 23)), list(options)
        box.DropDownStyle = ComboBoxStyle.DropDownList
        for caption in options.values():
            box.Items.Add(caption)
        box.SelectedIndexChanged += guard_callback(lambda *_: self._on_value_changed(name, values[box.SelectedIndex]))

        def set_value(value: object) -> None:
            if not box.DroppedDown:
                box.SelectedIndex = values.index(value)

        self._bindings[name] = set_value

    def _on_value_changed(self, name: str, value: object) -> None:
        if self._is_refreshing:
            return
        if name == "paused":
            self._server.paused = bool(value)
        else:
            self._change_settings(**{name: value})
        self.refresh()
