"""Data that Clash Detective has no field for, stored as a JSON note on a test, group or result."""

import re
from functools import lru_cache
from typing import Self, override

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from nwd_gateway.features.clash.results.arguments import ClashFilter, Review
from nwd_host.common.errors import NwdError
from nwd_host.common.format_version import check_format_version
from nwd_host.contract.clash import Status
from nwd_host.contract.saved_items import SavedId

NOTE_VERSION = 2
_VERSION_2_KEYS = re.compile(r'"(issue|last_issue|retired_issues|numbered_in|openings|kind|trade_order)":')
"""A note without these keys is written as version 1, which earlier releases read."""
_OPENING_KEYS = re.compile(r'"(openings|host_name)"')


class Note(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    v: int = 1

    def to_text(self) -> str:
        """Return the JSON to store, or an empty string if every field has its default."""
        fields = self.model_dump_json(exclude_defaults=True, exclude={"v"})
        version = NOTE_VERSION if _VERSION_2_KEYS.search(fields) else 1
        return "" if fields == "{}" else f'{{"v":{version},{fields[1:]}'

    def copy_with(self, **fields: object) -> Self:
        """Return a copy in which `fields` are replaced."""
        return self.model_copy(update=fields)


class ResultNote(Note):
    priority: int = 0
    due: str = ""
    origin: str = ""
    approved_distance: float | None = None
    approved_volume: float | None = None
    not_fixed: str = ""
    suspended_status: Status | None = None


class GroupNote(Note):
    named: str = ""
    """The name that grouping gave it."""
    issue: int = 0


class IgnoreRules(BaseModel):
    """Pairs to ignore: both elements in one file, in one assembly, or in one of these sets."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    same_file: bool = False
    same_assembly: bool = False
    same_set: tuple[SavedId, ...] = ()
    sets: tuple[SavedId, ...] = ()
    """A pair is ignored if either element is in one of these."""


class ReviewRule(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    when: ClashFilter
    then: Review


class TestNote(Note):
    solids_only: bool = False
    """Spaces and sites are tested only if a side names them directly. Set on the tests that nwd-mcp creates."""
    ignore: IgnoreRules = IgnoreRules()
    rules: tuple[ReviewRule, ...] = ()
    trade_order: tuple[str, ...] = ()
    """What a suggested fix moves first."""
    last_issue: int = 0
    """The highest issue number of the document when this was written. The maximum over all tests is current."""
    retired_issues: tuple[tuple[str, int], ...] = ()
    """The numbers of dissolved groups, each after a digest of its members, the oldest first."""
    numbered_in: str = ""
    """The id of the test that was first grouped with this note. It differs from the id of a copy of that test."""
    openings: tuple[dict[str, JsonValue], ...] = ()
    """The opening schedule's records, which `features.openings` parses."""
    has_damaged_openings: bool = Field(default=False, exclude=True)
    """The stored text is invalid and contains opening records, which a write would erase."""

    @override
    def to_text(self) -> str:
        """Return the JSON to store. Raise INVALID_FILE if it would replace damaged opening records."""
        self.check_openings()
        return super().to_text()

    def check_openings(self, test_name: str = "") -> None:
        """Raise INVALID_FILE if the opening records are damaged. The message names `test_name`, if given."""
        if self.has_damaged_openings:
            subject = f"test {test_name!r}" if test_name else "a clash test"
            message = f"The nwd-mcp comment of {subject} is damaged, and contains opening records. It is unchanged."
            hint = "Undo the edit to the comment, or delete the comment to discard the records."
            raise NwdError("INVALID_FILE", message, hint if test_name else f"nwd_list_openings names the test. {hint}")


def parse_note[N: Note](note_class: type[N], text: str) -> N:
    """Parse `text` as `note_class`. Invalid text gives the defaults; a newer version raises INVALID_FILE."""
    note = _parse_cached(note_class, text)
    assert isinstance(note, note_class)
    return note


@lru_cache(maxsize=4096)
def _parse_cached(note_class: type[Note], text: str) -> Note:
    try:
        check_format_version("the clash data in this document", Note.model_validate_json(text or "{}").v, NOTE_VERSION)
        return note_class.model_validate_json(text or "{}")
    except ValidationError:
        # In Navisworks a note is a comment, which a user may have overwritten.
        if note_class is TestNote and _OPENING_KEYS.search(text):
            return TestNote(has_damaged_openings=True)
        return note_class()
