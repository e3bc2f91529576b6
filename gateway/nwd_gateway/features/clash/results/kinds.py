"""The kind of each clash, from the roles of its elements and their triangles."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.factorize import factorize_elements
from nwd_gateway.features.clash.results.records import CLASH_KINDS, Clash, ClashKind, Element
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.items.roles import Role, get_type_role, read_roles
from nwd_host.contract.clash import SideName

_DUPLICATE_TOLERANCE_M = 0.002


class Classification(NamedTuple):
    kind: ClashKind | None
    """None for a service in a wall, slab or roof that cannot be measured: it is resolved, or has no triangles."""
    a: Role
    b: Role

    @property
    def service_side(self) -> SideName | None:
        """Return the side that is a service if the other is fabric or structure, which makes that one the host."""
        sides: tuple[tuple[SideName, Role, Role], ...] = (("a", self.a, self.b), ("b", self.b, self.a))
        for side, own, other in sides:
            if own.category == "service" and other.category in ("fabric", "structure"):
                return side
        return None

    def get_service_and_host(self, clash: Clash) -> tuple[Element, Element]:
        """Return the elements of `clash` with the service first. Every penetration and embedded clash has one."""
        return (clash.b, clash.a) if self.service_side == "b" else (clash.a, clash.b)


def read_element_roles(model: Model, elements: Sequence[Element]) -> list[Role]:
    """Return the role of each of `elements`: from `model`, or from its type if it is in no open model."""
    roles = [get_type_role(element.type) for element in elements]
    if rows := [row for row, element in enumerate(elements) if element.key]:
        index, positions = model.get_items([elements[row].key for row in rows])
        for row, role in zip(rows, read_roles(index, positions), strict=True):
            roles[row] = role
    return roles


def classify_by_type(clash: Clash) -> Classification:
    """Return what the types of the elements of `clash` imply, without a model."""
    a, b = get_type_role(clash.a.type), get_type_role(clash.b.type)
    return Classification(None if {a.category, b.category} == {"service", "fabric"} else "collision", a, b)


def count_kinds(classifications: Iterable[Classification]) -> dict[str, int]:
    """Count `classifications` by kind, the most urgent first. Those without a kind count as `unknown`."""
    counts = Counter(classification.kind for classification in classifications)
    return {kind or "unknown": counts[kind] for kind in (*CLASH_KINDS, None) if counts[kind]}


def classify_clashes_by_id(model: Model, clashes: Sequence[Clash]) -> dict[str, Classification]:
    """Return the result of `classify_clashes` by clash id."""
    return dict(zip((clash.id for clash in clashes), classify_clashes(model, clashes), strict=True))


def classify_clashes(model: Model, clashes: Sequence[Clash]) -> list[Classification]:
    """Return the kind and the roles of each of `clashes`, which are results in `model`.

    A kind does not depend on which other clashes are passed. Measurements are cached until the geometry changes.
    """
    if not clashes:
        return []
    sides, elements = factorize_elements(clashes)
    roles = read_element_roles(model, elements)
    tests = {test.id: test for test in loader.read_tests(model)}
    shared: dict[tuple[ClashKind | None, Role, Role], Classification] = {}
    classifications, passage_rows, duplicate_rows = [], [], []
    for row, (clash, a, b) in enumerate(zip(clashes, *sides.T.tolist(), strict=True)):
        kind: ClashKind | None = "collision"
        test = tests.get(clash.test)
        is_open = bool(clash.a.key and clash.b.key) and clash.status != "resolved"
        if test and test.type == "duplicate":
            kind = "duplicate"
        elif clash.distance is not None and clash.distance > 0:
            pass
        elif {roles[a].category, roles[b].category} == {"service", "fabric"}:
            kind = None
            if is_open:
                passage_rows.append(row)
        elif is_open and roles[a].category == roles[b].category:
            duplicate_rows.append(row)
        fields = (kind, roles[a], roles[b])
        classifications.append(shared.get(fields) or shared.setdefault(fields, Classification(*fields)))

    if passage_rows or duplicate_rows:
        # The geometry package is not loaded at start-up.
        from nwd_gateway.features.clash.results import kind_geometry

        kinds = kind_geometry.measure_passage_kinds(model, [clashes[row] for row in passage_rows])
        for row, kind in zip(passage_rows, kinds, strict=True):
            classifications[row] = classifications[row]._replace(kind=kind)
        candidates = [clashes[row] for row in duplicate_rows]
        for index in kind_geometry.find_duplicates(model, candidates, _DUPLICATE_TOLERANCE_M):
            classifications[duplicate_rows[index]] = classifications[duplicate_rows[index]]._replace(kind="duplicate")
    return classifications
