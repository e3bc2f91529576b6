"""The merge of a tracker's responses into the opening schedule, by the rules that apply to clashes."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash_reports.response_merge import (
    ConflictWinner,
    ResponseMerge,
    ReviewResponse,
    find_document_change,
)
from nwd_gateway.features.openings.arguments import OpeningStatus
from nwd_gateway.features.openings.identities import describe_change
from nwd_gateway.features.openings.records import (
    DECIDED_STATUSES,
    Opening,
    OpeningRecord,
    decode_hole,
    encode_hole,
)
from nwd_gateway.features.openings.register import read_records, store_records
from nwd_gateway.features.openings.schedule import UNVERIFIED_REMARK, build_schedule
from nwd_gateway.model.index.model import Model, UndoStep

_STATUS_WORDS: dict[str, OpeningStatus] = {
    **dict.fromkeys(("new", "open"), "new"),
    **dict.fromkeys(("reopened",), "reopened"),
    **dict.fromkeys(("approved", "approve", "accepted", "ok", "yes"), "approved"),
    **dict.fromkeys(("rejected", "reject", "refused", "declined", "notapproved", "no"), "rejected"),
}


class OpeningMerge(ResponseMerge):
    """The result of merging `responses` into the openings of `model`. `prefer` decides conflicts."""

    def __init__(self, model: Model, responses: Sequence[ReviewResponse], prefer: ConflictWinner | None) -> None:
        self._model, self._stored = model, read_records(loader.read_tests(model))
        super().__init__(prefer, (record.assignee for record in self._stored.values()))
        # The document has no sizing if it was not saved after the export.
        exported = (item.baseline.opening for item in responses if item.baseline and item.baseline.opening)
        self._schedule = build_schedule(model, (), *(() if self._stored else next(exported, ())[:2]))
        self._openings = {opening.record.id: opening for opening in self._schedule.openings}
        self._answered: dict[str, OpeningRecord] = {}
        for response in responses:
            raise_if_cancelled()
            response.key = response.key.upper()
            if opening := self._openings.get(response.key):
                self._apply_response(
                    response, opening._replace(record=self._answered.get(response.key, opening.record))
                )
            else:
                self.unmatched.append(response)
                reason = "is no longer needed" if response.key in self._stored else "is not in this document"
                if any(record.id == response.key for record in self._schedule.unverified):
                    reason = UNVERIFIED_REMARK
                self.problems.append(f"{response.location}: opening {response.key[:40]!r} {reason}.")

    def store(self, label: str) -> UndoStep | None:
        """Store the merged reviews as the undo step `label`. Return None if there is no change."""
        if not self._answered:
            return None
        return store_records(self._model, label, self._answered.values(), self._schedule.sizing)

    def _apply_response(self, response: ReviewResponse, opening: Opening) -> None:
        record, baseline, hole = opening.record, response.baseline, opening.measured.hole

        def find_conflict(name: str, file_value: object) -> object:
            if name == "status" and file_value in DECIDED_STATUSES:
                sent = (
                    baseline.opening[2:] if baseline and baseline.opening else self._stored.get(record.id, record).hole
                )
                if change := describe_change(decode_hole(sent), hole):
                    return f"{record.status}, and {change} since it was sent"
            return find_document_change(name, getattr(record, name), baseline)

        values: dict[str, Any] = {}
        if response.status:
            values["status"] = _STATUS_WORDS.get(re.sub(r"[\W_]", "", response.status).casefold())
        updates, comments = self.merge_review(
            response, record, record.host_name, values, find_conflict, len(opening.measured.clashes)
        )
        if "status" in updates:
            updates |= {"hole": encode_hole(hole), "service_points": opening.measured.service_points, "remark": ""}
        if updates or comments:
            timestamp = datetime.now(UTC).isoformat(timespec="seconds")
            thread = (*record.comments, *(comment._replace(date=timestamp) for comment in comments))
            self._answered[record.id] = record.model_copy(update=updates | {"comments": thread})
