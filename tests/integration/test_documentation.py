"""The guides' examples run, and the links and source paths in the documentation exist."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [*sorted(ROOT.glob("docs/guides/*.md")), ROOT / "docs/workflows.md"]
FIRST_GUIDE = ROOT / "docs/guides/getting-started.md"
SOURCE_PATH = re.compile(
    r"(?<![\w./-])(?:\.ci|benchmarks|bundle|docs|gateway|installer|plugin_host|scripts|tests)/[\w./-]*\w"
)
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

EXPECTED_OUTPUT = {
    "audit": '"fit":true',
    "clash-history": "[[1,42]",
    "clash-matrix": '"created":1,"updated":1',
    "clash-reports": '"answers":9,"matched":9',
    "clashes": '"clashes":42',
    "commands": '"pset.add_pset"',
    "editing": '"values_changed":1',
    "files": '"title":"office.nwdproj"',
    "fixes": '"move_guids"',
    "geometry-rules": '"headroom at least 2.4 m",27,15,12',
    "getting-started": '[["Level 1",89.32],["Level 2",89.32],["Level 3",89.32]]',
    "ids": '"fail",27,14,13',
    "install": '"nwd-mcp": {',
    "navisworks-xml": '"exported":{"clash_tests":1}',
    "openings": '"answers":27,"matched":27',
    "routines": "not ready to send: status 3",
    "schedule": '"attached_items":45',
    "scripts": '"result":27',
    "sets": '"kind":"search","count":6',
    "troubleshooting": "settings",
    "views": '.png"',
    "window": '"issues":3,"pictures":3',
    "workflows": "[null,6]",
}
"""A part of each example's output. It includes the figures that the guide states."""

requires_posix_shell = pytest.mark.skipif(sys.platform == "win32", reason="The examples need a POSIX shell")


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def read_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_example(guide, working_directory, home_directory):
    """Run the code block that precedes the first section of `guide`, and return its standard output."""
    introduction = guide.read_text(encoding="utf-8").partition("\n## ")[0]
    language, script = CODE_BLOCK.findall(introduction)[0]
    assert language == "sh"
    # Only these variables are passed on, so `configure` and `doctor` cannot find the user's own client files.
    environment = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.defpath]),
        "HOME": str(home_directory),
        "NWD_MCP_HOME": str(home_directory / "nwd-mcp"),
        "PYTHONUTF8": "1",
    }
    process = subprocess.run(
        ["sh", "-ec", script],
        cwd=working_directory,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def first_example(tmp_path_factory):
    """The demo directory that the first guide creates, and that example's output."""
    directory = tmp_path_factory.mktemp("guides")
    return directory / "demo", run_example(FIRST_GUIDE, directory, tmp_path_factory.mktemp("guides-home"))


@requires_posix_shell
@pytest.mark.parametrize("guide", GUIDES, ids=get_page_id)
def test_guide_example_runs(guide, first_example, tmp_path):
    demo_directory, output = first_example
    if guide != FIRST_GUIDE:
        output = run_example(guide, shutil.copytree(demo_directory, tmp_path / "demo"), tmp_path)
    assert EXPECTED_OUTPUT[guide.stem] in output
    assert not list(tmp_path.glob("nwd-mcp/recovery/*/*")), "the example left unsaved work"


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_relative_links_and_anchors_exist(page):
    broken_links = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        linked_path = page.parent / path if path else page
        if not linked_path.exists() or (anchor and anchor not in read_anchors(linked_path)):
            broken_links.append(link)
    assert broken_links == []


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_cited_source_paths_exist(page):
    text = page.read_text(encoding="utf-8")
    module_paths = [name.replace(".", "/") for name in re.findall(r"-m ((?:tests|benchmarks)[\w.]*)", text)]
    missing_paths = [path for path in SOURCE_PATH.findall(text) if not (ROOT / path).exists()]
    missing_paths += [path for path in module_paths if not ((ROOT / path).is_dir() or (ROOT / f"{path}.py").exists())]
    assert missing_paths == []


def test_readme_links_to_every_page():
    linked_pages = {ROOT / path for path in re.findall(r"\]\(([^)#]+)", read_prose(ROOT / "README.md"))}
    assert set(PAGES[1:]) - linked_pages == set()
