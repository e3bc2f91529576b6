"""BCF topics that match no clash, and the components of topics in trees shaped like Revit's."""

import zipfile

import pytest

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from nwd_gateway.formats.bcf.reader import read_bcf
from tests.standin import scenes
from tests.support.appearance import read_hidden_names
from tests.support.clash_models import GRAY, save_and_run_test

TIME_BASED_GUIDS = [f"019b7a3c-5e00-7{index}a1-8c3d-1f2e4a6b8c0d" for index in range(3)]


def write_topics(path, guids, components="", status="Open"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bcf.version", '<Version VersionId="3.0"/>')
        for index, guid in enumerate(guids):
            fields = "<Priority>High</Priority><DueDate>2027-02-01T00:00:00Z</DueDate><AssignedTo>Bo</AssignedTo>"
            topic = f'<Topic Guid="{guid}" TopicStatus="{status}"><Title>Issue {index}</Title>{fields}</Topic>'
            archive.writestr(f"{guid}/markup.bcf", f"<Markup>{topic}</Markup>")
            view = f"<VisualizationInfo><Components>{components}</Components></VisualizationInfo>"
            archive.writestr(f"{guid}/viewpoint.bcfv", view)
    return str(path)


def list_viewpoint_ids(agent):
    return [row["id"] for row in agent.fetch_rows("list_viewpoints") if row["kind"] == "viewpoint"]


def format_visibility(default, exceptions=(), hints=""):
    components = "".join(f'<Component IfcGuid="{guid}"/>' for guid in exceptions)
    return f'<Visibility DefaultVisibility="{default}">{hints}<Exceptions>{components}</Exceptions></Visibility>'


def test_topics_of_one_instant_are_separate_viewpoints_that_record_their_review(agent, tmp_path):
    for status in ("Open", "Open", "Closed", "Open"):
        agent.call("import_clashes", path=write_topics(tmp_path / "t.bcf", TIME_BASED_GUIDS, status=status))
    threads = [agent.call("get_current_viewpoint", name=name)["comments"] for name in list_viewpoint_ids(agent)]
    expected = [
        f"[BCF] Status: {status}; Assigned to: Bo; Priority: High; Due: 2027-02-01"
        for status in ("Open", "Closed", "Open")
    ]
    assert [[comment["text"] for comment in thread] for thread in threads] == [expected] * 3


def test_a_viewpoint_named_by_version_0_1_0_is_updated_only_by_its_own_topic(agent, tmp_path):
    agent.call("save_viewpoint", name="BCF/t/Issue 1 [019b7a3c-5e00]")
    counts = agent.call("import_clashes", path=write_topics(tmp_path / "t.bcf", TIME_BASED_GUIDS))["viewpoints"]
    assert (counts["added"], counts["updated"]) == (2, 1)


@pytest.mark.parametrize(
    ("default", "exceptions", "spaces_visible", "expected_visible"),
    [
        ("true", ["Level"], None, {"Wall", "Part", "Room"}),
        ("true", ["Assembly"], None, {"Wall", "Room"}),
        ("true", [], "false", {"Wall", "Part"}),
        ("false", [], "true", {"Room"}),
        ("false", ["Level", "Assembly"], None, {"Part"}),
        ("false", ["Room", "Wall"], "false", {"Room", "Wall"}),
        ("false", [], None, {"Wall", "Part", "Room"}),
    ],
)
def test_visibility(host, tmp_path, default, exceptions, spaces_visible, expected_visible):
    writer, solid = IfcWriter("house", millimeters=False, guid_seed="bcf"), Solid((0, 0, 0), "x", 1, 1, 1, GRAY)
    products = {"Level": writer.add_storey("Level", 0)}
    for name, ifc_class, parent in (
        *(("Wall", "IfcWall", "Level"), ("Room", "IfcSpace", "Level")),
        *(("Assembly", "IfcElementAssembly", "Level"), ("Part", "IfcBeam", "Assembly")),
    ):
        products[name] = writer.add_product(ifc_class, name, products[parent], None if name == "Assembly" else solid)
    agent = host.open(writer.write(tmp_path / "house.ifc"))
    hints = f'<ViewSetupHints SpacesVisible="{spaces_visible}"/>' if spaces_visible else ""
    components = format_visibility(default, [products[name].GlobalId for name in exceptions], hints)
    agent.call("import_clashes", path=write_topics(tmp_path / "t.bcf", TIME_BASED_GUIDS[:1], components))
    agent.call("goto_viewpoint", name=list_viewpoint_ids(agent)[0])
    ancestors = {"house.ifc", "Demo office", "Site", "Office", "Level"}
    branches = {"Wall": {"Wall"}, "Room": {"Room"}, "Part": {"Part", "Assembly"}}
    hidden = read_hidden_names(host)
    assert {name for name, branch in branches.items() if not hidden & (branch | ancestors)} == expected_visible


@pytest.fixture
def revit_agent(navisworks_host, tmp_path):
    """Two models of 25 elements. Doors 1 and 21 share a definition, and every seventh element has no IfcGUID."""
    first = scenes.generate_scene(tmp_path / "a.nwc", "revit", 25, levels=1)
    second = scenes.generate_scene(tmp_path / "b.nwc", "revit", 25, levels=1, first_id=200_000, offset=(0, 0.05, 0))
    navisworks_host.agent.call("open_file", path=str(first), discard_changes=True)
    navisworks_host.agent.call("import_model", path=str(second))
    return navisworks_host.agent


def test_components_name_a_revit_elements_own_ids(revit_agent, tmp_path):
    save_and_run_test(revit_agent, a="model:a.nwc", b="model:b.nwc")
    revit_agent.call("export_clashes", path=str(tmp_path / "t.bcf"), max_pictures=0)
    assert {frozenset(topic.views[0].selected) for topic in read_bcf(tmp_path / "t.bcf")} == {
        frozenset((f"1{base + index:021}" if index % 7 else "", str(base + index)) for base in (100_000, 200_000))
        for index in range(25)
    }


@pytest.mark.parametrize(
    ("global_id", "source_id", "expected"),
    [(f"1{100_001:021}", "", {"Door 1"}), ("3" * 22, "100021", {"Door 21"}), ("3" * 22, "100001", set())],
)
def test_a_component_hides_one_instance_of_a_shared_definition(
    navisworks_host, revit_agent, tmp_path, global_id, source_id, expected
):
    component = f'<Component IfcGuid="{global_id}"><AuthoringToolId>{source_id}</AuthoringToolId></Component>'
    components = f'<Visibility DefaultVisibility="true"><Exceptions>{component}</Exceptions></Visibility>'
    revit_agent.call("import_clashes", path=write_topics(tmp_path / "t.bcf", TIME_BASED_GUIDS[:1], components))
    revit_agent.call("goto_viewpoint", name=list_viewpoint_ids(revit_agent)[0])
    assert read_hidden_names(navisworks_host) == expected
