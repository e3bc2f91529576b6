"""Saving the clash tests that the matrix of a BIM execution plan defines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import field
from functools import cache
from pathlib import Path

from nwd_gateway.core.pagination import TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.definitions.definition import ClashTestDefinition, save_tests
from nwd_gateway.features.clash.definitions.matrix_arguments import MatrixFile
from nwd_gateway.features.clash.definitions.matrix_cells import Criteria
from nwd_gateway.features.clash.definitions.matrix_headings import HeadingResolver, Side
from nwd_gateway.features.clash.definitions.matrix_sheets import Heading, MatrixEntry, MatrixSheet
from nwd_gateway.features.clash.definitions.sides import SideResolver
from nwd_gateway.features.clash.results import loader
from nwd_gateway.formats.tables.reader import TableSource, read_grids, resolve_table_path
from nwd_gateway.formats.text_samples import truncate_names
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.clash import ClashType

TEST_LIMIT = 2000
_MAX_ROWS = 100
_COLUMNS = ("test", "type", "tolerance", "priority")


class ImportedMatrix(Result):
    """The tests that a spreadsheet defines, as they were saved."""

    created: int
    updated: int
    table: TablePage = field(metadata=INLINE)
    units: str
    sides: dict[str, Sequence[str]]
    """What each heading was taken for."""
    other_tests: Sequence[str] = ()
    """The tests of the document that the spreadsheet does not define. They are unchanged."""
    source: TableSource = field(metadata=INLINE)
    sheets_without_matrix: Sequence[str] = ()
    snapshot: str | None = None
    undo: UndoStep = field(metadata=INLINE)


def import_matrix(
    model: Model, file: MatrixFile, aliases: Sequence[str], template: ClashTestDefinition
) -> ImportedMatrix:
    """Save a copy of `template` in `model` for each test in `file`. `aliases` are of the form `heading=reference`."""
    if template.a or template.b:
        received = ", ".join([*template.a, *template.b])[:120]
        raise NwdError("INVALID_ARGUMENT", f"path is mutually exclusive with a and b. Received path and {received!r}.")
    path, headings = resolve_table_path(file.path or ""), HeadingResolver(SideResolver(model), aliases)
    find_side = cache(headings.find_side)
    grids, source = read_grids(path, file.encoding)
    sheets = list(map(MatrixSheet, grids))
    legend = {code: criteria for sheet in sheets for code, criteria in sheet.read_legend().items()}
    parts = [sheet.read_entries(lambda name: find_side(name) is not None, legend, file.numbers) for sheet in sheets]
    entries = [entry for part in parts for entry in part or ()]
    _check_found(path, entries, has_matrix=any(part is not None for part in parts), source=source)
    sides = _resolve_headings(path, headings, entries)
    labels = _choose_labels(sides)
    existing = set(loader.find_tests(model).values())
    definitions = []
    for entry in _merge_entries(entries, sides, template.type or "hard"):
        a, b, (test_type, tolerance, priority) = entry.a, entry.b, entry.criteria
        prefix, suffix = f"{template.name}: " * bool(template.name), f" ({test_type})" * (test_type != "hard")
        if f"{prefix}{labels[b]} vs {labels[a]}{suffix}" in existing:
            a, b = b, a
        name = f"{prefix}{entry.name or f'{labels[a]} vs {labels[b]}{suffix}'}"
        tolerance = template.tolerance if tolerance is None else tolerance
        fields = {"type": test_type, "tolerance": tolerance, "priority": priority}
        definitions.append(template._replace(name=name, a=sides[a], b=sides[b], **fields))  # type: ignore[arg-type]
    _check_definitions(path, definitions)
    saved = save_tests(model, definitions)
    rows = [(test.name, test.type, test.tolerance, test.priority) for test in definitions[:_MAX_ROWS]]
    more = "nwd_list_clash_tests lists every test." if len(definitions) > _MAX_ROWS else None
    return ImportedMatrix(
        created=len(saved.created),
        updated=len(saved.updated),
        table=TablePage(columns=_COLUMNS, rows=rows, total=len(definitions), more=more),
        units="m",
        sides={labels[heading]: side for heading, side in sides.items()},
        other_tests=truncate_names(sorted(existing - set(saved.updated))),
        source=source,
        sheets_without_matrix=truncate_names(
            [g.sheet_name for g, part in zip(grids, parts, strict=True) if part is None]
        ),
        snapshot=saved.snapshot,
        undo=saved.undo,
    )


def _check_found(path: Path, entries: Sequence[MatrixEntry], *, has_matrix: bool, source: TableSource) -> None:
    if not has_matrix:
        hidden = (
            f" Hidden sheets were skipped: {join_names(source.hidden_sheets_skipped, 5)}."
            if source.hidden_sheets_skipped
            else ""
        )
        decoded = f" It was decoded as {source.encoding}." if source.encoding else ""
        hint = (
            "Put sets or models along the top row and the left column, or use the columns Selection A and Selection B."
        )
        raise NwdError("INVALID_FILE", f"{path.name} has no clash matrix.{hidden}{decoded}", hint)
    if not entries:
        hint = "Write each cell as text, such as Hard 10 mm P1. Fill colors are not read."
        raise NwdError("INVALID_FILE", f"No cell of the matrix in {path.name} defines a test.", hint)


def _resolve_headings(path: Path, resolver: HeadingResolver, entries: Sequence[MatrixEntry]) -> dict[Heading, Side]:
    headings = dict.fromkeys(heading for entry in entries for heading in (entry.a, entry.b))
    sides = {heading: side for heading in headings if (side := resolver.find_side(heading)) is not None}
    if unknown := list(dict.fromkeys(heading[-1][:60] for heading in headings if heading not in sides)):
        names = join_names(map(repr, unknown), 30)
        message = f"Nothing was saved. These headings of {path.name} name no single set or model: {names}."
        hint = (
            f'Save such sets, or pass matrix=["{unknown[0]}=model:<file>"]; =set:<path> and =none work too.'
            f" Models: {join_names(resolver.model_names, 20)}."
        )
        raise NwdError("NOT_FOUND", message, hint)
    return sides


def _choose_labels(sides: dict[Heading, Side]) -> dict[Heading, str]:
    """Qualify a label that denotes several sides, such as Walls under both Architecture and Structure."""
    side_counts = Counter(label for label, _ in {(heading[-1], side) for heading, side in sides.items()})
    return {heading: heading[0 if side_counts[heading[-1]] > 1 else -1] for heading in sides}


def _merge_entries(
    entries: Sequence[MatrixEntry], sides: dict[Heading, Side], default_type: ClashType
) -> list[MatrixEntry]:
    """Return one entry per pair, type and name. Mirrored cells and separate sheets each add their fields."""
    by_pair: dict[object, list[MatrixEntry]] = {}
    for entry in entries:
        if sides[entry.a] and sides[entry.b]:
            by_pair.setdefault((frozenset((entry.a[0].casefold(), entry.b[0].casefold())), entry.name), []).append(
                entry
            )
    merged = []
    for group in by_pair.values():
        types = dict.fromkeys(entry.criteria.type for entry in group if entry.criteria.type) or [default_type]
        for test_type in types:
            members = [entry for entry in group if entry.criteria.type in (None, test_type)]
            tolerance, priority = (_get_agreed_value(members, name) for name in ("tolerance", "priority"))
            merged.append(
                group[0]._replace(criteria=Criteria(test_type, tolerance, None if priority is None else int(priority)))
            )
    return merged


def _get_agreed_value(entries: Sequence[MatrixEntry], name: str) -> float | None:
    locations = {value: entry.location for entry in entries if (value := getattr(entry.criteria, name)) is not None}
    if len(locations) > 1:
        stated = " ".join(f"{location} has {value:g}." for value, location in list(locations.items())[:2])
        message = f"Two cells disagree on the {name} of {entries[0].a[-1]} against {entries[0].b[-1]}. {stated}"
        raise NwdError("INVALID_FILE", message, "Correct or clear one of them.")
    return next(iter(locations), None)


def _check_definitions(path: Path, definitions: Sequence[ClashTestDefinition]) -> None:
    if not 1 <= len(definitions) <= TEST_LIMIT:
        message = f"{path.name} must define from 1 to {TEST_LIMIT:,} tests. It defines {len(definitions):,}."
        raise NwdError("INVALID_FILE", message, "Split the matrix, or skip fewer headings.")
    name, count = Counter(definition.name.casefold() for definition in definitions).most_common(1)[0]
    if count > 1:
        raise NwdError("INVALID_FILE", f"{path.name} has {count} tests named {name[:80]!r}.", "Give each its own name.")
