import shutil

import ifcopenshell
import ifcopenshell.util.element
import ifcopenshell.validate
import pytest

from nwd_host.ifc.changes import encode_value
from nwd_host.ifc.source_file import read_ifc
from tests.support.harness import require_shared_file


def read_entities(path):
    return {entity.id(): (entity.is_a(), encode_value(tuple(entity))) for entity in read_ifc(path).file}


def find_schema_violations(path):
    log = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(read_ifc(path).file, log)
    return [statement["message"] for statement in log.statements]


@pytest.fixture
def source(building, tmp_path):
    return shutil.copy(building.structure, tmp_path / "structure.ifc")


@pytest.fixture
def editor(ifc_host, source):
    return ifc_host.open(source)


@pytest.fixture
def save_copy(editor, tmp_path):
    """A function that saves the model under another name, and returns that path."""

    def save():
        editor.call("save_file", path=str(tmp_path / "saved.ifc"), overwrite=True)
        return tmp_path / "saved.ifc"

    return save


def get_first_instance(agent, ifc_class):
    return agent.fetch_rows("get_instances", type=ifc_class, max_items=1)[0]


def test_types_are_counted_and_entities_list_their_attributes_and_referrers(editor, source):
    file = ifcopenshell.open(source)
    counts = {row["type"]: row["count"] for row in editor.fetch_rows("get_instances")}
    assert sum(counts.values()) == len(list(file)) and counts["IfcDoor"] == 27
    assert editor.call("get_instances", type="ifcelement")["total"] == len(file.by_type("IfcElement"))

    door = file.by_type("IfcDoor")[0]
    for name in (f"#{door.id()}", door.id(), door.GlobalId):
        [row] = editor.fetch_rows("get_instances", ids=[name])
        assert (row["attributes"]["Name"], row["attributes"]["ObjectPlacement"]) == (
            door.Name,
            f"#{door.ObjectPlacement.id()}",
        )
    assert (
        f"#{door.ContainedInStructure[0].id()} IfcRelContainedInSpatialStructure.RelatedElements"
        in row["referenced_by"]
    )

    listed = get_first_instance(editor, "IfcRelContainedInSpatialStructure")
    all_elements = editor.fetch_rows("get_instances", ids=[listed["id"]])[0]["attributes"]["RelatedElements"]
    assert listed["attributes"]["RelatedElements"] == [*all_elements[:20], f"… {len(all_elements) - 20} more"]
    assert "IfcDoor" in editor.expect_error("get_instances", type="IfcDor")["hint"]
    assert editor.expect_error("get_instances", ids=["#99999999999"])["code"] == "NOT_FOUND"


def test_a_batch_adds_sets_and_deletes_as_one_step(editor, source, save_copy):
    door, storey, wall = (
        get_first_instance(editor, ifc_class) for ifc_class in ("IfcDoor", "IfcBuildingStorey", "IfcWall")
    )
    containment = {"RelatedElements": ["@desk"], "RelatingStructure": storey["id"]}
    edits = [
        {"action": "add", "type": "IfcRelContainedInSpatialStructure", "attributes": containment},
        {
            "action": "add",
            "id": "@desk",
            "type": "IfcFurniture",
            "attributes": {"name": "#1", "PredefinedType": "desk"},
        },
        {"action": "set", "id": door["id"], "attributes": {"Name": "Tür", "OverallWidth": 900}},
        {"action": "delete", "id": wall["attributes"]["GlobalId"]},
    ]
    reply = editor.call("edit_instances", edits=edits)
    effects = {(reference["type"], reference["effect"]) for reference in reply["affected_references"]}
    assert ("IfcRelContainedInSpatialStructure", "taken out of the list") in effects
    assert ("IfcRelDefinesByProperties", "deleted too") in effects
    assert editor.fetch_rows("find_items_by_name", name="#1", exact=True)[0]["level"] == "Level 1"
    assert editor.call("find_items_by_name", name=wall["attributes"]["Name"], exact=True)["total"] == 0
    assert ifcopenshell.open(save_copy()).by_id(int(door["id"][1:])).get_info()["Name"] == "Tür"
    assert find_schema_violations(save_copy()) == find_schema_violations(source)

    editor.call("undo")
    assert read_entities(save_copy()) == read_entities(source)


INVALID_EDITS = {
    "is abstract": {"action": "add", "type": "IfcElement"},
    "needs Coordinates": {"action": "add", "type": "IfcCartesianPoint"},
    "list of 1 to 3": {"action": "add", "type": "IfcCartesianPoint", "attributes": {"Coordinates": [1, 2, 3, 4]}},
    "is derived": {"action": "add", "type": "IfcSIUnit", "attributes": {"Dimensions": "#1"}},
    "no attribute 'Nmae'": {"action": "set", "id": "DOOR", "attributes": {"Nmae": "x"}},
    "type real": {"action": "set", "id": "DOOR", "attributes": {"OverallWidth": "wide"}},
    "one of DOOR": {"action": "set", "id": "DOOR", "attributes": {"PredefinedType": "HATCH"}},
    "needs an IfcObjectPlacement": {"action": "set", "id": "DOOR", "attributes": {"ObjectPlacement": "DOOR"}},
    "is required": {"action": "set", "id": "DOOR", "attributes": {"GlobalId": None}},
    "no GlobalId": {"action": "set", "id": "DOOR", "attributes": {"GlobalId": "short"}},
    "must be unique": {"action": "add", "type": "IfcWall", "attributes": {"GlobalId": "GUID"}},
    "no entity #9999999": {"action": "delete", "id": "#9999999"},
    "would be left empty": {"action": "delete", "id": "POINT"},
    "may have 1 ContainedInStructure": {
        "action": "add",
        "type": "IfcRelContainedInSpatialStructure",
        "attributes": {"RelatedElements": ["DOOR"], "RelatingStructure": "STOREY"},
    },
}


def test_a_batch_with_one_invalid_edit_or_a_dry_run_changes_nothing(editor, source, save_copy):
    door, wall = get_first_instance(editor, "IfcDoor"), get_first_instance(editor, "IfcWall")
    placeholders = {
        "DOOR": door["id"],
        "GUID": door["attributes"]["GlobalId"],
        "STOREY": get_first_instance(editor, "IfcBuildingStorey")["id"],
        "POINT": get_first_instance(editor, "IfcAxis2Placement3D")["attributes"]["Location"],
    }

    def substitute_names(value):
        if isinstance(value, dict):
            return {key: substitute_names(member) for key, member in value.items()}
        return list(map(substitute_names, value)) if isinstance(value, list) else placeholders.get(value, value)

    item = editor.find_item_id(wall["attributes"]["Name"])
    valid_edits = [{"action": "add", "type": "IfcWall"}, {"action": "delete", "id": wall["id"]}]
    for expected_message, edit in INVALID_EDITS.items():
        assert (
            expected_message
            in editor.expect_error("edit_instances", edits=[*valid_edits, substitute_names(edit)])["message"]
        )
    assert editor.call("edit_instances", edits=valid_edits, dry_run=True)["affected_total"] >= 3
    assert (
        editor.fetch_rows("batch_get_properties", item_ids=[item], columns=["IFC::GlobalId"])[0]["guid"]
        == wall["attributes"]["GlobalId"]
    )
    assert not editor.call("get_document_info")["unsaved_changes"]
    assert read_entities(save_copy()) == read_entities(source)


def test_the_first_save_over_a_source_keeps_a_backup(editor, source):
    original, door = source.read_bytes(), get_first_instance(editor, "IfcDoor")["id"]
    for name in ("one", "two"):
        editor.call("edit_instances", edits=[{"action": "set", "id": door, "attributes": {"Name": name}}])
        assert editor.expect_error("save_file", path=str(source))["code"] == "FILE_EXISTS"
        assert not editor.call("save_file")["unsaved_changes"]
    assert [backup.read_bytes() for backup in source.parent.glob("*backup*")] == [original]
    assert read_entities(source)[int(door[1:])][1][2] == "two"

    editor.call("undo")
    source.write_bytes(original + b"\n")
    assert "Somebody else" in editor.expect_error("save_file")["message"]


@pytest.mark.parametrize(
    "name", ["renga-house-cyrillic.ifczip", "revit2026-ifc4x3-feet.ifc", "bcf-testcase-architectural.ifc"]
)
def test_unedited_entities_of_real_files_survive_a_save(ifc_host, tmp_path, name):
    source = require_shared_file(f"data/ifc/{name}")
    editor = ifc_host.open(source)
    element = get_first_instance(editor, "IfcElement")["id"]
    editor.call("edit_instances", edits=[{"action": "set", "id": element, "attributes": {"Name": "Стена"}}])
    editor.call("save_file", path=str(tmp_path / name))
    before, after = read_entities(source), read_entities(tmp_path / name)
    assert [f"#{entity_id}" for entity_id in before | after if before.get(entity_id) != after.get(entity_id)] == [
        element
    ]


@pytest.mark.parametrize("schema", ["IFC2X3", "ifc4", "IFC4X3"])
def test_a_template_gives_a_valid_building_that_commands_can_fill(editor, save_copy, schema):
    assert editor.call("close_file", template=schema)["files"][0]["schema"].startswith(schema.upper())
    assert editor.expect_error("save_file")["code"] == "INVALID_ARGUMENT"

    def run_command(command, /, **arguments):
        return editor.call("run_command", name=command, arguments=arguments)["result"]

    wall = run_command("root.create_entity", ifc_class="IfcWall", name="First wall")
    body = get_first_instance(editor, "IfcGeometricRepresentationSubContext")["id"]
    shape = run_command("geometry.add_wall_representation", context=body, length=5, height=3, thickness=0.2)
    run_command("geometry.assign_representation", product=wall, representation=shape)
    run_command(
        "spatial.assign_container",
        products=[wall],
        relating_structure=get_first_instance(editor, "IfcBuildingStorey")["id"],
    )
    run_command(
        "geometry.edit_object_placement", product=wall, matrix=[[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    )
    run_command(
        "pset.edit_pset", pset=run_command("pset.add_pset", product=wall, name="Notes"), properties={"Mark": "#1"}
    )
    [row] = editor.fetch_rows("find_items", filters=[{"value": "First wall"}], columns=["bbox", "Notes::Mark"])
    assert (row["level"], row["Notes::Mark"], row["bbox"]) == (
        "Ground floor",
        "#1",
        pytest.approx([2, 0, 0, 7, 0.2, 3]),
    )
    assert find_schema_violations(save_copy()) == []


def test_a_file_as_a_template_is_not_modified(editor, source):
    original = source.read_bytes()
    assert editor.call("close_file", template=str(source))["path"] is None
    assert editor.call("get_instances", type="IfcDoor")["total"] == 27
    assert editor.expect_error("save_file")["code"] == "INVALID_ARGUMENT" and source.read_bytes() == original
    assert editor.expect_error("close_file", template="IFC5", discard_changes=True)["code"] == "INVALID_ARGUMENT"


def test_commands_are_found_with_their_parameters_and_a_failed_one_changes_nothing(editor, source, save_copy):
    assert "ifc_class" in str(editor.call("list_commands", query="root.reassign_class"))
    wall = get_first_instance(editor, "IfcWall")
    partly_invalid = {"product": wall["id"], "attributes": {"Name": "changed", "Nonsense": 1}}
    assert (
        "no attribute"
        in editor.expect_error("run_command", name="attribute.edit_attributes", arguments=partly_invalid)["message"]
    )
    assert (
        "#0" in editor.expect_error("run_command", name="root.remove_product", arguments={"product": "#0"})["message"]
    )
    editor.call("run_command", name="root.reassign_class", arguments={"product": wall["id"], "ifc_class": "IfcPlate"})
    assert editor.fetch_rows("find_items_by_name", name=wall["attributes"]["Name"], exact=True)[0]["type"] == "IfcPlate"
    editor.call("undo")
    assert read_entities(save_copy()) == read_entities(source)


def test_properties_keep_their_ifc_types_and_the_files_units(editor, source, save_copy):
    door = get_first_instance(editor, "IfcDoor")["attributes"]["GlobalId"]
    values = {
        "Pset_DoorCommon::FireRating": 30,
        "Pset_DoorCommon::IsExternal": "false",
        "Pset_DoorCommon::ThermalTransmittance": 2,
        "Qto_DoorBaseQuantities::Length": 1.2,
        "Qto_DoorBaseQuantities::Width": "2 ft",
        "Review::Gap": "50 mm",
    }
    editor.call("set_properties", item_ids=[door], values=values, types={"Gap": "number"})
    file = ifcopenshell.open(save_copy())
    sets = ifcopenshell.util.element.get_psets(file.by_guid(door), verbose=True)
    written = [sets[category][name] for category, name in (qualified_name.split("::") for qualified_name in values)]
    assert [member["value"] for member in written] == ["30", False, 2, 1200, 609.6, 50]
    assert [member["value_type"] for member in (written[2], written[5])] == [
        "IfcThermalTransmittanceMeasure",
        "IfcLengthMeasure",
    ]
    assert find_schema_violations(save_copy()) == find_schema_violations(source)
    assert (
        "quantity" in editor.expect_error("set_properties", item_ids=[door], values={"Qto_X::Width": "wide"})["message"]
    )


def test_writing_one_element_of_a_real_file_does_not_change_those_that_share_its_sets(ifc_host, tmp_path):
    source = require_shared_file("data/ifc/tekla-mini-project.ifczip")
    before = read_ifc(source).file
    shared = max(
        before.by_type("IfcRelDefinesByProperties"),
        key=lambda relationship: relationship[5].is_a("IfcPropertySet") * len(relationship[4]),
    )
    edited, *unedited = shared.RelatedObjects
    set_name, name = shared[5].Name, shared[5].HasProperties[0].Name
    editor = ifc_host.open(source)
    editor.call("set_properties", item_ids=[edited.GlobalId], category=set_name, values={name: "changed"})
    editor.call("save_file", path=str(tmp_path / "saved.ifc"))
    after = ifcopenshell.open(tmp_path / "saved.ifc")

    def read_values(element):
        return ifcopenshell.util.element.get_pset(element, set_name) | {"id": 0}

    assert read_values(after.by_id(edited.id())) == read_values(edited) | {name: "changed"}
    assert unedited and all(read_values(after.by_id(element.id())) == read_values(element) for element in unedited[:50])


def test_navisworks_rejects_the_entity_tools(navisworks_host, building):
    agent = navisworks_host.open(*building)
    for tool, arguments in (("get_instances", {}), ("edit_instances", {"edits": [{"action": "delete", "id": "#1"}]})):
        error = agent.expect_error(tool, **arguments)
        assert error["code"] == "UNSUPPORTED" and "Navisworks" in error["message"]
