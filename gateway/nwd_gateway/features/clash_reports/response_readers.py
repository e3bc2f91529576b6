"""Extraction of review responses from a tracker, a BCF file or an XML report."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.features.clash.results.records import Clash, ResultSet, shorten_id
from nwd_gateway.features.clash_reports.bcf_export import to_bcf_component
from nwd_gateway.features.clash_reports.export_baselines import ExportBaseline, parse_export_baseline
from nwd_gateway.features.clash_reports.issues import KEY_PREFIX, Issue, derive_topic_guid
from nwd_gateway.features.clash_reports.response_merge import ReviewResponse
from nwd_gateway.features.clash_reports.tracker import BASELINE_HEADING
from nwd_gateway.features.clash_reports.viewpoints import convert_topic_comments
from nwd_gateway.formats.bcf.topics import Component, Topic
from nwd_gateway.formats.tables.cell_types import Cell, UnreadableCell
from nwd_gateway.formats.tables.dates import DayOrder, parse_dates
from nwd_gateway.formats.tables.reader import Table, TableSource, get_cell_text, get_displayed_text, read_tables
from nwd_gateway.formats.xml_files import sanitize_xml_text
from nwd_host.contract.clash import Comment


class TrackerResponses(NamedTuple):
    responses: list[ReviewResponse]
    problems: list[str]
    """A sentence for each cell or row that could not be read."""
    table_source: TableSource


def read_tracker(path: Path, date_order: DayOrder | None, encoding: str | None = None) -> TrackerResponses:
    """Read the responses in the tracker at `path`. `date_order` and `encoding` override detection.

    Baselines are matched by key, not by row, because a sort may have excluded their hidden column.
    """
    file = read_tables(path, ["Key"], ["Status"], encoding=encoding)
    cells = (get_cell_text(cell) for table in file.tables for cell in table.get_column(BASELINE_HEADING))
    baselines = {baseline.key: baseline for baseline in map(parse_export_baseline, cells) if baseline}
    responses, problems = [], list[str]()
    for table in file.tables:
        responses += _read_row_responses(table, baselines, date_order, problems)
    return TrackerResponses(responses, problems, file.describe_source())


def _read_row_responses(
    table: Table, baselines: dict[str, ExportBaseline], date_order: DayOrder | None, problems: list[str]
) -> list[ReviewResponse]:
    keys = [get_cell_text(cell).lower().removeprefix(KEY_PREFIX).strip() for cell in table.get_column("Key")]

    def read_texts(*headings: str, is_date: bool = False) -> list[str | None]:
        """Return None where the column is absent or a cell is unreadable. The other cells still apply."""
        if (column_index := table.find_column(*headings)) is None:
            return [None] * len(table.rows)
        cells: Sequence[Cell] = table.get_column(*headings)
        if is_date:
            cells = parse_dates(cells, [row.line for row in table.rows], table.source, date_order)
        texts: list[str | None] = []
        for row, key, cell in zip(table.rows, keys, cells, strict=True):
            if isinstance(cell, UnreadableCell):
                problems.extend([table.describe_unreadable(row.line, column_index, cell)] if key else [])
                texts.append(None)
            else:
                texts.append(get_cell_text(cell)[:10] if is_date else sanitize_xml_text(get_displayed_text(cell)))
        return texts

    responses = []
    columns = (
        *(read_texts("Status"), read_texts("Assignee", "Assigned to"), read_texts("Priority")),
        *(read_texts("Due", "Due date", is_date=True), read_texts("Reply"), read_texts("Comments")),
    )
    for row, key, status, assignee, priority, due, reply, history in zip(table.rows, keys, *columns, strict=True):
        location = f"Line {row.line} of {table.source}"
        if key:
            baseline = baselines.get(key)
            response = ReviewResponse(location, key[:80], baseline, status, assignee, priority, due)
            response.reply, response.history = reply or "", history or ""
            response.author = (baseline.assignee if baseline else assignee) or "tracker"
            responses.append(response)
        elif status or reply:
            problems.append(f"{location} has no key, and was left out.")
    return responses


def build_topic_responses(topics: Sequence[Topic], clashes: Sequence[Clash]) -> list[ReviewResponse]:
    """Return a response for each of `topics`, keyed to one of `clashes` where possible.

    A topic matches by its baseline, by its GUID if a program dropped the baseline, or by its two selected elements.
    """
    keys = {clash.key for clash in clashes} | {shorten_id(clash.group.id) for clash in clashes if clash.group}
    by_guid = {derive_topic_guid(key): key for key in keys}
    # Exporters for Navisworks give a topic the GUID of its result or group.
    by_guid |= {clash.id: clash.key for clash in clashes}
    by_guid |= {clash.group.id: shorten_id(clash.group.id) for clash in clashes if clash.group}
    by_pair: dict[frozenset[str], list[str]] = {}
    for clash in clashes:
        pair = _get_element_ids([to_bcf_component(clash.a), to_bcf_component(clash.b)])
        by_pair.setdefault(pair, []).append(clash.key)
    responses = []
    for topic in topics:
        baseline = next(filter(None, map(parse_export_baseline, topic.links)), None)
        pair = _get_element_ids(topic.views[0].selected) if topic.views else frozenset()
        pair_keys = by_pair.get(pair, []) if len(pair) == 2 and "" not in pair else []
        exact_key = baseline.key if baseline else by_guid.get(topic.guid)
        # Programs fill in Normal where a topic had no priority, and drop the fields that they do not have.
        is_default_priority = topic.priority.lower() == "normal" and not (baseline and baseline.priority)
        response = ReviewResponse(
            location=f"Topic {topic.title[:60]!r}",
            key=exact_key or (pair_keys[0] if len(pair_keys) == 1 else ""),
            baseline=baseline,
            status=topic.status,
            assignee=topic.assignee or None,
            priority=None if is_default_priority else topic.priority or None,
            due=topic.due.date().isoformat() if topic.due else None,
            comments=convert_topic_comments(topic),
        )
        if not exact_key:
            response.comments.insert(0, Comment(f"{topic.title}\n{topic.description}".strip(), topic.author))
        responses.append(response)
    return responses


def _get_element_ids(components: Sequence[Component]) -> frozenset[str]:
    return frozenset(component.global_id or component.source_id for component in components)


def build_report_responses(reported: ResultSet, stored_by_id: dict[str, Clash]) -> list[ReviewResponse]:
    """Return a response for each clash of `reported` whose GUID is in `stored_by_id`."""
    responses = []
    for clash in reported.clashes:
        stored, location = stored_by_id.get(clash.id), f"{clash.name} in {reported.test.name}"
        if stored:
            review = (clash.status, clash.assignee, str(clash.priority), clash.due)
            responses.append(ReviewResponse(location, stored.key, None, *review, list(Issue([clash]).comments)))
    return responses
