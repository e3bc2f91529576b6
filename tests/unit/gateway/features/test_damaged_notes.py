"""Test notes whose JSON a user has edited in Navisworks."""

import pytest

from nwd_gateway.features.clash.results import notes
from nwd_host.common.errors import NwdError


def test_a_damaged_note_with_openings_is_parsed_but_not_overwritten():
    text = notes.TestNote(openings=({"id": "OP-1", "status": "approved"},)).to_text()
    note = notes.parse_note(notes.TestNote, text[:-3])
    assert note.rules == ()
    with pytest.raises(NwdError, match="damaged"):
        note.copy_with(last_issue=3).to_text()


def test_a_damaged_note_without_openings_is_overwritten():
    note = notes.parse_note(notes.TestNote, '{"v":1,"solids_only":tr')
    assert note.copy_with(last_issue=3).to_text() == '{"v":2,"last_issue":3}'
