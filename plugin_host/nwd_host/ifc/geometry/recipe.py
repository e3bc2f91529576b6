"""An element's body as a tree of solids, transforms and boolean operations. All lengths are in meters.

The host plans recipes from its parsed file and the worker evaluates them. Nodes compare by identity, which pickling
preserves, so a node that many elements share is evaluated once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_host.geometry.arrays import Floats

IDENTITY = np.eye(4)
CHORD_TOLERANCE_M = 0.001
"""The largest distance between a curve and its chords."""

type Color = tuple[int, int, int, int]
type SolidKind = Literal["faceted", "curved", "other"]
"""ifclite tessellates the first two, and the chords of `curved` are checked. OpenCASCADE tessellates `other`."""
type Outline = NDArray[np.complex128]
"""A closed polygon in the XY plane, without a repeated end point."""


class UnsupportedGeometryError(Exception):
    """The entity needs a more general kernel than the one that raised this."""


@dataclass(eq=False, slots=True)
class Prism:
    """The extrusion of a polygon from z = 0 to z = 1."""

    outer: Outline
    holes: list[Outline]


class StepSolid(NamedTuple):
    """A representation item that a kernel tessellates from the STEP text. Unlike other nodes, it compares by value."""

    entity_id: int
    kind: SolidKind
    scale: float
    """The factor by which enclosing transforms enlarge its chord error."""
    is_profile: bool = False
    """Whether the entity is a profile, to be extruded from z = 0 to z = 1."""


@dataclass(eq=False, slots=True)
class HalfSpace:
    """The points with z > 0 in the frame `plane`, limited to the infinite extension of `boundary` if there is one."""

    plane: Floats
    boundary: Part | None


class Operation(NamedTuple):
    operator: str
    """DIFFERENCE, INTERSECTION or UNION."""
    operand: Parts | HalfSpace


@dataclass(eq=False, slots=True)
class Boolean:
    base: Parts
    operations: list[Operation]


class Part(NamedTuple):
    source: Prism | StepSolid | Boolean
    matrix: Floats
    color: Color | None = None
    """None inherits the color of the enclosing part or element."""


type Parts = tuple[Part, ...]


class Recipe(NamedTuple):
    parts: Parts
    matrix: Floats
    """From the coordinates of `parts` to the file's."""
    color: Color


def find_step_solids(recipes: Iterable[Recipe]) -> list[StepSolid]:
    """Return the distinct solids of `recipes` that a kernel has to tessellate."""
    solids: dict[StepSolid, None] = {}
    pending = list({id(recipe.parts): recipe.parts for recipe in recipes}.values())
    visited: set[Boolean] = set()
    while pending:
        for source, _, _ in pending.pop():
            if isinstance(source, StepSolid):
                solids[source] = None
            elif isinstance(source, Boolean) and source not in visited:
                visited.add(source)
                pending += [source.base, *(operand for _, operand in source.operations if isinstance(operand, tuple))]
    return list(solids)
