import os
import subprocess
import sys

from lxml import html


def run_demo(*options, **variables):
    command = [sys.executable, "-m", "nwd_gateway", "demo", *map(str, options)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | variables, check=False)


def test_the_demo_ignores_the_users_settings(tmp_path, home):
    settings = {"NWD_MCP_TARGET": "2025", "BIMWRIGHT_NWD_READ_ONLY": "1", "NWD_MCP_TOOLSETS": "core"}
    process = run_demo("--bays", 1, "--storeys", 1, "--folder", tmp_path / "out", **settings)
    assert process.returncode == 0, process.stderr
    assert "2 clashes, in 2 issues" in process.stdout
    page = html.parse(tmp_path / "out" / "clash-report.html")
    assert page.xpath("//*[@class='thumbnail']/img/@alt") == [
        "Key plan of Level 1",
        "Level 1, Supply air",
        "Level 1, Heating",
    ]
    assert "Move Duct 1.A1 100 mm down: clears 1, creates 0" in process.stdout
    assert (tmp_path / "out" / "meeting-pack.pdf").read_bytes().startswith(b"%PDF")
    assert not home.exists()


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "structure.ifc").write_text("mine", "utf-8")
    process = run_demo("--folder", tmp_path)
    assert (process.returncode, "not empty" in process.stderr) == (2, True)
    assert (tmp_path / "structure.ifc").read_text("utf-8") == "mine"
