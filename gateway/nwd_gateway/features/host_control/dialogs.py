"""Answering the dialog that blocks a host, without losing unsaved work."""

import re
import time

from nwd_gateway.core.results import Result
from nwd_gateway.session.target import Target
from nwd_host.common.errors import NwdError
from nwd_host.contract.activity import PressButton
from nwd_host.contract.status import Dialog

_CLOSE_TIMEOUT_S = 2.0
_ENGLISH_BUTTONS = {"yes", "cancel", "close", "save", "retry", "ignore", "abort", "continue", "help", "browse"}
_DISCARDING_BUTTON = re.compile(r"do(n't| not) save|discard|without saving|revert|\blose\b")
_ASKS_TO_SAVE = re.compile(r"\bsav(e|ing)\b|\bkeep\b")
_WARNS_OF_LOSS = re.compile(r"\b(lost|lose|discard\w*|unsaved|without saving|not (been )?saved|revert\w*)\b")
_NEGATED_QUESTION = re.compile(r"(\bnot|n't) (want|like|wish) to save")
_SAVE_QUESTION = re.compile(r"(^|[.?!\n]\s*|\b(want|like|wish) to )save\b[^?]*\?")


class DialogAnswer(Result):
    """The dialog that was answered, and the one that is open afterwards."""

    title: str
    pressed: str
    dialog: Dialog | None


def answer_dialog(target: Target, button: str | None, *, discard_changes: bool) -> DialogAnswer:
    """Press `button` in the dialog of `target`, or cancel it if None. Risky buttons require `discard_changes`."""
    dialog = _read_dialog(target)
    if dialog is None:
        raise NwdError("NOT_FOUND", f"{target.connection.host.product} shows no dialog.", "See nwd_get_host_state.")
    pressed = _find_button(dialog, button or "cancel")
    if pressed and not discard_changes and (risk := get_data_loss_risk(dialog, pressed)):
        raise NwdError(
            "UNSAVED_CHANGES",
            f"button={pressed!r} in {dialog.title!r} {risk}. Nothing was pressed.",
            "Ask the user; if they agree, pass discard_changes=true. Leave button out to cancel.",
        )
    target.call(PressButton(dialog=dialog, button=pressed))
    deadline = time.monotonic() + _CLOSE_TIMEOUT_S
    while (open_dialog := _read_dialog(target)) == dialog and time.monotonic() < deadline:
        time.sleep(0.02)
    if pressed is None and open_dialog == dialog:
        hint = f"Press one of its buttons: {', '.join(dialog.buttons)}."
        raise NwdError("UNSUPPORTED", f"{dialog.title!r} cannot be cancelled.", hint)
    return DialogAnswer(title=dialog.title, pressed=pressed or "close box", dialog=open_dialog)


def get_data_loss_risk(dialog: Dialog, button: str) -> str | None:
    """Return why pressing `button` in `dialog` requires `discard_changes`, or None if it does not."""
    name, text = _normalize_label(button), f"{dialog.title}\n{dialog.text}".casefold()
    if _DISCARDING_BUTTON.search(name):
        return "drops unsaved work"
    if name in ("cancel", "help", "save", "save as", "save all") or len(dialog.buttons) == 1:
        return None
    if not _ENGLISH_BUTTONS.intersection(map(_normalize_label, dialog.buttons)):
        return "may drop unsaved work: only English dialogs can be judged"
    if not dialog.text.strip():
        return "may drop unsaved work: the dialog's text cannot be read"
    if _NEGATED_QUESTION.search(text):
        return "may drop unsaved work"
    if name.split()[:1] == ["yes"] and _SAVE_QUESTION.search(text):
        return None
    if name.split()[:1] == ["no"]:
        declines_loss = _WARNS_OF_LOSS.search(text) and not _ASKS_TO_SAVE.search(text.replace("without saving", ""))
        affects_changes = _ASKS_TO_SAVE.search(text) or "changes" in text
        return "drops unsaved work" if affects_changes and not declines_loss else None
    return "drops unsaved work" if _WARNS_OF_LOSS.search(text) or _SAVE_QUESTION.search(text) else None


def _read_dialog(target: Target) -> Dialog | None:
    status = target.connection.read_status()
    return status.dialog if status else None


def _normalize_label(button: str) -> str:
    return button.replace("&", "").replace("’", "'").strip(" .…").casefold()


def _find_button(dialog: Dialog, label: str) -> str | None:
    """Return the button with `label`, or None for the close box, which cancels a dialog in any language."""
    for button in dialog.buttons:
        if _normalize_label(button) == _normalize_label(label):
            return button
    if _normalize_label(label) == "cancel":
        return None
    hint = f"Its buttons are: {', '.join(dialog.buttons) or 'not readable'}. Leave button out to cancel."
    raise NwdError("NOT_FOUND", f"{dialog.title!r} has no button={label[:60]!r}.", hint)
