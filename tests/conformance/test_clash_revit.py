"""Clashes on trees with the structure of Revit exports, as two files and inside one NWD."""

import pytest
from lxml import etree

from tests.standin import scenes
from tests.support.clash_models import TEST_NAME, make_type_filter, run_clash_test, save_and_run_test
from tests.support.report_files import read_zip_members

COUNT = 30
ARCHITECTURE_ID, SERVICES_ID = 100_000, 500_000


class Federation:
    """Element n of architecture.nwc clashes with element n of services.nwc, and with no other."""

    def __init__(self, agent, directory, is_nwd):
        self.agent, self._directory, self._is_nwd = agent, directory, is_nwd
        paths = self._write_files(0.05)
        agent.call("open_file", path=str(paths[0]), discard_changes=True)
        for path in paths[1:]:
            agent.call("import_model", path=str(path))
        save_and_run_test(agent, a="model:architecture", b="model:services")

    def reexport_services(self, offset):
        self._write_files(offset)
        assert self.agent.call("update_models")["changed"]

    def _write_files(self, offset):
        architecture = self._directory / "architecture.nwc"
        if not architecture.exists():
            scenes.generate_scene(architecture, "revit", COUNT, first_id=ARCHITECTURE_ID)
        services = self._directory / "services.nwc"
        scenes.generate_scene(services, "revit", COUNT, first_id=SERVICES_ID, offset=(0, offset, 0))
        if self._is_nwd:
            return [scenes.federate_scenes(self._directory / "federated.nwd", architecture, services)]
        return [architecture, services]


@pytest.fixture(params=["files", "nwd"])
def federation(request, navisworks_host, tmp_path):
    return Federation(navisworks_host.agent, tmp_path, request.param == "nwd")


def get_guid(source_id, index):
    return f"1{source_id + index:021}" if index % 7 else None


def test_results_name_the_elements_and_their_files(federation):
    agent = federation.agent
    (test,) = agent.fetch_rows("list_clash_tests")
    assert (test["a"], test["b"]) == (["model:architecture.nwc"], ["model:services.nwc"])
    columns = ("a_source_id", "b_source_id", "a_guid", "b_guid", "a_type", "a_model", "b_model")
    categories = ("Walls", "Doors", "Ducts", "Pipes", "Structural Framing")
    assert sorted(tuple(map(row.get, columns)) for row in agent.fetch_rows("get_clashes")) == [
        (
            *(str(ARCHITECTURE_ID + index), str(SERVICES_ID + index)),
            *(get_guid(ARCHITECTURE_ID, index), get_guid(SERVICES_ID, index)),
            *(categories[index % 5], "architecture.nwc", "services.nwc"),
        )
        for index in range(COUNT)
    ]
    assert agent.call("get_clashes", filters=[make_type_filter("Doors")])["total"] == COUNT // 5


def test_groups_follow_levels_models_systems_and_elements(federation):
    def count_groups(step):
        return {row["name"]: row["count"] for row in federation.agent.fetch_rows("group_clashes", by=step)}

    assert list(count_groups("level").values()) == [10, 10, 10]
    assert count_groups("model") == {"architecture.nwc vs services.nwc": COUNT}
    assert count_groups("system") == {"Supply Air": 6, "Sprinkler": 6, "No system": 18}
    assert list(count_groups("element").values()) == [1] * COUNT


def test_ignore_rules_tell_files_and_family_instances_apart(federation):
    federation.agent.call("save_clash_test", name=TEST_NAME, ignore=["same_file", "same_assembly"])
    assert run_clash_test(federation.agent)["active"] == COUNT


@pytest.mark.parametrize(
    ("offset", "expected"),
    [(0.02, "reopened"), (0.12, "the elements still overlap"), (0.3, "services.nwc has moved as a whole")],
)
def test_history_follows_a_reissued_file(federation, offset, expected):
    agent = federation.agent
    agent.call("update_clashes", test=TEST_NAME, status="approved")
    federation.reexport_services(offset)
    run_clash_test(agent)
    changes = [
        row["remark"] if row["change"] == "vanished" else row["change"] for row in agent.fetch_rows("compare_clashes")
    ]
    assert changes == [expected] * COUNT


def test_bcf_components_are_the_two_elements(federation, tmp_path):
    federation.agent.call("export_clashes", path=str(tmp_path / "issues.bcf"), max_pictures=0)
    viewpoints = [
        etree.fromstring(data)
        for name, data in read_zip_members(tmp_path / "issues.bcf").items()
        if name.endswith(".bcfv")
    ]
    selections = [
        [
            (component.findtext("AuthoringToolId"), component.get("IfcGuid"))
            for component in root.iterfind(".//Selection/Component")
        ]
        for root in viewpoints
    ]
    assert sorted(selections) == [
        [(str(first_id + index), get_guid(first_id, index)) for first_id in (ARCHITECTURE_ID, SERVICES_ID)]
        for index in range(COUNT)
    ]
