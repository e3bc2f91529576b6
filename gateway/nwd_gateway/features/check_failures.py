"""The failures of the latest geometric and IDS checks, and the item reference `failure:<key>`."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Literal, NamedTuple

from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.resolvers import ClashSides
from nwd_host.common.errors import NwdError
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Point

type CheckKind = Literal["Geometry", "IDS"]

FAILURE_PREFIX = "failure:"
RERUN_HINT = "Run nwd_check_geometry or nwd_check_ids first, and again after the model has changed."


class Failure(NamedTuple):
    """One element that fails one rule or IDS specification."""

    key: str
    """From `hash_identities`."""
    check: CheckKind
    rule: str
    element: Key
    """Empty for an entity outside the tree, such as a type or a material."""
    label: str
    description: str
    """What was measured and what is required."""
    obstacles: Sequence[Key] = ()
    """The elements in the way, the nearest first."""
    points: Sequence[Point] = ()
    """The ends of the measured line, in world meters."""

    @property
    def title(self) -> str:
        return f"{self.rule}: {self.label}"

    def get_sides(self) -> ClashSides:
        """Return the element and its obstacles as the two sides of a view."""
        return ClashSides([self.element] if self.element else [], self.obstacles, self.points)


class _LatestChecks(dict[CheckKind, Callable[[], Sequence[Failure]]]):
    """A cache of the index, so that a change to the model discards the failures."""


def derive_failure_keys(rule: str, elements: Items) -> list[str]:
    """Return the key of the failure of `rule` by each of `elements`, from its GUID or else its id in its model."""
    columns = (elements.read_column(name).to_list() for name in ("guid", "model", "source_id"))
    identities = zip(elements.get_keys(), *columns, strict=True)
    return hash_identities(rule, (str(guid or (model, source_id or key)) for key, guid, model, source_id in identities))


def hash_identities(rule: str, identities: Iterable[str]) -> list[str]:
    """Return a distinct key for the failure of `rule` by each of `identities`. It is the same in every session."""
    keys, occurrences = [], Counter[str]()
    for identity in identities:
        text = f"{' '.join(rule.split()).casefold()}\0{identity}\0{occurrences[identity]}"
        occurrences[identity] += 1
        keys.append(hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()[:12])
    return keys


def store_failures(model: Model, check: CheckKind, build_failures: Callable[[], Sequence[Failure]]) -> None:
    """Replace the failures of `check` in `model`. `build_failures` runs on first use, and must not hold the index."""
    model.get_index().caches.get(_LatestChecks)[check] = cache(build_failures)


def list_failures(model: Model, *, must_exist: bool = True) -> list[Failure]:
    """Return the failures of the latest check of each kind. With `must_exist`, raise NOT_FOUND if none was run."""
    checks = model.get_index().caches.get(_LatestChecks) if model.has_whole_tree else _LatestChecks()
    if must_exist and not checks:
        raise NwdError("NOT_FOUND", "The model has not been checked in its current state.", RERUN_HINT)
    return [failure for _, build_failures in sorted(checks.items()) for failure in build_failures()]


def resolve_failure_sides(model: Model, key: str) -> ClashSides:
    """Return the element and the obstacles of the failure `key`."""
    failure = next((failure for failure in list_failures(model) if failure.key == key.strip().lower()), None)
    if failure is None or not failure.element:
        raise NwdError("NOT_FOUND", f"No item of the latest checks has the failure key {key[:40]!r}.", RERUN_HINT)
    return failure.get_sides()


def resolve_failure_reference(model: Model, key: str) -> list[Key]:
    """Return the keys of the element and the obstacles of the failure `key`."""
    sides = resolve_failure_sides(model, key)
    return [*sides.a, *sides.b]
