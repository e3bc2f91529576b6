"""The HTML report in a real browser: its 3D view, and replies that return through import_clashes."""

import base64
import gzip
import json

import numpy as np
import pytest
from lxml import html

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.canvas import click_color, drag_canvas, find_pixels, has_horizontal_scroll
from tests.support.clash_models import (
    get_clashes_by_pair,
    make_beam,
    make_duct,
    run_clash_test,
    save_and_run_test,
    write_bars,
)
from tests.support.report_files import INJECTION_TEXT

REPLY = '=A1, "moved"; 150 mm ↓\n</textarea> 已移动'


def export_report(host, directory):
    """Export two clashes 20 m apart, of which the first has a green column beside it. Return the client and path."""
    column = "IfcColumn", Solid((1.3, 1, 0), "z", 4, 0.4, 0.4, (0, 1, 0))
    beams = {"Beam 1": make_beam(), "Beam 2": make_beam(20), "Column": column}
    ducts = {INJECTION_TEXT: make_duct(depth=0.1), "Duct 2": make_duct(20)}
    agent = host.open(
        write_bars(directory / "structure.ifc", beams), write_bars(directory / "services.ifc", ducts, "2")
    )
    save_and_run_test(agent)
    run_clash_test(agent)
    agent.call("export_clashes", path=str(directory / "report.html"))
    return agent, directory / "report.html"


@pytest.mark.revit
def test_each_issue_has_a_scene_with_its_sides_and_only_its_own_surroundings(host, tmp_path):
    page = html.fromstring(export_report(host, tmp_path)[1].read_bytes())
    scenes = [gzip.decompress(base64.b64decode(text)) for text in page.xpath("//@data-scene")]
    elements = [json.loads(scene.partition(b"\n")[0])["elements"] for scene in scenes]
    assert sorted(sorted((side, name) for side, name, *_ in listed) for listed in elements) == [
        [(0, "Beam 1"), (1, INJECTION_TEXT), (2, "Column")],
        [(0, "Beam 2"), (1, "Duct 2")],
    ]
    assert page.xpath("//*[@id='trend']//strong/text()")[-1] == "2"
    assert len(page.xpath("//*[@id='key-plans']//img")) == 1


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_recipient_orbits_an_issue_and_replies_offline(ifc_host, tmp_path, open_page, screen):
    agent, path = export_report(ifc_host, tmp_path)
    page, requests = open_page(screen), []
    page.context.set_offline(True)
    page.on("request", lambda request: request.url.startswith(("data:", "blob:")) or requests.append(request.url))
    page.goto(path.as_uri())
    assert not has_horizontal_scroll(page)
    first, second = (page.locator("#rows > tbody", has_text=name) for name in ("Beam 1", "Beam 2"))

    first.get_by_role("button", name="3D view").click()
    before = find_pixels(page, "blue")
    assert len(before) > 200 and len(find_pixels(page, "orange")) > 200
    drag_canvas(page, 60)
    assert not np.array_equal(find_pixels(page, "blue"), before)
    page.get_by_role("button", name="Next clash").click()
    assert len(find_pixels(page, "blue")) > 2 * len(before)
    page.get_by_role("button", name="Top").click()
    assert not len(find_pixels(page, "green"))
    page.get_by_label("Surroundings").select_option("solid")
    click_color(page, "green")
    assert page.locator(".picked dt").text_content() == "Column"
    page.get_by_role("button", name="Side", exact=True).click()
    click_color(page, "blue")
    assert page.locator(".picked dt").text_content() == INJECTION_TEXT
    page.locator("#issue-view").get_by_label("New status").select_option("Reviewed")
    page.locator("#issue-view").get_by_label("Reply").fill(REPLY)
    page.get_by_role("button", name="Close").click()

    second.get_by_role("button", name="Reply").click()
    second.get_by_label("New status").select_option("Approved")
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    assert first.get_by_label("Reply").input_value() == REPLY
    with page.expect_download() as download:
        page.get_by_role("button", name="Save replies").click()
    download.value.save_as(replies := tmp_path / download.value.suggested_filename)
    assert set(requests) == {path.as_uri()} and page.title() != "ran"

    # The coordinator changed the second issue after the export, so its reply conflicts.
    agent.call("update_clashes", clash_ids=get_clashes_by_pair(agent)["Beam 2", "Duct 2"]["id"], status="reviewed")
    undecided = agent.call("import_clashes", path=str(replies))
    assert (undecided["matched"], undecided["conflicts"], undecided["applied"]) == (2, 1, False)
    applied = agent.call("import_clashes", path=str(replies), prefer="file")
    assert [row[3] for row in applied["rows"] if row[2] == "comments"] == [REPLY]
    statuses = {pair[0]: row["status"] for pair, row in get_clashes_by_pair(agent).items()}
    assert statuses == {"Beam 1": "reviewed", "Beam 2": "approved"}
    assert not agent.call("import_clashes", path=str(replies))["changes"]
