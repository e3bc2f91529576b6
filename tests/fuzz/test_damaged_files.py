"""A damaged file is read, or rejected with a message. The readers are called directly, and then through their tools."""

import traceback
from contextlib import suppress

import pytest
from hypothesis import strategies as st

from nwd_gateway.features.clash.results import snapshots as clash_snapshots
from nwd_gateway.features.clash.xml_report_reader import read_report
from nwd_gateway.features.clash_reports.response_readers import read_tracker
from nwd_gateway.features.model_diff import snapshots as model_snapshots
from nwd_gateway.features.schedule.task_reader import read_schedule
from nwd_gateway.features.sets.spreadsheet import read_set_spreadsheet
from nwd_gateway.formats.bcf.reader import read_bcf
from nwd_gateway.formats.ids_reader import read_ids
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import ReadProperties, ReadTree
from nwd_host.contract.document import OpenFile
from nwd_host.contract.primitive import get_result_codec
from nwd_host.ifc.adapter import IfcAdapter
from tests.fuzz.file_mutations import mutate_file
from tests.fuzz.fuzz_settings import check_examples


def read_model(path):
    """Return all properties of the IFC file at `path`, encoded and decoded as for the gateway."""
    adapter = IfcAdapter()

    def handle_request(request):
        codec = get_result_codec(type(request))
        return codec.validate_json(codec.dump_json(adapter.handlers[type(request).__name__].function(adapter, request)))

    handle_request(OpenFile(path=str(path)))
    return handle_request(ReadProperties(keys=handle_request(ReadTree()).keys))


RANDOM_GENERATORS = st.randoms(use_true_random=True)
READERS = {
    "files/structure.ifc": read_model,
    "files/services.ifczip": read_model,
    "files/report.xml": read_report,
    "files/issues.bcf": read_bcf,
    "files/project.ids": read_ids,
    "files/plan.csv": lambda path: read_schedule(path, {}, None),
    "files/plan.xml": lambda path: read_schedule(path, {}, None),
    "files/sets.csv": read_set_spreadsheet,
    "files/clashes.csv": lambda path: read_tracker(path, None),
    "files/tracker.xlsx": lambda path: read_tracker(path, None),
    "home/snapshots/*.model.gz": model_snapshots.read_snapshot,
    "home/snapshots/*.clashes.gz": lambda path: clash_snapshots.read_snapshot(path).read_results(),
}
IMPORTS = [
    ("import_xml", "exchange.xml", {"overwrite": True}),
    ("import_clashes", "report.xml", {"prefer": "file"}),
    ("import_clashes", "issues.bcf", {"prefer": "file"}),
    ("import_clashes", "clashes.csv", {"prefer": "file"}),
    ("import_schedule", "plan.csv", {}),
    ("import_schedule", "plan.xml", {}),
    ("check_ids", "project.ids", {}),
    ("save_set", "sets.csv", {"overwrite": True}),
    ("set_properties", "marks.csv", {}),
]
READ_CALLS = {
    "get_model_statistics": {},
    "list_sets": {"counts": True},
    "list_viewpoints": {},
    "get_clashes": {},
    "list_tasks": {},
}
on_ifc_host = pytest.mark.parametrize("shared_sample", ["ifc"], indirect=True)


def find_read_violations(sample):
    """Return the violations of `READ_CALLS` on `sample`: imported data must not break later calls."""
    return [
        violation
        for tool, arguments in READ_CALLS.items()
        for violation in sample.find_call_violations(tool, arguments)
    ]


@on_ifc_host
@pytest.mark.parametrize("pattern", READERS)
def test_a_reader_raises_only_nwd_error(sample, tmp_path, pattern):
    sample.reset()
    source, paths, violations = min(sample.directory.parent.glob(pattern)), [], {}
    assert READERS[pattern](source)

    def check_mutation(rng):
        paths.append(path := tmp_path / f"{len(paths)}-{source.name}")
        path.write_bytes(mutate_file(source.read_bytes(), source.name, rng))
        try:
            with suppress(NwdError):
                READERS[pattern](path)
            path.unlink()
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            violations[frame.filename, frame.lineno] = f"{path}: {error!r:.200} in {frame.name}"

    check_examples(RANDOM_GENERATORS, 8 if source.suffix in (".xlsx", ".ifc", ".ifczip") else 30, check_mutation)
    assert not violations, "\n".join(violations.values())


@pytest.mark.parametrize(("tool", "file_name", "arguments"), IMPORTS, ids=[name for _, name, _ in IMPORTS])
def test_an_import_is_atomic(sample, tmp_path, tool, file_name, arguments):
    sample.reset()
    paths, violations = [], []

    def check_mutation(rng):
        paths.append(path := tmp_path / f"{len(paths)}-{file_name}")
        path.write_bytes(mutate_file((sample.directory / file_name).read_bytes(), file_name, rng))
        violations.extend(sample.find_call_violations(tool, {"path": path, **arguments}))

    check_examples(RANDOM_GENERATORS, 1 if sample.standin and tool == "check_ids" else 4, check_mutation)
    violations += find_read_violations(sample)
    assert not violations, "\n".join(violations)


@on_ifc_host
@pytest.mark.parametrize("file_name", ["office.nwdproj", "services.ifc", "services.ifczip"])
def test_a_document_opens_and_works_or_leaves_the_previous_one_open(sample, file_name):
    sample.reset()
    paths, violations = [], []

    def check_mutation(rng):
        paths.append(path := sample.directory / f"{len(paths)}-{file_name}")
        path.write_bytes(mutate_file((sample.directory / file_name).read_bytes(), file_name, rng))
        new_violations = sample.find_call_violations(
            "open_file", {"path": path, "discard_changes": True}
        ) + find_read_violations(sample)
        violations.extend(f"{path.name}: {violation}" for violation in new_violations)

    check_examples(RANDOM_GENERATORS, 4, check_mutation)
    assert not violations, "\n".join(violations)


@on_ifc_host
def test_a_model_with_unreadable_units_is_rejected_and_the_host_survives(sample, tmp_path):
    text = (sample.directory / "services.ifc").read_bytes()
    (path := tmp_path / "units.ifc").write_bytes(text.replace(b"IFCUNITASSIGNMENT((", b"IFCUNITASSIGNMENT($"))
    before = sample.read_state()
    assert "its units" in sample.request("open_file", {"path": path, "discard_changes": True}).body["error"]["message"]
    assert sample.read_state() == before
