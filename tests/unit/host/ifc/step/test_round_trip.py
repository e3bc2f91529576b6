"""Open, edit, save, open is the identity on everything that was not edited."""

import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nwd_host.common.errors import NwdError
from nwd_host.ifc.changes import read_snapshots
from nwd_host.ifc.editing.property_sets import SetWriter
from nwd_host.ifc.model import IfcModel
from tests.support.harness import require_shared_file
from tests.support.ifc_text import (
    WALL_ID,
    format_ifc,
    format_property_set,
    format_rooted,
    format_single_value,
    open_ifc,
    read_properties,
)

IRREGULAR_STATEMENTS = [
    "#{}=IFCMATERIAL('Tür Größe',$,$);",
    "#{}=IFCMATERIAL('Wall 6' high',$,$);",
    r"#{}=IFCMATERIAL('D:\docs\a.pdf',$,$);",
    r"#{}=IFCMATERIAL('\X2\D842DFB7\X0\',$,$);",
    "#{}= IfcMaterial ( 'spaced' , /* it's, a) comment; */ $ ,\n$ ) ;",
    "#{}=IFCMATERIAL('a;#10=IFCWALL();',$,$);",
    "#{}=IFCMATERIAL('short');",
    "#{}=IFCMATERIAL('long',$,$,'extra',1.50);",
    "#{}=IFCVENDORDATA('outside the schema',#4);",
    "#{}=(IFCA()IFCB());",
    "#{}=IFCCARTESIANPOINT((0.10000000000000001,1.0E0,-0.));",
    "#{}=IFCSIUNIT(*,.VENDORUNIT.,$,.METRE.);",
    "/* #{}=IFCWALL('commented out'); */",
]
TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)


def save_and_reopen(model, path):
    model.commit_edits()
    model.check_lossless_save()
    model.write_file(path, "model.ifc")
    return IfcModel(path)


def read_all_snapshots(model):
    return read_snapshots(model.file, [-1, -2, *model.file.entity_names()])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    templates=st.lists(st.sampled_from(IRREGULAR_STATEMENTS), max_size=8),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    text=TEXTS,
    data=st.data(),
)
def test_save_changes_only_what_was_edited(tmp_path, templates, encoding, newline, text, data):
    statements = {100 + index: template.format(100 + index) for index, template in enumerate(templates)}
    original = format_ifc(*statements.values(), schema="IFC4X3").replace("\n", newline).encode(encoding)
    (path := tmp_path / "model.ifc").write_bytes(original)
    model = IfcModel(path)
    save_and_reopen(model, path)
    assert path.read_bytes() == original

    SetWriter(model, "Data").write_values([model.file.by_id(WALL_ID)], {"Note": text})
    model.file.header.file_name.authorization = text
    for material in model.file.by_type("IfcMaterial"):
        action = data.draw(st.sampled_from(["keep", "edit", "remove"]))
        if action == "edit":
            material.Category = text
            statements[material.id()] = (
                statements[material.id()].partition("'")[2].rpartition("'")[0].partition("',")[0]
            )
        elif action == "remove":
            del statements[material.id()]
            model.file.remove(material)
    assert read_all_snapshots(save_and_reopen(model, path)) == read_all_snapshots(model)
    saved = path.read_bytes().decode(encoding).replace(newline, "\n")
    assert [statement for statement in statements.values() if statement not in saved] == []
    assert "FILE_SCHEMA(('IFC4X3'));" in saved


def test_edited_entity_keeps_its_other_attributes_and_its_class_as_written(tmp_path):
    pipe = format_rooted(20, "IFCPIPESEGMENT", "'Tür 6' high',$,$,$,$,$,.RIGIDSEGMENT.")
    model = open_ifc(tmp_path, pipe, schema="IFC2X3", encoding="cp1252")
    original = model.path.read_bytes()
    model.file.by_id(20).Description = "New"
    save_and_reopen(model, model.path)
    assert model.path.read_bytes() == original.replace(b"high',$", b"high','New'")


def test_undone_edit_leaves_no_trace_and_recovered_edit_is_saved(tmp_path):
    model = open_ifc(tmp_path, "#20=IFCMATERIAL('Tür 6' high', $, $);", "#900=IFCVENDORDATA('x');", encoding="cp1252")
    original, opened = model.path.read_bytes(), model.version
    model.file.remove(model.file.by_id(20))
    SetWriter(model, "Data").write_values([model.file.by_id(WALL_ID)], {"Note": "ü"})
    save_and_reopen(model, edited := tmp_path / "edited.ifc")
    (recovered := IfcModel(model.path)).replay_edits(opened.compute_patch(model.version))
    assert save_and_reopen(recovered, tmp_path / "recovered.ifc").path.read_bytes() == edited.read_bytes()
    model.restore_version(opened)
    assert save_and_reopen(model, edited).path.read_bytes() == original


def test_edited_list_keeps_members_outside_the_schema(tmp_path):
    body = format_property_set(20, "Data", format_single_value("A", "IFCLABEL('a')"), "IFCVENDORPROPERTY('B')")
    model = open_ifc(tmp_path, body)
    SetWriter(model, "Data").write_values([model.file.by_id(WALL_ID)], {"C": "c"})
    assert read_properties(save_and_reopen(model, model.path))["Data::C"] == "c"
    assert "'Data',$,(#22,#24,#23));" in model.path.read_text(encoding="ascii")


@pytest.mark.parametrize(
    ("body", "loss"),
    [
        ("#20=IFCMATERIAL('a',$,$);\n#21=IFCVENDORDATA(#20);", "#21 at line 16"),
        (format_rooted(20, "IFCRELAGGREGATES", "$,$,#10,(#21)") + "\n#21=IFCVENDORDATA();", "#21 at line 16"),
        ("#20=IFCMATERIAL('a',$,$);\n#20=IFCMATERIAL('b',$,$);", "same id"),
    ],
)
def test_save_that_would_damage_an_unread_entity_is_refused(tmp_path, body, loss):
    model = open_ifc(tmp_path, body)
    model.file.remove(model.file.by_id(20))
    with pytest.raises(NwdError, match=loss):
        save_and_reopen(model, model.path)


def test_archive_keeps_its_other_members(tmp_path):
    members = {"textures/": b"", "textures/brick.png": b"\x89PNG", "Haus A.ifc": format_ifc().encode(), "a.txt": b"a"}
    with zipfile.ZipFile(path := tmp_path / "model.ifczip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"Issue 3"
        for name, content in members.items():
            archive.writestr(name, content)
    model = IfcModel(path)
    path.unlink()
    model.file.by_id(WALL_ID).Name = "New"
    save_and_reopen(model, path)
    with zipfile.ZipFile(path) as archive:
        saved = {name: archive.read(name) for name in archive.namelist()}
        assert archive.comment == b"Issue 3"
    assert saved == members | {"Haus A.ifc": format_ifc(wall_name="New").encode()}


@pytest.mark.parametrize(
    "name",
    [
        "bcf-testcase-architectural.ifc",
        "pcert-hvac.ifc",
        "revit2026-ifc4x3-feet.ifc",
        "renga-house-cyrillic.ifczip",
        "schependomlaan-limestone-walls-archicad.ifczip",
    ],
)
def test_real_file_changes_only_in_the_edited_line(tmp_path, name):
    model = IfcModel(require_shared_file(f"data/ifc/{name}"))
    original = model.get_step_text().splitlines()
    element = model.file.by_type("IfcElement")[0]
    element.Name = "Edited"
    SetWriter(model, "Review").write_values([element], {"Status": "Checked"})
    assert read_all_snapshots(save_and_reopen(model, tmp_path / "saved.ifc")) == read_all_snapshots(model)
    saved = (tmp_path / "saved.ifc").read_bytes().splitlines()
    assert (len(set(original) - set(saved)), len(saved) - len(original)) == (1, 3)
