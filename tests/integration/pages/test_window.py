"""The IFC host's window, in a real browser and over plain HTTP."""

import http.client
import json
import sys
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from nwd_gateway.cli.demo.ifc_writer import Solid
from tests.support.canvas import click_color, drag_canvas, find_pixels, has_horizontal_scroll
from tests.support.clash_models import make_type_filter, write_bars
from tests.support.harness import start_gateway
from tests.support.polling import wait_until
from tests.support.report_files import INJECTION_TEXT

X, Y = 500_000, 5_400_000
"""Map coordinates, at which single precision resolves only half a meter."""


def write_cubes(directory, red_size=1.0):
    """Write a red cube and, 3 m east of it in a second model, a green 1 m cube."""
    red = Solid((X - red_size / 2, Y, 1), "x", red_size, red_size, red_size, (1, 0, 0))
    green = Solid((X + 2.5, Y, 1), "x", 1, 1, 1, (0, 1, 0))
    return (
        write_bars(directory / "first.ifc", {"Red": ("IfcBeam", red)}),
        write_bars(directory / "second.ifc", {INJECTION_TEXT: ("IfcDuctSegment", green)}, "second"),
    )


@pytest.fixture
def agent(ifc_host, tmp_path):
    yield ifc_host.open(*write_cubes(tmp_path))
    ifc_host.agent.call("show_window", visible=False)


def list_selected_names(agent):
    return [row["name"] for row in agent.fetch_rows("get_current_selection")]


def measure_area(page, color):
    """Return the center and the size, in pixels, of the area that has `color`."""
    pixels = find_pixels(page, color)
    return ((pixels.min(axis=0) + pixels.max(axis=0)) / 2, np.ptp(pixels, axis=0) + 3) if len(pixels) else ((0, 0),) * 2


def send_request(url, path, method="GET", **headers):
    """Return the status and the body of a request for `path` on the server of `url`."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def is_listening(url):
    try:
        return bool(send_request(url, "/"))
    except ConnectionError:
        return False


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_click_is_the_current_selection_and_names_stay_text(agent, open_page, screen):
    page, url = open_page(screen), agent.call("show_window")["url"]
    page.goto(url)
    wait_until(lambda: len(find_pixels(page, "green")))
    click_color(page, "green")
    assert page.locator(".picked dt").text_content() == INJECTION_TEXT
    assert list_selected_names(agent) == [INJECTION_TEXT]
    assert not len(find_pixels(page, "green")) and len(find_pixels(page, "magenta"))
    assert page.title().endswith("nwd-mcp") and not has_horizontal_scroll(page)

    page.keyboard.down("Control")
    click_color(page, "red")
    page.keyboard.up("Control")
    wait_until(lambda: list_selected_names(agent) == [INJECTION_TEXT, "Red"])

    before = find_pixels(page, "magenta")
    drag_canvas(page, 100)
    assert not np.array_equal(find_pixels(page, "magenta"), before)
    assert len(list_selected_names(agent)) == 2
    page.mouse.click(370, 690 if screen == "desktop" else 140)
    wait_until(lambda: not list_selected_names(agent))


def test_the_window_follows_the_agent(agent, open_page, tmp_path):
    page = open_page()
    page.goto(agent.call("show_window")["url"])
    red_id = agent.find_item_id("Red")
    canvas = page.locator("canvas").bounding_box()
    center, pixels_per_meter = np.array([canvas["width"] / 2, canvas["y"] + canvas["height"] / 2]), canvas["height"] / 5

    def wait_for_square(color, offset_m, size_m=1.0):
        expected = [center + np.multiply(offset_m, pixels_per_meter), [size_m * pixels_per_meter] * 2]
        wait_until(lambda: np.allclose(measure_area(page, color), expected, atol=4))

    camera = {"position": [X + 1, Y - 0.3, 20], "target": [X + 1, Y - 0.3, 0], "up": [0, 1, 0], "view_height": 5}
    agent.call("set_view", camera=camera)
    wait_for_square("red", (-1, -0.3))
    wait_for_square("green", (2, -0.3))
    drag_canvas(page, 100)
    agent.call("set_view", camera=camera)
    wait_for_square("red", (-1, -0.3))

    agent.call("set_appearance", item_ids=red_id, color="#0072B2")
    wait_for_square("blue", (-1, -0.3))
    agent.call("undo")
    wait_for_square("red", (-1, -0.3))

    agent.call("hide_items", item_ids="model:second")
    wait_until(lambda: not len(find_pixels(page, "green")))
    agent.call("unhide_all")
    agent.call("select_items_by_search", filters=[make_type_filter("IfcDuctSegment")])
    wait_for_square("magenta", (2, -0.3))

    agent.call("set_view", item_ids=red_id, section_box=True, camera=camera)
    wait_until(lambda: not len(find_pixels(page, "magenta")))
    page.mouse.click(*(center + np.multiply((2, -0.3), pixels_per_meter)).tolist())
    wait_until(lambda: not list_selected_names(agent))

    write_cubes(tmp_path, red_size=0.6)
    agent.call("update_models")
    wait_for_square("red", (-1, -0.3), 0.6)

    agent.call("show_window", visible=False)
    page.wait_for_selector(".notice:has-text('disconnected')")


def test_the_server_needs_the_token_and_its_own_host_and_origin(agent):
    url = agent.call("show_window")["url"]
    address, query = urlsplit(url), urlsplit(url).query
    assert address.hostname == "127.0.0.1"
    tree = json.loads(send_request(url, f"/state?{query}")[1])["tree"]
    for method, path in [
        ("GET", "/?"),
        ("GET", "/state?"),
        ("GET", f"/meshes?tree={tree}&"),
        ("POST", f"/pick?tree={tree}&"),
    ]:
        assert send_request(url, path + query, method)[0] == 200
        for wrong_query in ("", "token=", "token=%C3%A9", query[:-1]):
            assert send_request(url, path + wrong_query, method)[0] == 401
        assert send_request(url, path + query, method, Host=f"example.test:{address.port}")[0] == 421
        for origin in ("http://example.test", "null", "", f"http://127.0.0.1:{address.port + 1}"):
            assert send_request(url, path + query, method, Origin=origin)[0] == 403

    agent.call("select_items_by_search", filters=[make_type_filter("IfcDuctSegment")])
    for arguments, status in [(f"tree={tree}&index=x", 400), (f"tree={tree}&index=-1", 409), ("tree=old&index=0", 409)]:
        assert send_request(url, f"/pick?{arguments}&{query}", "POST")[0] == status
    assert send_request(url, f"/pick?tree={tree}&{query}")[0] == 405
    assert send_request(url, f"/mcp?{query}", "POST")[0] == 404
    assert list_selected_names(agent) == [INJECTION_TEXT]

    assert agent.call("show_window")["url"] == url
    assert agent.call("show_window", visible=False)["visible"] is False
    wait_until(lambda: not is_listening(url))
    assert query not in agent.call("show_window")["url"]


def test_the_browser_gets_the_url_and_no_file_gets_the_token(tmp_path, home):
    script, opened = tmp_path / "browser.py", tmp_path / "opened.txt"
    script.write_text(f"import sys\nprint('noise')\nopen({str(opened)!r}, 'w').write(sys.argv[1])", "utf-8")
    with start_gateway(home, NWD_MCP_RECORD_CALLS="1", BROWSER=f'"{sys.executable}" "{script}" %s') as agent:
        agent.call("open_file", path=str(write_cubes(tmp_path)[0]))
        reply = agent.call("show_window")
        url = reply["url"]
        assert reply["visible"] is True
        wait_until(lambda: opened.exists() and opened.read_text("utf-8") == url)
        assert send_request(url, f"/state?{urlsplit(url).query}")[0] == 200
        agent.expect_error("open_file", path=url)
        agent.call("close_file")
    assert "show_window" in (home / "mcp-calls.jsonl").read_text("utf-8")
    token = parse_qs(urlsplit(url).query)["token"][0].encode()
    assert not [path for path in home.rglob("*") if path.is_file() and token in path.read_bytes()]
