"""The text of statuses, priorities and comments in exchanged files."""

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from nwd_gateway.features.clash.results.records import OPEN_STATUSES
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_host.contract.clash import STATUSES, Comment, Status


class StatusColors(NamedTuple):
    text: str
    background: str
    bar: str


PRIORITY_NAMES = {1: "Critical", 2: "Major", 3: "Normal", 4: "Minor"}
STATUS_COLORS: dict[Status, StatusColors] = {
    "new": StatusColors("#B42318", "#FEE4E2", "#E5484D"),
    "active": StatusColors("#B54708", "#FEF0C7", "#FDB022"),
    "reviewed": StatusColors("#175CD3", "#D1E9FF", "#53B1FD"),
    "approved": StatusColors("#067647", "#DCFAE6", "#17B26A"),
    "resolved": StatusColors("#475467", "#EAECF0", "#98A2B3"),
}


_STATUS_WORDS: dict[str, Status] = {
    **{status: status for status in STATUSES},
    **dict.fromkeys(("open", "opened", "reopened", "inprogress", "assigned", "ongoing"), "active"),
    **dict.fromkeys(("inreview", "underreview"), "reviewed"),
    **dict.fromkeys(("accepted", "wontfix", "notanissue"), "approved"),
    **dict.fromkeys(("closed", "done", "fixed", "solved", "complete", "completed"), "resolved"),
}
_PRIORITY_WORDS = {name.lower(): number for number, name in PRIORITY_NAMES.items()} | {
    "highest": 1,
    "urgent": 1,
    "high": 2,
    "medium": 3,
    "low": 4,
}
_MAX_COMMENT_LENGTH = 1000
_SIGNATURE = re.compile(r"\[[^\]]*\]\s*")


def parse_status(text: str, previous: Status) -> Status | None:
    """Return the status that `text` names, or None for an unknown word.

    Some programs have only open and closed, so the one of those that includes `previous` returns `previous`.
    """
    word = re.sub(r"[\s_.!'’-]", "", text).casefold()[:40]
    if word == ("open" if previous in OPEN_STATUSES else "closed"):
        return previous
    if word not in _STATUS_WORDS and word.isalpha():
        # Accept a typo, but never "unresolved" for "resolved".
        similar = [status for status in STATUSES if status[:2] == word[:2] and abs(len(status) - len(word)) <= 1]
        word = next(iter(difflib.get_close_matches(word, similar, 1, 0.8)), "")
    return _STATUS_WORDS.get(word)


def parse_priority(text: str) -> int | None:
    """Return the priority that `text` names: 0 if it is blank, and None for an unknown word."""
    word = text.strip().casefold()
    if number := re.fullmatch(r"p?([0-9])(?:[.,]0+)?", word or "0"):
        return int(number[1])
    return _PRIORITY_WORDS.get(word)


def format_comment_history(comments: Iterable[Comment]) -> str:
    """Return one line for each of `comments`, prefixed with its author and date."""
    lines = []
    for comment in comments:
        signature = " ".join(filter(None, (comment.author.replace("]", ")"), comment.date[:10])))
        lines.append(f"[{signature or '-'}] {_format_single_line(comment.text)}")
    return "\n".join(lines)


def find_added_comments(text: str, existing: Iterable[Comment]) -> list[str]:
    """Return what a user added to `text`, a formatted history of `existing`: on a new line or after a comment."""
    existing_lines = sorted({_format_single_line(comment.text) for comment in existing}, key=len, reverse=True)
    added = []
    for line in map(" ".join, map(str.split, text.splitlines())):
        if signature := _SIGNATURE.match(line):
            body = line[signature.end() :]
            line = next((body.removeprefix(prefix) for prefix in existing_lines if body.startswith(prefix)), line)
        added.append(line.strip())
    return list(filter(None, added))


def _format_single_line(text: str) -> str:
    line = " ".join(sanitize_xml_text(text).split())
    return line if len(line) <= _MAX_COMMENT_LENGTH else line[:_MAX_COMMENT_LENGTH] + "…"
