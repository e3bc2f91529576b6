"""The modal dialog under Mono, where every window is a WinForms form. The same interface as `win32_dialogs`."""

from collections.abc import Iterator
from typing import Any

from System import Action, InvalidOperationException
from System.Windows.Forms import Application, Button, Label

from nwd_host.contract.status import Dialog


class Dialogs:
    def __init__(self, main_window: int) -> None:
        self._forms = Application.OpenForms

    def get_current(self) -> Dialog | None:
        """Return the open modal dialog, if any."""
        form = self._find_modal_form()
        if form is None:
            return None
        texts = [label.Text for label in _find_controls(form, Label) if label.Text]
        return Dialog(title=form.Text, text="\n".join(texts), buttons=list(_find_buttons(form)))

    def press_button(self, caption: str) -> bool:
        """Click the dialog's button whose caption is exactly `caption`, without waiting. Return whether it exists."""
        form = self._find_modal_form()
        button = None if form is None else _find_buttons(form).get(caption)
        if button is not None:
            button.BeginInvoke(Action(button.PerformClick))
        return button is not None

    def close(self) -> bool:
        """Close the dialog without waiting, and return whether it exists."""
        form = self._find_modal_form()
        if form is not None:
            form.BeginInvoke(Action(form.Close))
        return form is not None

    def _find_modal_form(self) -> Any:
        while True:
            try:
                return next((form for form in reversed(list(self._forms)) if form.Modal and form.Visible), None)
            except InvalidOperationException:
                continue  # The UI thread opened or closed a form meanwhile.


def _find_buttons(form: Any) -> dict[str, Any]:
    return {button.Text.replace("&", ""): button for button in _find_controls(form, Button) if button.Enabled}


def _find_controls(parent: Any, kind: type) -> Iterator[Any]:
    for control in list(parent.Controls):
        if isinstance(control, kind):
            yield control
        yield from _find_controls(control, kind)
