"""The path from an MCP client to the UI thread of each year's stand-in, and its failure modes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from nwd_gateway.hosts.connection import Connection
from nwd_host.contract.primitive import Access
from tests import standin
from tests.standin import scenes
from tests.support.harness import start_gateway
from tests.support.polling import wait_until


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """A data directory and one gateway, shared by instances that start and exit."""
    home = tmp_path_factory.mktemp("instances")
    with start_gateway(home) as agent:
        yield home, agent


@pytest.mark.parametrize(("year", "edition"), [*((year, "Manage") for year in standin.YEARS), (2025, "Simulate")])
def test_each_year_responds_and_exits_promptly_with_a_client_connected(shared_home, tmp_path, year, edition):
    home, agent = shared_home
    with standin.run_standin(home, year, edition) as instance:
        assert agent.call("switch_target", target=year)["target"]["product"] == f"Navisworks {edition} {year}"
        assert agent.expect_error("get_model_tree")["code"] == "NO_DOCUMENT"
        agent.call("open_file", path=str(scenes.generate_scene(tmp_path / "tower.nwc", "revit", 60)))
        assert agent.call("get_model_statistics")["items"] == instance.run_command("document")["items"]
        element = agent.call("get_item_properties", item_id=agent.find_item_id("Door 11"))["categories"]["Element"]
        assert (element["Volume"], element["Serial"]) == ({"value": 1, "unit": "m3"}, 5_000_000_011)

        instance.run_command("quit")
        assert instance.process.wait(2) == 0, instance.read_output()
        assert not (home / "targets" / f"{instance.target_id}.json").exists()
        assert agent.expect_error("get_document_info")["code"] == "TARGET_LOST"


def test_two_instances_a_pinned_year_and_a_killed_host(home, tmp_path):
    with standin.run_standin(home, 2022) as old, standin.run_standin(home, 2027) as new, start_gateway(home) as agent:
        old.run_command("open", path=scenes.generate_scene(tmp_path / "old.nwc", "revit", 10))
        new.run_command("open", path=scenes.generate_scene(tmp_path / "new.dwg", "dwg", 10))
        assert agent.expect_error("get_document_info")["code"] == "AMBIGUOUS_TARGET"
        documents_by_year = {row["year"]: row["document"] for row in agent.fetch_rows("list_available_targets")}
        assert documents_by_year == {2022: "old.nwc", 2027: "new.dwg"}

        agent.call("switch_target", target="2022")
        door = agent.find_item_id("Door 1")
        agent.call("switch_target", target=new.target_id)
        assert agent.call("get_document_info")["title"] == "new.dwg"
        assert agent.expect_error("get_item_properties", item_id=door)["code"] == "STALE_ID"

        with start_gateway(home, "--target", "2027") as pinned:
            assert pinned.call("get_document_info")["title"] == "new.dwg"
            new.process.kill()
            new.process.wait()
            codes = [pinned.expect_error("get_document_info")["code"] for _ in range(2)]
            assert codes == ["TARGET_LOST", "NO_TARGET"]

        other_path = str(scenes.generate_scene(tmp_path / "other.nwc", "revit", 5))
        assert agent.expect_error("open_file", path=other_path)["code"] == "TARGET_LOST"
        assert agent.call("get_document_info")["title"] == "old.nwc"


def test_a_modal_dialog_is_named_within_two_seconds(navisworks_host, building):
    agent, user = navisworks_host.open(building.services), navisworks_host.standin
    with user.show_dialog("Resolve missing file", "Where is roof.nwc?", ["Browse", "Ignore"]):
        started_at = time.monotonic()
        error = agent.expect_error("open_file", path=navisworks_host.prepare_file(building.structure))
        assert time.monotonic() - started_at < 2
        assert (error["code"], "Resolve missing file" in error["message"]) == ("HOST_BUSY", True)
    assert agent.call("get_document_info")["title"] == "services.ifc"


def test_a_request_that_a_blocked_ui_thread_never_started_is_withdrawn(navisworks_host, building):
    navisworks_host.open(building.services)
    with start_gateway(navisworks_host.home, NWD_MCP_TIME_LIMIT_S="1") as agent:
        with navisworks_host.standin.block_ui_thread():
            assert agent.fetch_rows("list_available_targets")[0]["document"] == "services.ifc"
            assert (
                agent.expect_error("open_file", path=navisworks_host.prepare_file(building.structure))["code"]
                == "HOST_BUSY"
            )
        assert agent.call("get_document_info")["title"] == "services.ifc"


def test_a_request_waits_for_the_users_progress_bar(navisworks_host, building):
    agent, user = navisworks_host.open(building.services), navisworks_host.standin.run_command
    user("progress", running=True)
    with ThreadPoolExecutor() as executor:
        try:
            future = executor.submit(agent.call, "get_document_info")
            with closing(Connection(navisworks_host.standin.read_target_file(), Access.READ)) as connection:
                wait_until(lambda: connection.read_status().queued)
            user("append", path=navisworks_host.prepare_file(building.structure))
        finally:
            user("progress", running=False)
        assert len(future.result()["files"]) == 2


def test_two_gateways_read_at_once(navisworks_host, tmp_path):
    user = navisworks_host.standin.run_command
    user("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 2000))
    with start_gateway(navisworks_host.home) as second, ThreadPoolExecutor() as pool:
        user("charge_costs")
        try:
            replies = list(pool.map(lambda agent: agent.call("get_model_statistics"), (navisworks_host.agent, second)))
        finally:
            user("charge_costs", on=False)
    assert [reply["elements"] for reply in replies] == [2000, 2000]


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_an_invalid_file_leaves_the_document_unchanged(navisworks_host, building, tmp_path, content):
    agent = navisworks_host.open(building.services)
    before = navisworks_host.standin.run_command("document")
    (bad := tmp_path / "bad.nwd").write_bytes(content)
    for tool in ("open_file", "import_model"):
        error = agent.expect_error(tool, path=str(bad))
        assert (error["code"], "bad.nwd" in error["message"]) == ("INVALID_FILE", True)
    assert navisworks_host.standin.run_command("document") == before


def test_an_exit_in_the_middle_of_a_long_read_is_prompt(shared_home, tmp_path):
    home, agent = shared_home
    with standin.run_standin(home) as instance:
        agent.call("switch_target", target=instance.target_id)
        instance.run_command("open", path=scenes.generate_scene(tmp_path / "tower.nwc", "revit", 20_000))
        instance.run_command("charge_costs")
        instance.run_command("after_items", count=5000, command="quit", arguments={})
        assert agent.expect_error("summarize_items", measures="sum:Element::Volume")["code"] == "TARGET_LOST"
        assert instance.process.wait(2) == 0, instance.read_output()
