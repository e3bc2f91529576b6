"""The writer of Clash Detective's XML report, in meters and with Navisworks' layout."""

import copy
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results.records import Clash, Element, ResultSet, count_statuses, split_by_group
from nwd_gateway.features.clash.reviews.review_edits import format_result_note
from nwd_gateway.features.clash.xml_report_reader import NOTE_PREFIX
from nwd_gateway.features.clash_reports.issues import ClashReport, Issue
from nwd_gateway.formats.navisworks_xml.nodes import add_comments, add_date, add_node, format_xml_number
from nwd_gateway.formats.xml_files import Node, sanitize_xml_text
from nwd_host.contract.clash import Comment, Status

_TEST_STATES = {"never_run": "new", "outdated": "old", "partial": "partial", "current": "ok"}


def write_xml_report(path: Path, report: ClashReport) -> None:
    """Write the tests and clashes of `report` to `path`."""
    root = etree.Element("exchange", units="m", filename=sanitize_xml_text(report.title), filepath="")
    batch = add_node(root, "batchtest", name="Report", internal_name="Report", units="m")
    tests = add_node(batch, "clashtests")
    for results in report.tests:
        _add_test(tests, results, report)
    add_node(batch, "selectionsets")
    with path.open("wb") as file:
        root.getroottree().write(file, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _add_test(parent: Node, results: ResultSet, report: ClashReport) -> None:
    test, state = results.test, _TEST_STATES[results.test.state]
    node = add_node(
        parent, "clashtest", name=test.name, test_type=test.type, status=state, tolerance=float(test.tolerance)
    )
    add_node(node, "linkage", mode="none")
    add_node(node, "rules")
    type_label = test.type.replace("_", " ").title()
    issues = list(map(Issue, split_by_group(results.clashes)))
    # Navisworks counts a group as one result.
    headers = [issue.deepest_clash._replace(status=issue.status) for issue in issues]
    summary = add_node(
        node, "summary", total=len(issues), **{str(status): count for status, count in count_statuses(headers).items()}
    )
    add_node(summary, "testtype", type_label)
    add_node(summary, "teststatus", "OK" if state == "ok" else state.title())
    results_node = add_node(node, "clashresults")
    for issue, deepest in zip(issues, headers, strict=True):
        container, label = results_node, _describe_result(type_label, issue.number, map(report.get_kind, issue.clashes))
        if group := deepest.group:
            header = deepest._replace(id=group.id, name=group.name, assignee=issue.assignee, comments=group.comments)
            container = add_node(
                _add_clash(results_node, "clashgroup", header._replace(group=None), label), "clashresults"
            )
        for clash in issue.clashes:
            _add_clash(
                container, "clashresult", clash, _describe_result(type_label, clash.issue, [report.get_kind(clash)])
            )


def _describe_result(type_label: str, issue_number: int, kinds: Iterable[str]) -> str:
    """Return a description such as `Hard (#12, collision)`. The format has no field for either detail."""
    details = ", ".join(filter(None, (f"#{issue_number}" if issue_number else "", *dict.fromkeys(kinds))))
    return f"{type_label} ({details})" if details else type_label


def _add_clash(parent: Node, tag: str, clash: Clash, description: str) -> Node:
    raise_if_cancelled()
    (labels_a, values_a), (labels_b, values_b) = _split_attributes(clash.a), _split_attributes(clash.b)
    layout = (tag, bool(clash.group), clash.status, clash.created, clash.assignee, labels_a, labels_b)
    parent.append(node := copy.copy(_build_clash_template(*layout)))
    node.set("name", sanitize_xml_text(clash.name))
    node.set("guid", sanitize_xml_text(clash.id))
    if clash.distance is not None:
        node.set("distance", format_xml_number(float(clash.distance)))
    position, *text_nodes = node.iter("pos3f", "gridlocation", "value")
    for axis, value in zip("xyz", clash.point, strict=True):
        position.set(axis, format_xml_number(float(value)))
    if not clash.has_point:
        etree.strip_elements(node, "clashpoint")
    location = f"{clash.location} : {clash.level}" if clash.level else clash.location
    for text_node, text in zip(text_nodes, (location, *values_a, *values_b), strict=True):
        text_node.text = sanitize_xml_text(text)
    node[bool(clash.group)].text = description
    if clash.group:
        node[0].text = sanitize_xml_text(clash.group.name)
    has_note = tag == "clashresult" and (clash.priority or clash.due or clash.origin)
    note = [Comment(NOTE_PREFIX + format_result_note(clash), "nwd-mcp")] if has_note else []
    if comments := [*clash.comments, *note]:
        objects = node[-1]
        add_comments(node, comments)
        node.append(objects)
    return node


class _Labels(NamedTuple):
    """The attribute names that a report lists for an element."""

    identity: str
    tags: tuple[str, ...]


def _split_attributes(element: Element) -> tuple[_Labels, list[str]]:
    standard = {"Item Name": element.name, "Item Type": element.type, "Item GUID": element.guid}
    standard["Item Source File"] = element.model
    custom = [(name, value) for name, value in element.properties if name not in standard]
    tags = [(name, value) for name, value in (*standard.items(), *custom) if value]
    identity = "Element ID" if element.source_id else "GUID" if element.guid else ""
    values = [element.source_id or element.guid] if identity else []
    return _Labels(identity, tuple(name for name, _ in tags)), values + [value for _, value in tags]


@lru_cache(maxsize=1024)
def _build_clash_template(
    tag: str, grouped: bool, status: Status, created: str, assignee: str, *sides: _Labels
) -> Node:
    """Build the nodes that many results share, because lxml copies nodes much faster than it builds them."""
    node = etree.Element(tag, name="", guid="", status=status)
    if grouped:
        add_node(node, "parentgroup")
    add_node(node, "description")
    add_node(node, "resultstatus", status.title())
    add_node(node, "clashpoint/pos3f")
    add_node(node, "gridlocation")
    if created:
        add_date(node, created)
    if assignee:
        add_node(node, "assignedto", assignee)
    objects = add_node(node, "clashobjects")
    for labels in sides:
        element = add_node(objects, "clashobject")
        if labels.identity:
            _add_attribute_template(element, "objectattribute", labels.identity)
        tags = add_node(element, "smarttags")
        for name in labels.tags:
            _add_attribute_template(tags, "smarttag", name)
    return node


def _add_attribute_template(parent: Node, tag: str, name: str) -> None:
    pair = add_node(parent, tag)
    add_node(pair, "name", name)
    add_node(pair, "value")
