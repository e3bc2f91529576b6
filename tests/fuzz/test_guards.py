"""Read-only mode, secrets in logs, and names that look like code."""

import csv
import importlib
import io
import pkgutil
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from lxml import etree, html

from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.hosts.connection import Connection
from nwd_gateway.server.app import TOOLS
from nwd_host import contract
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access, Primitive
from tests.conformance.test_ids import RATED, format_specification, write_ids_file
from tests.fuzz.arguments import ArgumentGenerator, build_value_pools
from tests.fuzz.fuzz_settings import check_examples
from tests.fuzz.sample_session import SCRIPT_MARKER, SampleSession
from tests.support.clash_models import make_beam, make_duct, make_type_filter, write_bars
from tests.support.report_files import read_zip_members

CODE_LIKE_NAMES = [
    "=1+1",
    "@SUM(1) <b id=planted>x</b> ]]> &amp; {{7*7}}",
    "-2+3'); select 1; --",
    "+1\",=2 </script><b id='planted'>",
    "{=1+1}",
]


def test_no_listed_tool_changes_anything_in_read_only_mode(sample):
    sample.reset()
    sample.call("select_items", item_ids="model:services")
    reader = SampleSession(sample.directory, sample.home, sample.standin, read_only=True)
    with closing(reader.session):
        if not sample.standin:
            reader.session.open_at_launch([sample.project_path])
        pools = build_value_pools(reader) | {"target": [reader.session.get_target().id]}
        before, succeeded = reader.read_state(), set()

        def check_calls(name, calls):
            # In Navisworks each IDS check starts an IFC host, and the first call has every argument.
            for arguments in calls[:1] if name == "check_ids" else calls:
                if not reader.request(name, arguments).failed:
                    succeeded.add(name)
            assert reader.read_state() == before, name

        for tool in TOOLS.values():
            name = tool.name.removeprefix(TOOL_PREFIX)
            if tool.name in reader.session.tools:
                calls = ArgumentGenerator(tool, pools).build_covering_strategy()
                check_examples(calls, 1, lambda example, name=name: check_calls(name, example))
            else:
                assert reader.request(name, {}).body["error"]["code"] == "READ_ONLY"
        check_calls("execute_search_set", [{"name": "Doors", "select": True}])
        assert {"execute_search_set", "capture_image", "compare_models", "get_clashes", "check_ids"} <= succeeded


def walk_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from walk_subclasses(subclass)


def list_primitives():
    """Return every primitive of the contract, including those of modules that the gateway imports lazily."""
    for module in pkgutil.walk_packages(contract.__path__, f"{contract.__name__}."):
        importlib.import_module(module.name)
    return list(walk_subclasses(Primitive))


@pytest.mark.parametrize("access", [Access.READ, Access.VIEW])
def test_the_host_refuses_every_primitive_above_a_connections_access(sample, access):
    before = sample.read_state()
    with closing(Connection(sample.session.get_target().file, access)) as connection:
        forbidden = [
            primitive
            for primitive in list_primitives()
            if primitive.__name__ in connection.primitive_names and primitive.access > access
        ]
        assert len(forbidden) > 20
        for primitive in forbidden:
            with pytest.raises(NwdError) as raised:
                connection.call(primitive.model_construct())
            assert raised.value.code == "READ_ONLY", primitive
    assert sample.read_state() == before


def test_no_script_or_token_reaches_an_error_a_log_or_the_record(sample, caplog):
    caplog.set_level("INFO")
    sample.reset()
    script, token = f"{SCRIPT_MARKER} = 1", sample.session.get_target().file.token
    calls = [
        ("send_code", {"code": script}),
        ("send_code", {"code": f"{script} / 0"}),
        ("send_code", {"code": f"{script} +"}),
        ("send_code", {"code": f"var {script} +", "language": "csharp"}),
        ("send_code", {"code": [script]}),
        ("send_code", {"script": script}),
        ("send_code", {"code": "1", "language": script}),
        ("run_baked_tool", {"name": "baked", "params": {"baked": script}}),
        ("get_item_properties", {"item_id": token}),
        ("switch_target", {"target": token}),
        ("get_job", {"job_id": token}),
        ("open_file", {"path": sample.directory / "missing" / "a.ifc"}),
    ]
    assert [violation for call in calls for violation in sample.find_call_violations(*call)] == []
    output_paths = [sample.home / "mcp-calls.jsonl", *sample.home.glob("*/*.log"), *sample.home.glob("baked/*.jsonl")]
    text = caplog.text + "".join(path.read_text("utf-8", "replace") for path in output_paths)
    assert "nwd_send_code" in text
    assert [secret for secret in sample.list_secrets() if secret in text] == []


def extract_texts(path):
    """Return every string in the file at `path`, and assert that it has no formula and no injected element."""
    if path.suffix == ".csv":
        cells = [cell for row in csv.reader(io.StringIO(path.read_text("utf-8-sig"))) for cell in row]
        assert not [cell for cell in cells if cell.startswith((*CODE_LIKE_NAMES, "=", "@")) and cell[0] != "{"]
        return cells
    if path.suffix == ".xlsx":
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row]
        assert not [cell.value for cell in cells if cell.data_type == "f" and cell.value.strip("{") in CODE_LIKE_NAMES]
        return [cell.value for cell in cells if cell.data_type == "s"]
    if path.suffix == ".bcf":
        roots = [
            etree.fromstring(data) for name, data in read_zip_members(path).items() if not name.endswith((".png", "/"))
        ]
    else:
        roots = [(html if path.suffix == ".html" else etree).fromstring(path.read_bytes())]
    assert not [root for root in roots if root.xpath("//*[@id='planted']")]
    return [text for root in roots for text in root.xpath("//text() | //@*")]


def test_names_that_look_like_code_stay_text_in_every_format(sample, tmp_path):
    beams = write_bars(
        tmp_path / "beams.ifc", {name: make_beam(3.0 * index) for index, name in enumerate(CODE_LIKE_NAMES)}
    )
    ducts = write_bars(
        tmp_path / "ducts.ifc", {name: make_duct(3.0 * index) for index, name in enumerate(CODE_LIKE_NAMES)}, "second"
    )
    for path in (beams, ducts) if sample.standin else ():
        sample.standin.prepare_scene(path)
    sample.call("open_file", path=beams, discard_changes=True)
    sample.call("import_model", path=ducts)
    for name in CODE_LIKE_NAMES:
        sample.call("save_set", name=name.replace("/", "_"), filters=[{"operator": "equals", "value": name}])
    sample.call("save_clash_test", name=CODE_LIKE_NAMES[1], a="model:beams", b="model:ducts")
    sample.call("run_clash_tests")
    sample.call("update_clashes", test=CODE_LIKE_NAMES[1], assignee=CODE_LIKE_NAMES[0], comment=CODE_LIKE_NAMES[3])

    ids = write_ids_file(tmp_path, format_specification("Rated", "IFCBEAM", RATED))
    output_paths = [Path(sample.call("check_ids", path=ids, report=kind)["report"]) for kind in ("html", "xlsx")]
    for tool, kinds, arguments in (
        (
            "export_items",
            ("csv", "xlsx"),
            {"item_ids": sample.call("find_items", filters=[make_type_filter("IfcBeam")])["handle"]},
        ),
        ("export_clashes", ("csv", "xlsx", "html", "xml", "bcf"), {"max_pictures": 0}),
        ("export_xml", ("xml",), {}),
    ):
        for kind in kinds:
            output_paths.append(tmp_path / f"{tool}.{kind}")
            sample.call(tool, path=output_paths[-1], **arguments)
    for path in output_paths:
        text = "\n".join(extract_texts(path))
        assert [name for name in CODE_LIKE_NAMES if name not in text] == [], path.name

    for table, column in (("items", "name"), ("clashes", "a_name")):
        assert set(CODE_LIKE_NAMES) <= set(sample.get_column("query", column, sql=f"select {column} from {table}"))
