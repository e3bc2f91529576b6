"""The storage of opening records, in the notes of the tests whose clashes they resolve."""

from collections.abc import Iterable, Sequence

from pydantic import ValidationError

from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.reviews.review_edits import plan_note_edits
from nwd_gateway.features.openings.records import OPENING_RECORD_VERSION, OpeningRecord, Sizing
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError
from nwd_host.common.format_version import check_format_version
from nwd_host.contract.clash import ClashTest


def read_records(tests: Sequence[ClashTest]) -> dict[str, OpeningRecord]:
    """Return the records that `tests` store, by id."""
    records = {}
    for test in tests:
        note = parse_note(TestNote, test.note)
        note.check_openings(test.name)
        for fields in note.openings:
            if isinstance(version := fields.get("v"), int):
                check_format_version("the opening schedule in this document", version, OPENING_RECORD_VERSION)
            try:
                record = OpeningRecord.model_validate(fields)
            except ValidationError:
                message = f"The record of opening {str(fields.get('id'))[:40]!r} in test {test.name!r} is damaged."
                raise NwdError("INVALID_FILE", message, "Undo the edit to the test's nwd-mcp comment.") from None
            records[record.id] = record
    return records


def store_records(model: Model, label: str, changed: Iterable[OpeningRecord], sizing: Sizing) -> UndoStep | None:
    """Store the records `changed` and the project's `sizing` as the undo step `label`; None if nothing differs."""
    tests = loader.read_tests(model)
    records = read_records(tests) | {record.id: record for record in changed}
    notes = {}
    for test in tests:
        note = parse_note(TestNote, test.note)
        openings = tuple(
            record.model_copy(update={"sizing": sizing}).model_dump(mode="json", exclude_defaults=True)
            for _, record in sorted(records.items())
            if test.id in record.tests
        )
        if openings != note.openings:
            notes[test.id] = note.copy_with(openings=openings)
    return model.apply_edits(label, plan_note_edits(model, notes)).undo if notes else None
