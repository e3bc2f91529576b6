import gc
import weakref
from typing import ClassVar

import ifcopenshell.api.pset
import ifcopenshell.api.root
import ifcopenshell.util.schema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_jsonable_python

from nwd_host.common.errors import NwdError
from nwd_host.contract.document import RevisionClock
from nwd_host.contract.primitive import Message
from nwd_host.ifc import recovery
from nwd_host.ifc.deltas import apply_delta_step, compute_delta
from nwd_host.ifc.document import IfcDocument, Section
from nwd_host.ifc.model import IfcModel


class Finding(Message):
    name: str
    status: str = "new"


class Findings(Section):
    section_name: ClassVar[str] = "findings"
    tests: dict[str, tuple[Finding, ...]] = {}  # noqa: RUF012


def get_sorted_lines(file):
    return sorted(file.to_string().splitlines())


@pytest.fixture
def document(building):
    return IfcDocument(RevisionClock(), (IfcModel(building[0]),))


@pytest.fixture
def recover(home, monkeypatch):
    monkeypatch.setattr(recovery, "is_process_running", lambda pid, started: False)
    return lambda: recovery.read_recovery(*home.glob("recovery/*/*.nwdrecovery"))


def apply_varied_edits(file):
    column, other, *_ = file.by_type("IfcColumn")
    column.Name = "Säule 'A'"
    ifcopenshell.api.root.remove_product(file, other)
    with pytest.raises(RuntimeError):
        file.create_entity("IfcWall", Name=5)
    pset = ifcopenshell.api.pset.add_pset(file, column, "Review")
    ifcopenshell.api.pset.edit_pset(file, pset, properties={"Checked": True, "Gap": 0.1 + 0.2})
    label = next(member for member in file.by_type("IfcPropertySingleValue") if isinstance(member.NominalValue[0], str))
    label.NominalValue.wrappedValue = "changed in place"
    file.remove(file.by_type("IfcBeam")[0].ObjectPlacement.RelativePlacement)
    ifcopenshell.util.schema.reassign_class(file, file.by_type("IfcBeam")[1], "IfcMember")
    file.header.file_name.author = ("Someone",)


def test_any_edit_to_the_file_undoes_and_redoes_in_one_step(document):
    model = document.models[0]
    original, first_hash = get_sorted_lines(model.file), model.content_hash
    with document.open_transaction("edit"):
        apply_varied_edits(model.file)
    edited = get_sorted_lines(model.file)
    assert document.is_modified and model.geometry_hash != first_hash

    document.step_history(redo=False)
    assert get_sorted_lines(model.file) == original
    assert not document.is_modified and model.content_hash == first_hash
    document.step_history(redo=True)
    assert get_sorted_lines(model.file) == edited


def test_a_failed_transaction_is_rolled_back(document):
    original = get_sorted_lines(document.models[0].file)
    with pytest.raises(KeyError), document.open_transaction("edit"):
        apply_varied_edits(document.models[0].file)
        document.put_section(Findings(tests={"a": ()}))
        raise KeyError
    assert get_sorted_lines(document.models[0].file) == original
    assert not document.is_modified and not document.undo_steps and document.get_section(Findings) == Findings()


def test_writing_properties_keeps_ids_and_meshes(document):
    model, before = document.models[0], document.clock.current
    geometry = model.geometry_hash
    with document.open_transaction("edit"):
        ifcopenshell.api.pset.add_pset(model.file, model.file.by_type("IfcColumn")[0], "Review")
    assert (document.clock.current.tree, model.geometry_hash) == (before.tree, geometry)
    assert document.clock.current.properties > before.properties and model.content_hash != geometry


def test_a_closed_model_frees_its_file(building):
    model = IfcModel(building[0])
    file = weakref.ref(model.file)
    del model
    gc.collect()
    assert file() is None


def test_caches_live_as_long_as_the_data_that_they_describe(document):
    model = document.models[0]
    column = model.file.by_type("IfcColumn")[0]

    def find_retained(edit):
        before = [owner.caches.get(list) for owner in (model, model.tree, model.version)]
        with document.open_transaction("edit"):
            edit()
        after = [owner.caches.get(list) for owner in (model, model.tree, model.version)]
        return [old is new for old, new in zip(before, after, strict=True)]

    assert find_retained(lambda: ifcopenshell.api.pset.add_pset(model.file, column, "Review")) == [True, True, False]
    assert find_retained(lambda: ifcopenshell.api.root.remove_product(model.file, column)) == [True, False, False]


def test_recovery_follows_edits_undo_and_a_truncated_last_line(document, recover, home):
    file = document.models[0].file
    with document.open_transaction("edit"):
        apply_varied_edits(file)
        document.put_section(Findings(tests={"a": (Finding(name="1"),)}))
    with document.open_transaction("undone"):
        ifcopenshell.api.root.remove_product(file, file.by_type("IfcSlab")[0])
        document.put_section(Findings())
    document.step_history(redo=False)
    with next(home.glob("recovery/*/*.nwdrecovery")).open("ab") as lines:
        lines.write(b'{"models":[{"id')

    recovered = recover()
    assert get_sorted_lines(recovered.models[0].file) == get_sorted_lines(file)
    assert recovered.sections["findings"].parse_as(Findings) == document.get_section(Findings)


def test_one_change_among_100_000_results_adds_a_short_line(recover, home):
    document = IfcDocument(RevisionClock())
    results = tuple(Finding(name=f"Clash{index}") for index in range(100_000))
    with document.open_transaction("run"):
        document.put_section(Findings(tests={"a": results}))
    journal = next(home.glob("recovery/*/*.nwdrecovery"))
    size = journal.stat().st_size
    with document.open_transaction("review"):
        document.put_section(
            Findings(tests={"a": (*results[:5], Finding(name="Clash5", status="approved"), *results[6:])})
        )
    with document.open_transaction("compact"):
        reviewed = document.get_section(Findings).tests["a"]
        document.put_section(Findings(tests={"a": (*reviewed[1:90_000], *reviewed[90_001:])}))
    assert journal.stat().st_size - size < 400
    assert recover().sections["findings"].parse_as(Findings) == document.get_section(Findings)


def test_an_edit_is_rolled_back_if_the_recovery_file_cannot_be_written(document, home):
    home.mkdir(exist_ok=True)
    (home / "recovery").write_text("not a directory", encoding="utf-8")
    with pytest.raises(NwdError, match="recovery file"), document.open_transaction("edit"):
        document.put_section(Findings(tests={"a": ()}))
    assert not document.is_modified


_findings = st.lists(st.sampled_from([Finding(name=name) for name in "abcd"]), max_size=40).map(tuple)
_sections = st.dictionaries(st.sampled_from("xyz"), _findings).map(lambda tests: Findings(tests=tests))


@given(_sections, _sections)
@settings(max_examples=200, deadline=None, database=None)
def test_steps_turn_any_section_into_any_other(old, new):
    stored = {"findings": old.model_dump(mode="json")}
    for step in compute_delta(old, new, ("findings",)):
        apply_delta_step(stored, to_jsonable_python(step))
    assert Findings.model_validate(stored["findings"]).model_dump_json() == new.model_dump_json()
