import pytest

from nwd_gateway.features.host_control.dialogs import get_data_loss_risk
from nwd_host.contract.status import Dialog


@pytest.mark.parametrize(
    ("text", "buttons", "risky"),
    [
        ("Do you want to save changes to tower.nwf?", "&Yes|&No|Cancel", "&No"),
        ("Save changes to tower.nwf?", "Save|Don’t Save|Cancel", "Don’t Save"),
        ("You have unsaved changes. Do you want to save them?", "Yes|No|Cancel", "No"),
        ("Unsaved changes will be lost. Continue?", "Yes|No", "Yes"),
        ("Close without saving?", "Yes|No", "Yes"),
        ("Are you sure that you do not want to save?", "Yes|No", "Yes|No"),
        ("All changes will be discarded.", "OK|Cancel", "OK"),
        ("Änderungen speichern?", "Ja|Nein|Abbrechen", "Ja|Nein|Abbrechen"),
        ("", "Yes|No|Cancel", "Yes|No"),
        ("Datei nicht gefunden.", "OK", ""),
        ("ducts.nwc cannot be found.", "Browse...|Ignore|Cancel", ""),
    ],
)
def test_which_buttons_need_discard_changes(text, buttons, risky):
    dialog = Dialog(title="Navisworks", text=text, buttons=buttons.split("|"))
    assert "|".join(button for button in dialog.buttons if get_data_loss_risk(dialog, button)) == risky
