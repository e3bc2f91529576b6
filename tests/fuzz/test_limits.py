"""Input past each documented limit is rejected with a clear message, within a memory limit and a timeout."""

import struct
import zipfile
from contextlib import contextmanager

import psutil
import pytest

from nwd_gateway.formats.bcf.reader import read_bcf
from nwd_gateway.formats.tables.reader import read_tables
from nwd_host.common.errors import NwdError
from tests.support.report_files import read_zip_members

resource = pytest.importorskip("resource")
pytestmark = [pytest.mark.timeout(60, func_only=True), pytest.mark.parametrize("shared_sample", ["ifc"], indirect=True)]

MIB = 2**20
XML_TOOLS = [("import_xml", ".xml"), ("import_clashes", ".xml"), ("import_schedule", ".xml"), ("check_ids", ".ids")]


@contextmanager
def limit_memory(sample, headroom_bytes=400 * MIB):
    """Limit the gateway (this process) and the host of `sample` to `headroom_bytes` of additional memory."""
    processes = [psutil.Process(), psutil.Process(sample.session.get_target().file.pid)]
    if not hasattr(psutil.Process, "rlimit"):
        pytest.skip("only Linux can set the limits of another process")
    limits = [process.rlimit(resource.RLIMIT_DATA) for process in processes]
    for process, (_, hard) in zip(processes, limits, strict=True):
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + headroom_bytes, hard))
    try:
        yield
    finally:
        for process, limit in zip(processes, limits, strict=True):
            process.rlimit(resource.RLIMIT_DATA, limit)


@pytest.fixture
def expect_rejection(sample):
    def expect_rejection(tool, **arguments):
        before = sample.read_state()
        with limit_memory(sample):
            error = sample.request(tool, arguments).body["error"]
        assert error["code"] in ("INVALID_FILE", "INVALID_ARGUMENT"), error
        assert sample.read_state() == before
        return error["message"]

    sample.reset()
    return expect_rejection


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression, compresslevel=6) as archive:
        for name, chunks in files.items():
            with archive.open(name, "w") as member:
                member.writelines(chunks)
    return path


def test_a_file_past_its_size_limit_is_not_read(expect_rejection, tmp_path):
    for tool, argument, name, mebibytes in [
        ("open_file", "path", "a.ifc", 4096),
        ("open_file", "path", "a.nwdproj", 1024),
        ("import_xml", "path", "a.xml", 200),
        ("import_schedule", "path", "a.xml", 200),
        ("import_clashes", "path", "a.xml", 512),
        ("import_clashes", "path", "a.csv", 200),
        ("compare_clashes", "before", "a.xml", 512),
        ("restore_clash_reviews", "source", "a.xml", 512),
        ("check_ids", "path", "a.ids", 20),
        ("save_set", "path", "a.csv", 200),
        ("set_properties", "path", "a.xlsx", 200),
    ]:
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(mebibytes * MIB + 1)
        assert "larger than" in expect_rejection(tool, **{argument: tmp_path / name}), (tool, name)
        (tmp_path / name).unlink()


def test_archive_expansion_is_bounded(expect_rejection, tmp_path):
    for tool, name, member in [
        ("import_clashes", "a.bcf", "a/markup.bcf"),
        ("import_schedule", "a.xlsx", "xl/sharedStrings.xml"),
        ("open_file", "a.ifczip", "a.ifc"),
    ]:
        assert "expands past" in expect_rejection(tool, path=write_zip(tmp_path / name, {member: [b" " * MIB] * 32}))
        assert "Deflate" in expect_rejection(tool, path=write_zip(tmp_path / name, {member: [b" "]}, zipfile.ZIP_BZIP2))
    with zipfile.ZipFile(tmp_path / "many.bcf", "w") as archive:
        archive.writestr("a", b"")
        archive.filelist *= 100_001
    assert "100,000 files" in expect_rejection("import_clashes", path=tmp_path / "many.bcf")


def test_an_archive_that_understates_its_size_is_damaged(sample, tmp_path):
    path = write_zip(tmp_path / "a.zip", {"[Content_Types].xml": [b" " * MIB] * 64, "markup.bcf": [b" " * MIB] * 64})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 64 * MIB), struct.pack("<I", 100)))
    for suffix, read in ((".bcf", read_bcf), (".xlsx", lambda file: read_tables(file, ["Name"]))):
        path = path.rename(path.with_suffix(suffix))
        with limit_memory(sample, 30 * MIB), pytest.raises(NwdError) as raised:
            read(path)
        assert "Memory" not in raised.value.message


def test_xml_is_bounded_and_reaches_no_other_file(expect_rejection, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("kept-outside", encoding="utf-8")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    for text, cause in [
        ("<a>" * 300 + "</a>" * 300, "depth"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>', "amplification"),
        (f'<!DOCTYPE a [<!ENTITY e SYSTEM "{outside.as_uri()}">]><a>&e;</a>', "not defined"),
    ]:
        for tool, suffix in XML_TOOLS:
            (path := tmp_path / f"a{suffix}").write_text(text, encoding="utf-8")
            assert cause in expect_rejection(tool, path=path)
        assert cause in expect_rejection(
            "import_clashes", path=write_zip(tmp_path / "a.bcf", {"markup.bcf": [text.encode()]})
        )
    (tmp_path / "a.xml").write_bytes(b"<a>" + b"<b/>" * 20_000_000 + b"</a>")
    assert "20,000,000 elements" in expect_rejection("import_xml", path=tmp_path / "a.xml")


def test_a_workbooks_entities_reach_no_other_file(sample, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("kept-outside", encoding="utf-8")
    doctype = f'?><!DOCTYPE a [<!ENTITY e SYSTEM "{outside.as_uri()}">]>'.encode()
    parts = read_zip_members(sample.directory / "tracker.xlsx")
    for name in [name for name, data in parts.items() if b"Lower it" in data]:
        parts[name] = parts[name].replace(b"?>", doctype, 1).replace(b"Lower it", b"&e;")
    with pytest.raises(NwdError, match="not a valid workbook"):
        read_tables(write_zip(tmp_path / "a.xlsx", {name: [data] for name, data in parts.items()}), ["Key"])


def test_archive_member_paths_do_not_escape_the_archive(sample, tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (tmp_path / "outside.bcfv").write_text("not XML", encoding="utf-8")
    markup = b"<Markup><Topic/><Viewpoints><Viewpoint>../outside.bcfv</Viewpoint></Viewpoints></Markup>"
    assert read_bcf(write_zip(inner / "a.bcf", {"markup.bcf": [markup], "../planted": [b"x"]}))[0].views == []
    model = write_zip(inner / "a.ifczip", {"../planted.ifc": [(sample.directory / "services.ifc").read_bytes()]})
    sample.call("open_file", path=model, discard_changes=True)
    assert not list(tmp_path.rglob("planted*"))


def test_a_table_is_bounded(expect_rejection, tmp_path):
    path, header = tmp_path / "a.csv", "Name,Start,Outline Level\n"
    for text, cause in [
        (header + "," * 20_000_001, "20,000,000 cells"),
        (header + "a\n" * 2_000_001, "2,000,000 rows"),
        ("title\n" * 50 + header, "no header row"),
        (header + "".join(f"a,,{level}\n" for level in range(40)), "32 deep"),
        (header + "".join(f"{number},,\n" for number in range(100_001)), "100,000"),
    ]:
        path.write_text(text, encoding="utf-8")
        assert cause in expect_rejection("import_schedule", path=path)
    path.write_text("Set,Value\n" + "".join(f"{number},a\n" for number in range(5001)), encoding="utf-8")
    assert "5,000" in expect_rejection("save_set", path=path)
    (xml := tmp_path / "a.xml").write_text(
        f"<exchange><viewpoints>{'<view/>' * 10_001}</viewpoints></exchange>", "utf-8"
    )
    assert "10,000" in expect_rejection("import_xml", path=xml)


def test_arguments_are_bounded(expect_rejection):
    assert "100,000" in expect_rejection("select_items", item_ids=["a"] * 100_001)
    assert "2,000,000" in expect_rejection("find_items_by_name", name="a" * 2_000_001)
    assert "32 levels deep" in expect_rejection("find_items", filters="[" * 40 + "]" * 40)
    assert "200" in expect_rejection("find_items", filters=[{"value": "a"}] * 201)
    assert "500" in expect_rejection("find_items", filters=[{"value": "a"}], columns=[f"a::{n}" for n in range(501)])


def test_a_query_is_bounded(expect_rejection):
    assert "100,000 characters" in expect_rejection("query", sql="SELECT 1" + " " * 100_000 + "+ 1")


def test_a_script_result_is_bounded(sample):
    sample.reset()
    for code, cause in [("[0] * 2_000_001", "2,000,000 values"), ("['a' * 2**20] * 100", "64 MiB")]:
        with limit_memory(sample):
            error = sample.request("send_code", {"code": code}).body["error"]
        assert error["code"] == "SCRIPT_ERROR" and cause in error["message"]


def test_geometry_past_the_limit_writes_no_file(expect_rejection, sample, tmp_path, monkeypatch):
    # The real limits take gigabytes to reach.
    monkeypatch.setattr("nwd_gateway.features.export.model_export._MAX_TRIANGLE_COUNT", 100)
    monkeypatch.setattr("nwd_gateway.features.model_diff.snapshots._BODY_LIMIT", 1000)
    sample.call("check_federation")  # the meshing worker must start without the memory limit
    assert "100 triangles" in expect_rejection("export_model", path=tmp_path / "all.glb")
    assert "could not be read back" in expect_rejection("compare_models", save_as="too large")
    assert not list(tmp_path.glob("*.glb")) and not list(sample.home.rglob("too large*"))
