"""Editing stored clash results, and converting them to and from the contract's results."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from nwd_host.contract.clash import (
    ClashResult,
    Comment,
    EditClashResults,
    ElementDescription,
    ResultEdit,
    build_missing_result_error,
)
from nwd_host.contract.keys import Key
from nwd_host.ifc.clash.stored_tests import StoredResult, StoredTest
from nwd_host.ifc.document import IfcDocument, Item, ItemRef

_TAG_INDEX = 7  # the attribute index of IfcElement.Tag
_EDITABLE_FIELDS = ("status", "assignee", "priority", "note", "created", "group")


def format_current_time() -> str:
    """Return the current UTC time in ISO 8601 format, to the second."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def describe_element(item: Item) -> ElementDescription:
    """Return the description of `item` that a result retains after the item is deleted."""
    entity, global_id = item.entity, item.model.tree.get_global_id(item.position)
    if not item.position:
        return ElementDescription("", "", global_id, "", item.model.path.name)
    tag = entity.get_argument(_TAG_INDEX) if entity.is_a("IfcElement") else getattr(entity, "Tag", None)
    return ElementDescription(
        str(entity.get_argument(2) or ""), entity.is_a(), global_id, str(tag or "").strip(), item.model.path.name
    )


def to_stored_result(document: IfcDocument, result: ClashResult) -> StoredResult:
    """Return `result` with each item key of `document` replaced by a description and a persistent reference."""

    def convert_side(element: Key | ElementDescription | None) -> tuple[ElementDescription | None, ItemRef | None]:
        if not isinstance(element, str):
            return element, None
        item = document.get_item(element)
        return describe_element(item), document.get_ref(item)

    (a, ref_a), (b, ref_b) = convert_side(result.a), convert_side(result.b)
    return StoredResult(result._replace(a=a, b=b), ref_a, ref_b)


def to_wire_results(document: IfcDocument, results: Sequence[StoredResult]) -> list[ClashResult]:
    """Return `results` with a key in place of the description of each element that exists in `document`."""
    refs = {ref for stored in results for ref in (stored.a, stored.b) if ref}
    keys: dict[ItemRef | None, Key] = {ref: document.get_key(item) for ref in refs if (item := document.find_item(ref))}
    # Slicing around the fields `a` and `b` is faster than `_replace`, and a test can have 100,000 results.
    return [
        ClashResult._make((*result[:5], keys.get(a, result.a), keys.get(b, result.b), *result[7:]))
        for result, a, b in results
    ]


def apply_result_edits(test: StoredTest, request: EditClashResults) -> StoredTest:
    """Return a copy of `test` with the edits of `request`, without the groups that they leave empty."""
    groups = {group.id: group for group in test.groups}
    for group in request.groups:
        old_comments = groups[group.id].comments if group.id in groups else ()
        unmatched = Counter(comment.text for comment in old_comments)
        new_comments = []
        for comment in group.comments:
            unmatched[comment.text] -= 1
            if unmatched[comment.text] < 0:
                new_comments.append(comment)
        groups[group.id] = group._replace(comments=(*old_comments, *_stamp_comments(new_comments, request.user)))

    results = {stored.result.id: stored for stored in test.results}
    try:
        for edit in request.edits:
            if edit.group and edit.group not in groups:
                raise KeyError(edit.group)
            _apply_edit(results, edit, request.user)
        for result_id in request.remove:
            del results[result_id]
    except KeyError as error:
        raise build_missing_result_error(error.args[0]) from None

    emptied_ids = {stored.result.group for stored in test.results} - {
        stored.result.group for stored in results.values()
    }
    remaining = tuple(group for group in groups.values() if group.id not in emptied_ids)
    note = test.note if request.test_note is None else request.test_note
    return test.model_copy(update={"groups": remaining, "results": tuple(results.values()), "note": note})


def _apply_edit(results: dict[str, StoredResult], edit: ResultEdit, user: str) -> None:
    fields = {name: value for name in _EDITABLE_FIELDS if (value := getattr(edit, name)) is not None}
    comments = _stamp_comments(edit.add_comments, user)
    for result_id in edit.ids.split(","):
        result, a, b = results[result_id]
        results[result_id] = StoredResult(result._replace(**fields, comments=result.comments + comments), a, b)


def _stamp_comments(comments: Sequence[Comment], user: str) -> tuple[Comment, ...]:
    return tuple(
        Comment(comment.text, comment.author or user, comment.date or format_current_time()) for comment in comments
    )
