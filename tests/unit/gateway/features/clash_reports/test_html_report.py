"""The report in a real browser, driven from a page that embeds it in an iframe."""

import json
import shutil
import subprocess
from datetime import datetime
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from lxml import html

from nwd_gateway.features.clash.results.records import Clash, Element, ResultSet
from nwd_gateway.features.clash_reports import html_report
from nwd_gateway.features.clash_reports.issues import ClashReport, build_issues
from nwd_host.contract.clash import ClashTest, Comment
from tests.support.report_files import INJECTION_TEXT

DRIVER = """<iframe src="report.html" onload="drive(this.contentDocument)"></iframe><pre></pre><script>
function drive(page) {
  const listNames = () =>
    [...page.querySelectorAll("#rows > tbody:not([hidden]) .issue strong")].map(n => n.textContent);
  const enter = (selector, value) => {
    const control = page.querySelector(selector);
    control.value = value;
    control.dispatchEvent(new Event("input"));
    return listNames();
  };
  const click = selector => (page.querySelector(selector).click(), listNames());
  const observed = { title: page.title, all: listNames() };
  observed.open = enter("[data-filter=statuses]", "open");
  observed.open_unassigned = enter("[data-filter=assignees]", "");
  observed.count = page.querySelector("#shown").textContent;
  page.querySelectorAll("select").forEach(select => (select.selectedIndex = 0));
  observed.searched = enter("#search", "MÜLLER beam");
  enter("#search", "");
  observed.by_name = click("[data-sort=name]");
  observed.deepest = click("[data-sort=depth]");
  observed.shallowest = click("[data-sort=depth]");
  click(".expand");
  observed.details = page.querySelectorAll(".more:not([hidden])").length;
  click(".thumbnail");
  observed.enlarged = page.querySelector("dialog").open && page.querySelector("dialog img").src.slice(0, 15);
  document.querySelector("pre").textContent = JSON.stringify(observed);
}
</script>"""
OFFLINE = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


def make_clash(index, status, depth, **fields):
    sides = Element("Beam"), Element("Duct")
    return Clash(f"{index:08}-0000", "test", f"Clash {index}", status, -depth, (1, 2, 3), *sides, **fields)


def remove_model_access(monkeypatch):
    monkeypatch.setattr(html_report, "build_overview", lambda report: SimpleNamespace(trend=[], key_plans=[]))
    monkeypatch.setattr(html_report, "build_issue_scenes", lambda model, issues, max_bytes: {})


def test_100_issues_with_incompressible_images_and_scenes_stay_under_15_mb(tmp_path, monkeypatch):
    remove_model_access(monkeypatch)
    monkeypatch.setattr(
        html_report, "build_issue_scenes", lambda model, issues, max_bytes: dict.fromkeys(issues, bytes(max_bytes))
    )
    tests = [ResultSet(ClashTest(id="test", name="Test"), [make_clash(index, "new", 0.1) for index in range(100)])]
    report = ClashReport(None, "Tower", tests, build_issues(tests), datetime(2027, 3, 1))
    noise = np.random.default_rng(1).integers(0, 256, (480, 640, 3), np.uint8)
    PIL.Image.fromarray(noise).save(image := BytesIO(), "PNG")
    png = image.getvalue()
    for issue in report.issues:
        issue.png = png
    html_report.write_html_report(tmp_path / "report.html", report)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    assert (tmp_path / "report.html").read_text("utf-8").count("data-scene=") == 100


def test_the_report_filters_sorts_and_executes_no_text_from_the_model(tmp_path, monkeypatch):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    clashes = [
        make_clash(10, "new", 0.09, assignee=INJECTION_TEXT, comments=(Comment(INJECTION_TEXT),)),
        make_clash(2, "active", 0.2),
        make_clash(3, "approved", 0.01),
    ]
    tests = [ResultSet(ClashTest(id="test", name='<img src=x onerror="document.title=1">'), clashes)]
    report = ClashReport(None, "Tower", tests, build_issues(tests), datetime(2027, 3, 1))
    PIL.Image.new("RGB", (64, 48)).save(image := BytesIO(), "PNG")
    report.issues[0].png = image.getvalue()
    remove_model_access(monkeypatch)
    html_report.write_html_report(tmp_path / "report.html", report)
    (tmp_path / "driver.html").write_text(f'<meta charset="utf-8">{DRIVER}', "utf-8")

    options = f"--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom {OFFLINE}".split()
    command = [browser, *options, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "driver.html").as_uri()]
    page = html.fromstring(subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout)
    assert json.loads(page.findtext(".//pre")) == {
        "title": "Clash report: Tower",
        "all": ["Clash 10", "Clash 2", "Clash 3"],
        "open": ["Clash 10", "Clash 2"],
        "open_unassigned": ["Clash 2"],
        "count": "1 of 3 issues",
        "searched": ["Clash 10"],
        "by_name": ["Clash 2", "Clash 3", "Clash 10"],
        "deepest": ["Clash 2", "Clash 10", "Clash 3"],
        "shallowest": ["Clash 3", "Clash 10", "Clash 2"],
        "details": 1,
        "enlarged": "data:image/jpeg",
    }
