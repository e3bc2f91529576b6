import json

from nwd_host.common.live_settings import LiveSettings
from nwd_host.common.settings import load_settings, save_settings


def test_the_latest_change_applies_and_the_variable_wins_at_the_next_launch(monkeypatch):
    monkeypatch.setenv("NWD_MCP_RECORD_CALLS", "1")
    writer, reader = LiveSettings(load_settings()), LiveSettings(load_settings())
    assert writer.update(record_calls=False) is None
    assert (writer.get_current().record_calls, reader.get_current().record_calls) == (False, False)
    assert load_settings().record_calls


def test_editing_the_file_never_disables_read_only_and_an_invalid_file_changes_nothing(home):
    save_settings(read_only=True, record_calls=True)
    live = LiveSettings(load_settings())
    (home / "config.json").write_text("{", encoding="utf-8")
    assert live.get_current().record_calls
    (home / "config.json").write_text(json.dumps({"read_only": False}), encoding="utf-8")
    assert (live.get_current().read_only, live.get_current().record_calls) == (True, False)


def test_a_change_that_cannot_be_saved_still_applies(home):
    live = LiveSettings(load_settings())
    (home / "config.json").mkdir(parents=True)
    assert "config.json" in live.update(toast_seconds=60)
    assert live.get_current().toast_seconds == 60


def test_a_new_corner_clears_the_offset_and_turning_dragging_off_preserves_it():
    live = LiveSettings(load_settings())
    live.update(toast_draggable=True, toast_offset_x=30)
    live.update(toast_draggable=False, toast_corner="top_left")
    assert load_settings().toast_offset_x == 30
    live.update(toast_corner="bottom_right")
    assert (live.get_current().toast_offset_x, load_settings().toast_offset_x) == (0, 0)
