"""Reading a Clash Detective report in XML.

Real reports violate Autodesk's own schema, may omit any part of a result, and have totals in `summary` that need not
match the results. So nothing is validated, and only the results that are present are counted.
"""

import re
import uuid
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import get_args

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.clash.results.notes import ResultNote, parse_note
from nwd_gateway.features.clash.results.records import NO_POINT, Clash, Element, Group, ResultSet
from nwd_gateway.formats.navisworks_xml.nodes import NodeReader
from nwd_gateway.formats.xml_files import XML_SIZE_LIMIT, Node, parse_xml
from nwd_gateway.storage.user_files import check_file_size
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import STATUSES, ClashTest, ClashType, Comment

NOTE_PREFIX = "[nwd-mcp] "
"""Marks the comment in which a result carries its priority and due date, as it does inside Navisworks."""

_NO_NOTE = ResultNote.model_construct()
_REPORTED_TESTS = uuid.UUID("5f0c3b0e-7a51-4f0d-9a55-1c0f6f1d2b7a")
_MODEL_FILE = re.compile(r"(?i).+\.(nw[cdf]|rvt|ifc|ifczip|dwg|dxf|dgn|dwfx?|rvm|skp|fbx|ipt|iam|stp|step|3dm)")
_GUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_GLOBAL_ID = re.compile(r"[0-3][0-9A-Za-z_$]{21}")
# A quick property is labelled with its tab and its name, in the language of the report.
_LABEL_SUFFIXES = {
    "name": ("name", "nom", "nombre", "nome", "naam", "имя", "名称", "名前"),
    "type": ("type", "typ", "tipo", "category", "тип", "семейство", "类型", "タイプ"),
    "source_id": (" id", "id value", "handle value"),
    "guid": ("guid", "globalid"),
}
_REVIT_LEVELS = 5
"""Below a Revit file: level, category, family, type, instance."""


def read_report(path: Path) -> list[ResultSet]:
    """Read the report at `path`. A test's id derives from its name. A group without results counts as one result."""
    check_file_size(path, XML_SIZE_LIMIT)
    root = parse_xml(path.read_bytes(), path.name)
    nodes = [
        node
        for node in root.iter("clashtest")
        if any(node.find(tag) is not None for tag in ("clashresults", "summary"))
    ]
    if not nodes:
        raise NwdError(
            "INVALID_FILE",
            f"{path.name} is not a clash report: it contains no results.",
            "Write one from Clash Detective's Report tab as XML. nwd_import_xml reads tests, sets and viewpoints.",
        )
    parser = _ReportParser(path.name)
    return [parser.parse_test(node) for node in nodes]


class _ReportParser:
    def __init__(self, file_name: str) -> None:
        self._xml = NodeReader(file_name)
        self._id_counts: Counter[str] = Counter()
        self._meters_per_unit = 1.0

    def parse_test(self, node: Node) -> ResultSet:
        """Convert `node`, a `clashtest` element."""
        self._meters_per_unit = self._xml.get_meters_per_unit(node)
        name = node.get("name", "").strip() or "Unnamed test"
        kinds: tuple[ClashType, ...] = get_args(ClashType)
        test = ClashTest(
            id=self._assign_id("", name),
            name=name,
            type=next((kind for kind in kinds if kind == node.get("test_type", "hard")), "custom"),
            tolerance=self._xml.read_number(node, "tolerance", 0) * self._meters_per_unit,
            state="outdated" if node.get("status") == "old" else "current",
        )
        clashes = []
        for entry in node.iterfind("clashresults/*"):
            if entry.tag == "clashresult":
                clashes.append(self._parse_clash(entry, test, None))
            elif entry.tag == "clashgroup":
                title = entry.get("name", "")
                group = Group(
                    self._assign_id(entry.get("guid", ""), f"{name} group {title}"), title, self._read_comments(entry)
                )
                members = [self._parse_clash(child, test, group) for child in entry.iter("clashresult")]
                members = members or [self._parse_clash(entry, test, group)._replace(comments=())]
                group_assignee = _get_text(entry.find("assignedto"))
                clashes += [member._replace(assignee=member.assignee or group_assignee) for member in members]
        return ResultSet(test, clashes)

    def _assign_id(self, stated: str, description: str) -> str:
        """Return the GUID that the report states, or a deterministic one that is unique in the report."""
        guid = stated.lower() if _GUID.fullmatch(stated) else str(uuid.uuid5(_REPORTED_TESTS, description))
        self._id_counts[guid] += 1
        return (
            guid if self._id_counts[guid] == 1 else str(uuid.uuid5(_REPORTED_TESTS, f"{guid} {self._id_counts[guid]}"))
        )

    def _parse_clash(self, node: Node, test: ClashTest, group: Group | None) -> Clash:
        raise_if_cancelled()
        parts = {child.tag: child for child in node}
        stated = (node.get("status") or _get_text(parts.get("resultstatus")) or "new").lower()
        if (status := next((value for value in STATUSES if value == stated), None)) is None:
            raise self._xml.build_error(node, f"the unknown status {stated[:40]!r}")
        grid, _, level = f" {_get_text(parts.get('gridlocation'))}".partition(" : ")
        a, b, *_ = [*map(_parse_element, parts.get("clashobjects", ())), Element(), Element()]
        position = next(iter(parts.get("clashpoint", ())), None)
        name = node.get("name", "")
        note = self._read_note(node) if "comments" in parts else _NO_NOTE
        return Clash(
            id=self._assign_id(node.get("guid", ""), f"{test.name} result {name}"),
            test=test.id,
            name=name,
            status=status,
            distance=self._xml.read_number(node, "distance") * self._meters_per_unit
            if node.get("distance", "").strip()
            else None,
            point=NO_POINT if position is None else self._xml.read_point(position, self._meters_per_unit),
            a=a,
            b=b,
            level=level or dict(a.properties).get("Layer", ""),
            grid=grid.strip(),
            group=group,
            created=self._xml.read_date(next(iter(parts.get("createddate", ())), None)),
            assignee=_get_text(parts.get("assignedto")),
            priority=note.priority,
            due=note.due,
            comments=self._read_comments(node) if "comments" in parts else (),
            origin=note.origin,
        )

    def _read_comments(self, node: Node) -> tuple[Comment, ...]:
        return tuple(c for c in self._xml.read_comments(node) if c.text.strip() and not c.text.startswith(NOTE_PREFIX))

    def _read_note(self, node: Node) -> ResultNote:
        texts = [comment.text for comment in self._xml.read_comments(node) if comment.text.startswith(NOTE_PREFIX)]
        return parse_note(ResultNote, texts[-1].removeprefix(NOTE_PREFIX)) if texts else _NO_NOTE


def _get_text(node: Node | None) -> str:
    return "" if node is None else (node.text or "").strip()


def _read_pairs(node: Node, tag: str) -> list[tuple[str, str]]:
    return [
        (_get_text(pair[0]), _get_text(pair[1])) for pair in node.iter(tag) if len(pair) == 2 and _get_text(pair[1])
    ]


@lru_cache(maxsize=256)
def _find_field(label: str) -> str | None:
    words = " ".join(label.casefold().split())
    return next((field for field, suffixes in _LABEL_SUFFIXES.items() if words.endswith(suffixes)), None)


def _parse_element(node: Node) -> Element:
    identities, tags = _read_pairs(node, "objectattribute"), _read_pairs(node, "smarttag")
    layer = _get_text(next(node.iterchildren("layer"), None))
    fields: dict[str, str] = {}
    for _, value in identities:
        fields.setdefault("guid" if _GUID.fullmatch(value) or _GLOBAL_ID.fullmatch(value) else "source_id", value)
    path = [_get_text(child) for child in node.iter("node")]
    if files := [index for index, name in enumerate(path) if _MODEL_FILE.fullmatch(name)]:
        fields["model"], *descendants = path[files[-1] :]
        # The quick properties are the geometry's, which Revit names after its material.
        if len(descendants) >= _REVIT_LEVELS and descendants[0] == layer and fields.get("source_id", "").isdigit():
            fields |= {"type": descendants[1], "name": descendants[_REVIT_LEVELS - 1]}
    for label, value in tags:
        if field := "model" if _MODEL_FILE.fullmatch(value) else _find_field(label):
            fields.setdefault(field, value)
    return Element(
        name=fields.get("name", path[-1] if path else ""),
        type=fields.get("type", ""),
        guid=fields.get("guid", ""),
        source_id=fields.get("source_id", ""),
        model=fields.get("model", ""),
        properties=(*identities, *([("Layer", layer)] if layer else []), *tags),
    )
