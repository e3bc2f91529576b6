"""Opening IFC text as real exporters and text editors write it."""

import pytest

from nwd_host.common.errors import NwdError
from tests.support.ifc_text import FIRST_BODY_LINE, WALL_ID, format_rooted, open_ifc

LAST_ENTITY = "#900=IFCMATERIAL('Last',$,$);"


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        *((f"IFC4X3{suffix}", "IFC4X3") for suffix in ("", "_ADD1", "_ADD2", "_TC1", "_RC4")),
        ("Ifc4_Add2_TC1", "IFC4"),
        ("IFC2X3_TC1", "IFC2X3"),
    ],
)
def test_every_spelling_of_a_supported_schema_opens(tmp_path, declared, expected):
    file = open_ifc(tmp_path, schema=declared).file
    assert (file.schema, file.by_id(WALL_ID).Name) == (expected, "Wall")


@pytest.mark.parametrize("schema", ["IFC2X2_FINAL", "IFC4X1", "CONFIG_CONTROL_DESIGN"])
def test_unsupported_schema_error_lists_the_supported_ones(tmp_path, schema):
    with pytest.raises(NwdError, match=schema) as caught:
        open_ifc(tmp_path, schema=schema)
    assert "IFC4X3" in caught.value.hint


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (r"D:\docs\a.pdf", r"D:\docs\a.pdf"),
        (r"\\server\S\N\a", r"\\server\S\N\a"),
        ("C:\\Models\\", "C:\\Models\\"),
        (r"C:\M\X2\00FC\X0\ller\Tür", r"C:\Müller\Tür"),
        ("\\X2\\\\X0\\", ""),
        (r"\X2\D842DFB7\X0\1", "\U00020bb71"),
        (r"\X2\D842\X0\1", "\ufffd1"),
        (r"\X2\00410000\X0\B", "AB"),
        (r"\X2\00E4", "ä"),
        ("Wall 6' high", "Wall 6' high"),
        ("Wall 6'", "Wall 6'"),
        ("6'-2\" x 3'", "6'-2\" x 3'"),
        (r"\S\''12", "§12"),
        ("a;#7=b /* c */ it''s", "a;#7=b /* c */ it's"),
    ],
)
def test_malformed_string_is_read_completely(tmp_path, written, expected):
    well_formed = r"#20=IFCMATERIAL('a\\b \PE\\S\d \X\E4 it''s',$,$);"
    file = open_ifc(tmp_path, well_formed, LAST_ENTITY, wall_name=written).file
    assert [file.by_id(entity_id).Name for entity_id in (WALL_ID, 20, 900)] == [expected, r"a\b ф ä it's", "Last"]


def test_unescaped_path_in_the_header_is_read(tmp_path):
    assert open_ifc(tmp_path, file_name=r"C:\Models\a.ifc").file.header.file_name.name == r"C:\Models\a.ifc"


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8-sig", "Tür\xa0Größe Ж 😀"),
        ("cp1252", "Tür Größe"),
        ("cp1252", "Tür 1"),
        ("cp1252", "Fenêtre à côté"),
        ("cp1252", "Vägg Ø200 på 5 m²"),
        ("cp1252", "Pipe Ø110"),
        ("cp1252", "Ø 50"),
        ("cp1252", "Tabique de baño"),
        ("cp1250", "Ściana zewnętrzna żelbetowa"),
        ("cp1251", "Стена наружная кирпичная"),
        ("cp932", "鉄筋コンクリートの壁 表示"),
        ("gbk", "基本墙 钢筋混凝土外墙"),
    ],
)
def test_unescaped_characters_are_decoded(tmp_path, encoding, name):
    model = open_ifc(tmp_path, wall_name=name, encoding=encoding)
    assert model.file.by_id(WALL_ID).Name == name
    assert bool(model.notes) == (encoding != "utf-8-sig")


@pytest.mark.parametrize(
    "statement",
    [
        "#20=IFCMATERIAL('a',$,$;",
        "#20=IFCMATERIAL('a,$,$);",
        "#20=IFCCARTESIANPOINT((1.#INF,0.));",
        "stray text",
    ],
)
def test_syntax_error_names_its_line(tmp_path, statement):
    with pytest.raises(NwdError, match=f"line {FIRST_BODY_LINE}:"):
        open_ifc(tmp_path, statement, LAST_ENTITY)


def test_elements_of_a_class_outside_the_schema_are_in_the_tree(tmp_path):
    model = open_ifc(
        tmp_path,
        "#19=IFCLOCALPLACEMENT($,$);",
        format_rooted(20, "IFCPIPESEGMENT", "'Pipe',$,$,#19,$,$,.RIGIDSEGMENT."),
        format_rooted(21, "IFCVENDORPLANT", "'Tree',$,$,#19,$,$"),
        "#22=IFCVENDORDATA('x');",
        schema="IFC2X3",
    )
    classes = {entity.Name: entity.is_a() for entity in model.tree.entities[1:]}
    assert (classes["Pipe"], classes["Tree"]) == ("IfcFlowSegment", "IfcBuildingElementProxy")
    assert f"line {FIRST_BODY_LINE + 3}) are IFCVENDORDATA" in model.notes[2]


def test_voiding_features_are_not_elements(tmp_path):
    model = open_ifc(
        tmp_path,
        format_rooted(20, "IFCVOIDINGFEATURE", "'Hole',$,$,$,$,$,$"),
        format_rooted(21, "IFCPROJECTIONELEMENT", "'Corbel',$,$,$,$,$,$"),
    )
    assert {entity.Name for entity in model.tree.entities[1:]} == {"Project", "Level 1", "Wall", "Corbel"}
