"""The state of an issue at export, stored in the exported file.

The baseline lets an import distinguish the recipient's changes from those made in the document since. It also limits a
response to the exported clashes, even after they are regrouped.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args
from urllib.parse import parse_qsl, quote

from nwd_gateway.features.clash_reports.issues import Issue
from nwd_gateway.features.openings.arguments import OpeningStatus
from nwd_host.common.format_version import check_format_version
from nwd_host.contract.clash import STATUSES, Comment, Status

BASELINE_VERSION = 3
"""2 adds `engine` and `comments`, and omits `distance` where it is unknown rather than where it is 0.

3 adds `opening`. A baseline without it is written as 2, which earlier releases read.
"""
_OPENING_LENGTH = 15
_COMMENT_LIMIT = 300
_URI_PREFIX = "nwd-mcp:issue?"


class ExportBaseline(NamedTuple):
    """A stored format: the field names and their order are those of the URI's query."""

    key: str
    status: Status | OpeningStatus
    assignee: str
    priority: int
    due: str
    distance: float | None
    clashes: tuple[str, ...]
    """The keys of the exported clashes."""
    engine: int = 0
    """The engine that measured `distance`."""
    comments: tuple[str, ...] = ()
    """The digest of each comment that the issue had."""
    opening: tuple[float, ...] = ()
    """For an opening: the margin, the merge distance, and the numbers of `encode_hole`."""

    @classmethod
    def from_issue(cls, issue: Issue, key: str) -> ExportBaseline:
        """Return the current state of `issue`, which is exported under `key`."""
        clash_keys = tuple(clash.key for clash in issue.clashes)
        review, deepest = (issue.status, issue.assignee, issue.priority, issue.due), issue.deepest_clash
        digests = digest_comments(issue.comments)
        return cls(key, *review, deepest.distance and round(deepest.distance, 4), clash_keys, deepest.engine, digests)

    def exclude_sent_comments(self, comments: Iterable[Comment]) -> list[Comment]:
        """Return those of `comments` that were added after the export."""
        unmatched, added = Counter(self.comments), []
        for comment in comments:
            if unmatched[digest := _digest_comment(comment)]:
                unmatched[digest] -= 1
            else:
                added.append(comment)
        return added

    def to_uri(self) -> str:
        """Encode the baseline as a URI, so that it can be a BCF topic's reference link."""
        fields = self._asdict() | {"assignee": quote(self.assignee), "clashes": ".".join(self.clashes)}
        fields |= {"comments": ".".join(self.comments), "distance": "" if self.distance is None else str(self.distance)}
        fields["opening"] = "_".join(map(str, self.opening))
        query = "".join(f"&{name}={value}" for name, value in fields.items() if value)
        return f"{_URI_PREFIX}v={BASELINE_VERSION if self.opening else 2}{query}"


def digest_comments(comments: Sequence[Comment]) -> tuple[str, ...]:
    """Return `ExportBaseline.comments` for the thread `comments`."""
    return tuple(map(_digest_comment, comments[-_COMMENT_LIMIT:]))


def _digest_comment(comment: Comment) -> str:
    return f"{zlib.crc32(' '.join(comment.text.split()).encode(errors='replace')):08x}"


def parse_export_baseline(text: str) -> ExportBaseline | None:
    """Decode the baseline URI `text`. Return None for any other text, or for a URI that an edit has damaged."""
    if not text.startswith(_URI_PREFIX):
        return None
    fields = dict(parse_qsl(text.removeprefix(_URI_PREFIX)))
    try:
        check_format_version("this file", int(fields["v"]), BASELINE_VERSION)
        opening = tuple(map(float, fields["opening"].split("_"))) if "opening" in fields else ()
        if opening and (len(opening) != _OPENING_LENGTH or not all(map(math.isfinite, opening))):
            return None
        statuses = get_args(OpeningStatus) if opening else STATUSES
        return ExportBaseline(
            key=fields["key"],
            status=statuses[[*map(str, statuses)].index(fields["status"])],
            assignee=fields.get("assignee", ""),
            priority=int(fields.get("priority", 0)),
            due=fields.get("due", ""),
            distance=float(fields.get("distance", 0)) if "distance" in fields or fields["v"] == "1" else None,
            clashes=tuple(fields["clashes"].split(".")),
            engine=int(fields.get("engine", 0)),
            comments=tuple(filter(None, fields.get("comments", "").split("."))),
            opening=opening,
        )
    except KeyError, ValueError:
        return None
