"""Program directories whose Roamer.exe is a shell script, for the gateway to find and launch."""

import shlex

from nwd_host.common.installations import API_ASSEMBLY
from tests.standin.build import build_installation, install_bundle


def create_program_directory(parent, year, script):
    (directory := parent / f"Navisworks Manage {year}").mkdir()
    (directory / API_ASSEMBLY).touch()
    (directory / "Roamer.exe").write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
    (directory / "Roamer.exe").chmod(0o755)
    return str(directory)


def create_standin_directory(parent, year, appdata):
    installation = build_installation(year)
    install_bundle(appdata, installation)
    return create_program_directory(parent, year, f"exec mono {shlex.quote(str(installation.executable))}")
