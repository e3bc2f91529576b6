"""Lists and dismisses suggestions, and drafts a feature request for one."""

import json
import sqlite3
import time
from datetime import UTC, datetime
from typing import NamedTuple

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import Result
from nwd_gateway.features.scripting.baking.literals import ValueType
from nwd_gateway.features.scripting.baking.recurrence import flush_runs
from nwd_gateway.features.scripting.baking.sandbox_rules import find_rule_violations
from nwd_gateway.features.scripting.baking.store import append_audit_entry, open_store
from nwd_gateway.features.scripting.baking.templates import parse_script
from nwd_host import __version__
from nwd_host.common.errors import NwdError
from nwd_host.contract.scripts import Language
from nwd_host.contract.status import HostKind

_HOST_NAMES = {"navisworks": "Navisworks", "ifc": "the IFC host"}


class Suggestion(NamedTuple):
    """A recurring script's template. The field names are reply columns."""

    id: str
    host: HostKind
    language: Language
    runs: int
    parameters: dict[str, ValueType]
    template: str


class Dismissal(Result):
    """A suggestion that is dismissed permanently or snoozed."""

    id: str
    dismissed: str | None = None
    snoozed_until: str | None = None


class IssueDraft(Result):
    """A feature request in Markdown."""

    title: str
    markdown: str
    sent: bool


def _parse_row(row: sqlite3.Row) -> Suggestion:
    parameters = json.loads(row["parameters"])
    return Suggestion(row["id"], row["host"], row["language"], row["runs"], parameters, row["template"])


def list_open_suggestions(page: Page) -> TablePage:
    """Return `page` of the suggestions that are neither accepted, dismissed nor snoozed, most frequent first."""
    flush_runs()
    with open_store() as store:
        rows = store.execute(
            """SELECT * FROM shapes WHERE template IS NOT NULL AND state = 'open' AND snoozed_until <= ?
            ORDER BY runs DESC, id""",
            (time.time(),),
        ).fetchall()
    page_rows = [
        (*suggestion, find_rule_violations(suggestion.template, suggestion.language))
        for suggestion in map(_parse_row, rows[page.get_slice(len(rows))])
    ]
    return page.build_table([*Suggestion._fields, "objections"], page_rows, len(rows))


def load_suggestion(suggestion_id: str) -> Suggestion:
    """Return the suggestion with `suggestion_id`, or raise NOT_FOUND."""
    flush_runs()
    with open_store() as store:
        query = "SELECT * FROM shapes WHERE id = ? AND template IS NOT NULL"
        row = store.execute(query, (suggestion_id.strip(),)).fetchone()
    if row is None:
        raise NwdError(
            "NOT_FOUND", f"id={suggestion_id[:70]!r} matches no suggestion.", "nwd_list_bake_suggestions lists them."
        )
    return _parse_row(row)


def dismiss_suggestion(suggestion: Suggestion, snooze_days: float | None) -> Dismissal:
    """Snooze `suggestion` for `snooze_days`, or dismiss it permanently if that is None."""
    with open_store() as store:
        if store.execute("SELECT state FROM shapes WHERE id = ?", (suggestion.id,)).fetchone()[0] == "accepted":
            raise NwdError(
                "INVALID_ARGUMENT",
                f"The suggestion with id={suggestion.id!r} is already a baked tool.",
                "See nwd_list_baked_tools.",
            )
        if snooze_days is None:
            # The row stays, empty, so that the same script is not suggested again.
            store.execute(
                """UPDATE shapes SET state = 'dismissed', template = NULL, parameters = NULL, histories = '[]'
                WHERE id = ?""",
                (suggestion.id,),
            )
            dismissal = Dismissal(id=suggestion.id, dismissed="for good")
            append_audit_entry("dismiss", suggestion=suggestion.id, dismissed=dismissal.dismissed)
        else:
            end_time = time.time() + snooze_days * 86400
            store.execute("UPDATE shapes SET snoozed_until = ? WHERE id = ?", (end_time, suggestion.id))
            timestamp = datetime.fromtimestamp(end_time, UTC).isoformat(timespec="seconds")
            dismissal = Dismissal(id=suggestion.id, snoozed_until=timestamp)
            append_audit_entry("dismiss", suggestion=suggestion.id, snoozed_until=timestamp)
    return dismissal


def build_issue_draft(suggestion: Suggestion) -> IssueDraft:
    """Return a feature request for `suggestion`.

    Every literal is masked: any may be a path, a name from the model or a secret.
    """
    host = _HOST_NAMES[suggestion.host]
    title = f"Tool request: a script that recurs on {host}"
    parameters = [f"- `{name}`: {kind}" for name, kind in suggestion.parameters.items()] or ["None."]
    lines = [
        f"# {title}",
        f"This script ran {suggestion.runs} times on {host} with nwd-mcp {__version__}, and could be a built-in tool.",
        "## What it is for",
        "_Describe the task here._",
        "## Parameters",
        "\n".join(parameters),
        "## Script",
        "Texts and numbers are blanked.",
        f"```{suggestion.language}\n{parse_script(suggestion.template, suggestion.language).mask_literals()}\n```",
    ]
    return IssueDraft(title=title, markdown="\n\n".join(lines) + "\n", sent=False)
