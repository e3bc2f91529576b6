"""Reading the demo building gives the same results on both hosts."""

import pytest

DOORS = {"property": "type", "operator": "equals", "value": "IfcDoor"}
FIRE_RATING = "Pset_DoorCommon::FireRating"


def find_names(agent, **search):
    return [row["name"] for row in agent.fetch_rows("find_items", **search)]


def test_document_info_lists_the_files_with_their_units(agent):
    info = agent.call("get_document_info")
    assert [file["name"] for file in info["files"]] == ["structure.ifc", "services.ifc"]
    assert [file["units"] for file in info["files"]] == ["millimetre", "metre"]
    assert info["unsaved_changes"] is True


@pytest.mark.revit
def test_statistics_count_elements_by_type_and_by_the_reference_levels(agent):
    statistics = agent.call("get_model_statistics")
    assert statistics["by_type"] == {
        "IfcBeam": 72,
        "IfcColumn": 48,
        **dict.fromkeys(["IfcSlab", "IfcWall", "IfcDoor", "IfcDuctSegment", "IfcPipeSegment"], 27),
    }
    assert statistics["by_level"] == {"Level 1": 85, "Level 2": 85, "Level 3": 85}
    assert [level["elevation"] for level in statistics["levels"]] == pytest.approx([0, 3.5, 7])
    assert (statistics["models"], statistics["spaces"], statistics["selection"]) == (2, 27, 0)


def test_the_tree_is_browsed_from_the_files_down(agent):
    roots = agent.fetch_rows("get_model_tree", max_depth=0)
    assert [row["name"] for row in roots] == ["structure.ifc", "services.ifc"]
    branch = agent.fetch_rows("get_model_tree", item_id=roots[1]["id"], max_depth=5)
    assert [row["name"] for row in branch if row["type"] == "IfcBuildingStorey"] == ["L01", "L02", "L03"]
    assert {row["level"] for row in branch if row["name"] == "Duct 2.A1"} == {"Level 2"}


def test_item_properties_are_typed_and_in_meters(agent):
    item = agent.call("get_item_properties", item_id=agent.find_item_id("Column 2.B1"))
    quantities = item["categories"]["Qto_ColumnBaseQuantities"]
    assert quantities == {"Length": {"value": 3.25, "unit": "m"}, "NetVolume": {"value": 0.52, "unit": "m3"}}
    assert item["categories"]["Pset_ColumnCommon"] == {"LoadBearing": True, "FireRating": "R90"}
    assert item["bbox"] == {"min": [5.8, -0.2, 3.5], "max": [6.2, 0.2, 6.75]}
    assert [name for _, name in item["path"]][-2:] == ["Level 2", "Column 2.B1"]
    assert (item["type"], item["storey"], item["model"]) == ("IfcColumn", "Level 2", "structure.ifc")


@pytest.mark.revit
def test_an_item_resolves_by_its_guid_and_its_source_id(agent):
    door = agent.fetch_rows("find_items", filters=DOORS, columns="source_id")[4]
    for name in (door["guid"], f"element:{door['source_id']}"):
        rows = agent.fetch_rows("batch_get_properties", item_ids=name, columns="model")
        assert door["id"] in [row["id"] for row in rows if row["model"] == "structure.ifc"]


@pytest.mark.revit
def test_missing_blank_and_unequal_values_are_counted_separately(agent):
    def find_doors(operator, value=None):
        rating = {"property": FIRE_RATING, "operator": operator, "value": value}
        return agent.call("find_items", filters=[rating, DOORS])

    assert find_doors("missing")["properties"] == {FIRE_RATING: {"candidates": 27, "missing": 6, "blank": 7}}
    assert [find_doors(*arguments)["total"] for arguments in (["missing"], ["blank"], ["not_equals", "ei60"])] == [
        6,
        7,
        14,
    ]


@pytest.mark.revit
def test_numbers_are_compared_in_meters_and_echoed(agent):
    length = {"category": "Qto_DoorBaseQuantities", "property": "Length", "operator": "gte"}
    reply = agent.call("find_items", filters=[length | {"value": "1000 mm"}])
    assert (reply["total"], reply["read_as"]) == (27, ["Qto_DoorBaseQuantities::Length >= 1 m"])
    assert agent.call("find_items", filters=[length | {"value": "4 ft"}])["total"] == 0


@pytest.mark.revit
def test_groups_are_alternatives(agent):
    filters = [
        {"value": "Door 1.A", "group": "a"},
        {"operator": "ends_with", "value": "2", "group": "a"},
        {"operator": "wildcard", "value": "pipe 3.?3", "group": "b"},
    ]
    assert find_names(agent, filters=filters) == ["Door 1.A2", "Pipe 3.A3", "Pipe 3.B3", "Pipe 3.C3"]


def test_an_unknown_property_is_an_error_with_the_nearest_names(agent):
    error = agent.expect_error("find_items", filters=[{"property": "Pset_DoorCommon::FireRatng", "value": "x"}])
    assert error["code"] == "NOT_FOUND"
    assert FIRE_RATING in error["message"]


@pytest.mark.revit
def test_an_unqualified_name_must_be_unique(agent):
    assert agent.call("find_items", filters=[DOORS, {"property": "firerating", "value": "EI30"}])["total"] == 7
    error = agent.expect_error("find_items", filters=[{"property": "FireRating", "value": "EI30"}])
    assert FIRE_RATING in error["message"]
    assert agent.call("find_items", filters=[{"property": "*::FireRating", "value": "R90"}])["total"] == 147


@pytest.mark.revit
def test_pages_cover_every_match_once_and_the_handle_stands_for_all(agent):
    first = agent.call("find_items", filters=DOORS, max_items=10)
    assert (len(first["rows"]), first["total"]) == (10, 27)
    second = agent.call("find_items", cursor=first["next_cursor"])
    all_rows = agent.fetch_rows("batch_get_properties", item_ids=first["handle"], columns=FIRE_RATING)
    assert [row[0] for row in first["rows"] + second["rows"]] == [row["id"] for row in all_rows[:20]]
    assert len({row["id"] for row in all_rows}) == 27
    assert agent.expect_error("find_items_by_name", name="x", cursor=first["next_cursor"])["code"] == "INVALID_ARGUMENT"


def test_all_properties_of_a_page_can_be_decoded(agent):
    handle = agent.call("find_items", filters=DOORS)["handle"]
    reply = agent.call("batch_get_properties", item_ids=handle)
    ratings = []
    for *_, layout_index, values in reply["rows"]:
        layout = reply["layouts"][layout_index]
        assert layout["same"]["Qto_DoorBaseQuantities"]["Length"] == "1 m"
        ratings.append(dict(zip(layout["properties"], values, strict=True)).get(FIRE_RATING))
    assert ratings == [row[FIRE_RATING] for row in agent.fetch_rows("find_items", filters=DOORS, columns=FIRE_RATING)]


def test_scope_and_spatial_filters_narrow_a_search(agent):
    ducts = {"property": "type", "operator": "equals", "value": "IfcDuctSegment"}
    assert find_names(agent, filters=ducts, scope="model:structure.ifc") == []
    assert find_names(agent, filters=ducts, within=agent.find_item_id("Room 2.B2")) == ["Duct 2.B2"]
    assert find_names(agent, filters=ducts, within=[0, 0, 0, 6, 12, 3.5]) == ["Duct 1.A1", "Duct 1.A2"]
    assert len(find_names(agent, filters=ducts, within="zone:Wing C")) == 9
    assert find_names(agent, filters=DOORS, near=agent.find_item_id("Column 1.B1"), radius="10 mm") == ["Door 1.A1"]


def test_ids_and_handles_go_stale_when_the_tree_changes(host, building):
    agent = host.open(building.services)
    before = agent.call("find_items_by_name", name="Duct 1.A1")
    agent.call("import_model", path=host.prepare_file(building.structure))
    for name in (before["rows"][0][0], before["handle"]):
        assert agent.expect_error("get_item_properties", item_id=name)["code"] == "STALE_ID"
    assert agent.call("get_item_properties", item_id=before["rows"][0][3])["name"] == "Duct 1.A1"


def test_merging_an_already_loaded_file_adds_nothing(host, agent, building):
    assert len(agent.call("import_model", path=host.prepare_file(building.services), mode="merge")["files"]) == 2
    assert len(agent.call("import_model", path=host.prepare_file(building.services))["files"]) == 3
    shared = agent.fetch_rows("find_items_by_name", name="Duct 1.A1")[0]["guid"]
    assert "shared by 2 items" in agent.expect_error("get_item_properties", item_id=shared)["message"]


def test_open_refuses_to_drop_unsaved_changes(host, agent, building):
    assert agent.expect_error("open_file", path=host.prepare_file(building.services))["code"] == "UNSAVED_CHANGES"
    assert len(agent.call("get_document_info")["files"]) == 2


def test_an_unknown_argument_is_refused_with_the_nearest_name(agent):
    error = agent.expect_error("find_items", filter=[DOORS])
    assert (error["code"], "'filters'" in error["message"]) == ("INVALID_ARGUMENT", True)
    assert "'operator'" in agent.expect_error("find_items", filters=[{"operater": "equals"}])["message"]


def test_loosely_typed_arguments_are_coerced(agent):
    as_text = '[{"property": "type", "operator": "=", "value": "ifcdoor"}]'
    reply = agent.call("find_items", filters=as_text, columns="storey", max_items="2", scope=None, match="ALL")
    assert (reply["total"], len(reply["rows"]), reply["columns"][-1]) == (27, 2, "storey")
