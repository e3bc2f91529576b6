import subprocess
import sys

import pytest

from nwd_host.common.errors import NwdError
from nwd_host.common.settings import Settings, load_mesh_cache_mb, load_settings, save_settings


def write_config(home, text, encoding="utf-8"):
    home.mkdir(exist_ok=True)
    (home / "config.json").write_text(text, encoding=encoding)


def test_a_flag_overrides_the_environment_which_overrides_the_file(home, monkeypatch):
    write_config(home, '{"target": 2022, "time_limit_s": 9}')
    assert load_settings().target == "2022"
    monkeypatch.setenv("BIMWRIGHT_NWD_TARGET", "2023")
    assert load_settings().target == "2023"
    monkeypatch.setenv("NWD_MCP_TARGET", "2024")
    assert load_settings(target=None).target == "2024"
    assert (load_settings(target="2025").target, load_settings().time_limit_s) == ("2025", 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_accepts_other_encodings_and_key_spellings(home, encoding):
    write_config(
        home,
        '{"version": 1.0,\r\n"ReadOnly": " Yes", "Toolsets": "Query; clash", "reference-model": "Büro.ifc"}',
        encoding,
    )
    settings = load_settings()
    assert (settings.read_only, settings.toolsets, settings.reference_model) == (True, ("query", "clash"), "Büro.ifc")


@pytest.mark.parametrize(
    "text", ['{"read_only": "maybe"}', '{"raed_only": true}', '{"read_only": true', "[]", '{"version": 2}']
)
def test_an_invalid_file_never_falls_back_to_writable(home, text):
    write_config(home, text)
    with pytest.raises(NwdError, match=r"read_only|config\.json"):
        load_settings()


def test_without_sources_the_settings_are_the_defaults(monkeypatch):
    monkeypatch.setenv("READ_ONLY", "1")  # pydantic-settings would read this by default
    assert repr(dict(load_settings())) == repr(dict(Settings()))


def test_the_mesh_cache_size_follows_the_precedence(home, monkeypatch):
    assert load_mesh_cache_mb() == 2048
    write_config(home, '{"mesh_cache_mb": 5}')
    assert load_mesh_cache_mb() == 5
    monkeypatch.setenv("NWD_MCP_MESH_CACHE_MB", "0")
    assert load_mesh_cache_mb() == 0


def test_the_default_mesh_cache_size_does_not_import_pydantic_settings():
    source = "from nwd_host.common.settings import load_mesh_cache_mb; load_mesh_cache_mb()"
    source += "; import sys; print('pydantic_settings' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", source], text=True).strip() == "False"


def test_saving_one_setting_keeps_the_others(home):
    write_config(home, '{"read_only": true}')
    save_settings(toast_seconds=30)
    assert (load_settings().read_only, load_settings().toast_seconds) == (True, 30)
