"""The activity card and the Status window in the stand-in, driven by a real pointer."""

import json
import os
import shutil
import subprocess

import pytest
from PIL import Image

from tests.standin import run_standin, start_navisworks_host
from tests.standin.instance import start_display
from tests.support.harness import start_gateway
from tests.support.polling import wait_until

CARD, STATUS = "nwd-mcp activity", "nwd-mcp Status"
BRAND_BLUE, SUCCESS_GREEN = (37, 99, 235), (21, 128, 61)
COLLAPSED_HEIGHT, EXPANDED_HEIGHT = 62, 202


class DesktopUser:
    def __init__(self, host):
        self.agent, self.home, self.run_command = host.agent, host.home, host.standin.run_command

    def run_xdotool(self, *steps):
        subprocess.run(["xdotool", *map(str, steps)], env={**os.environ, "DISPLAY": start_display()}, check=True)

    def get_card_bounds(self):
        window = self.run_command("window", title=CARD)
        return window and window["box"]

    def wait_for_card_height(self, height):
        return wait_until(lambda: (box := self.get_card_bounds()) and box[3] == height and box)

    def point_at_card(self, x, y):
        left, top, *_ = wait_until(self.get_card_bounds)
        self.run_xdotool("mousemove", left + x - 1, top + y, "mousemove", left + x, top + y)

    def get_status_controls(self):
        return self.run_command("window", title=STATUS)["controls"]

    def click(self, control):
        x, y, _, height = self.get_status_controls()[control]["box"]
        self.run_xdotool("mousemove", x + 8, y + height // 2, "click", 1)

    def toggle(self, control):
        before = self.get_status_controls()[control]["on"]
        self.click(control)
        wait_until(lambda: self.get_status_controls()[control]["on"] != before)

    def read_config(self):
        return json.loads((self.home / "config.json").read_bytes())

    def evaluate_on_card(self, expression):
        """Evaluate `expression` on the card's state. That is itself a call, so it adds an entry afterwards."""
        code = f"import gc\ncard = next(o for o in gc.get_objects() if type(o).__name__ == 'Card')\n{expression}"
        return self.agent.call("send_code", code=code)["result"]


@pytest.fixture(scope="module")
def dedicated_host(tmp_path_factory, building):
    if not shutil.which("xdotool"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("xdotool not found: scripts/test installs it")
    with start_navisworks_host(tmp_path_factory.mktemp("windows-home")) as host:
        host.open(*building)
        yield host


@pytest.fixture
def user(dedicated_host):
    """A `DesktopUser` with default settings, no card, and the Status window open."""
    user = DesktopUser(dedicated_host)
    user.run_xdotool("mousemove", 1270, 5)
    user.run_command("move_main_window", box=[40, 30, 1100, 700])
    for text in ('{"enable_toast": false}', "{}"):
        (user.home / "config.json").write_text(text, encoding="utf-8")
        user.agent.call("health_check")
        wait_until(lambda: user.get_card_bounds() is None)
    user.run_command("press_ribbon", caption="Status")
    return user


def test_the_card_shows_calls_but_no_health_check_takes_no_focus_and_closes_on_click(user):
    user.agent.call("health_check")
    user.agent.call("find_items_by_name", name="Door")
    user.agent.call("list_baked_tools")
    user.agent.request("send_code", code="raise ValueError('hush')")
    assert user.wait_for_card_height(COLLAPSED_HEIGHT) == [56, 186, 340, COLLAPSED_HEIGHT]
    assert user.evaluate_on_card("[(e.tool, e.summary, e.status) for e in card.entries]") == [
        ["Find items by name", "27 items", "Succeeded"],
        ["List baked tools", "0 results", "Succeeded"],
        ["Send code", "The script failed at line 1", "Failed"],
    ]
    assert not user.run_command("window", title=CARD)["active"]
    user.point_at_card(100, 45)
    user.run_xdotool("click", 1)
    wait_until(lambda: user.get_card_bounds() is None)
    assert user.evaluate_on_card("card.entries") == []


def test_hovering_expands_the_wheel_and_the_bar_scroll_and_leaving_collapses(user):
    for _ in range(8):
        user.agent.call("get_document_info")
    user.point_at_card(100, 50)
    user.wait_for_card_height(EXPANDED_HEIGHT)
    user.run_xdotool("click", 4, "click", 4)
    wait_until(lambda: user.evaluate_on_card("card.top_row < card.last_top_row"))
    top_row = user.evaluate_on_card("card.top_row")
    user.point_at_card(332, 38)
    user.run_xdotool("click", 1)
    wait_until(lambda: user.evaluate_on_card("card.top_row") == 0 < top_row)
    user.run_xdotool("mousemove", 1270, 5)
    user.wait_for_card_height(COLLAPSED_HEIGHT)


def test_corners_dragging_and_reset_apply_and_save_at_once(user):
    user.agent.call("get_document_info")
    user.toggle("toast_draggable")
    user.point_at_card(100, 15)
    user.run_xdotool("mousedown", 1, "mousemove", 140, 300, "mousemove", 136, 401)
    wait_until(lambda: user.get_card_bounds()[:2] == [36, 386])
    user.run_xdotool("mouseup", 1)
    wait_until(lambda: user.read_config().get("toast_offset_y") == 200)
    user.toggle("toast_draggable")
    wait_until(lambda: user.get_card_bounds()[:2] == [56, 186])
    user.toggle("toast_draggable")
    wait_until(lambda: user.get_card_bounds()[:2] == [36, 386] and user.get_status_controls()["reset"]["on"])
    user.click("reset")
    wait_until(lambda: user.get_card_bounds()[:2] == [56, 186])

    user.run_command("choose", title=STATUS, control="toast_corner", text="Bottom left")
    assert user.read_config()["toast_corner"] == "bottom_left"
    wait_until(lambda: user.get_card_bounds()[:2] == [56, 628])
    user.point_at_card(100, 45)
    assert wait_until(lambda: (box := user.get_card_bounds())[3] == 94 and box)[1] == 628 + COLLAPSED_HEIGHT - 94
    user.run_xdotool("mousemove", 1270, 5)
    user.run_command("move_main_window", box=[1200, 300, 1100, 700])
    wait_until(lambda: user.get_card_bounds() == [1280 - 340, 800 - COLLAPSED_HEIGHT, 340, COLLAPSED_HEIGHT])


def test_the_wordmark_shows_only_with_branding_on(user, tmp_path):
    def read_card_colors():
        x, y, width, height = user.wait_for_card_height(COLLAPSED_HEIGHT)
        user.run_command("screenshot", path=tmp_path / "screen.png")
        with Image.open(tmp_path / "screen.png") as screen:
            card = screen.convert("RGB").crop((x, y, x + width, y + height))
        return {color for _, color in card.getcolors(width * height)}

    user.agent.call("get_document_info")
    assert BRAND_BLUE not in wait_until(lambda: SUCCESS_GREEN in (colors := read_card_colors()) and colors)
    user.run_command("press_ribbon", caption="Toast Brand")
    wait_until(lambda: BRAND_BLUE in read_card_colors())


def test_pause_refuses_every_clients_writes_until_the_user_resumes(user):
    with start_gateway(user.home) as second_agent:
        second_agent.call("health_check")
        wait_until(lambda: user.get_status_controls()["clients"]["text"].count("mcp · can write") == 2)
        user.toggle("paused")
        for agent in (user.agent, second_agent):
            assert "paused" in agent.expect_error("send_code", code="1")["message"]
            assert agent.expect_error("set_option", name="paused", value=False)["code"] == "READ_ONLY"
            agent.call("get_document_info")
    assert "paused" in user.get_status_controls()["connection"]["text"]
    user.toggle("paused")
    user.agent.call("send_code", code="1")


def test_ribbon_checkbox_and_file_are_one_record_switch(user):
    record_path = user.home / "mcp-calls.jsonl"
    assert user.run_command("ribbon") == {"Toasts": True, "Toast Brand": False, "Record": False, "Status": False}
    assert user.run_command("press_ribbon", caption="Record")["Record"]
    assert user.read_config() == {"version": 1, "record_calls": True}
    user.agent.call("get_document_info")
    wait_until(lambda: user.get_status_controls()["record_calls"]["on"])
    user.toggle("record_calls")
    assert not user.run_command("ribbon")["Record"]
    user.agent.call("get_model_statistics")
    assert [json.loads(line)["tool"] for line in record_path.read_bytes().splitlines()] == ["nwd_get_document_info"]


def test_a_failed_save_is_shown_and_the_setting_still_applies(user):
    (user.home / "config.json").write_text("{ broken", encoding="utf-8")
    user.agent.call("get_document_info")
    wait_until(user.get_card_bounds)
    user.toggle("enable_toast")
    assert "Not saved" in user.get_status_controls()["failure"]["text"]
    wait_until(lambda: user.get_card_bounds() is None)
    user.toggle("enable_toast")


def test_no_window_has_failed(user):
    assert "ERROR" not in (user.home / "logs" / "navisworks.log").read_text(encoding="utf-8")


def test_a_german_navisworks_records_by_environment_variable_has_the_tab_and_exits_with_windows_open(home):
    with (
        run_standin(home, NWD_MCP_RECORD_CALLS="1", STANDIN_UI_LANGUAGE="de-DE") as standin,
        start_gateway(home) as agent,
    ):
        agent.call("send_code", code="1")
        assert json.loads((home / "mcp-calls.jsonl").read_bytes())["tool"] == "nwd_send_code"
        assert standin.run_command("press_ribbon", caption="Status")["Record"]
        wait_until(lambda: {CARD, STATUS} <= set(standin.run_command("windows")))
        standin.run_command("quit")
        assert standin.process.wait(30) == 0


def test_an_invalid_setting_stops_the_plug_in_with_a_message(home):
    with run_standin(home, must_start=False, NWD_MCP_RECORD_CALLS="ture") as standin:
        assert b"record_calls" in wait_until(
            standin.wait_for_file(home / "targets" / f"navisworks-{standin.pid}.failed").read_bytes
        )
        assert not list((home / "targets").glob("*.json"))
        assert list(standin.run_command("ribbon")) == ["Status"]
