"""The constraints that the rest of the federation puts on a move."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, ManifoldError

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.fixes.criteria import ClashCriteria
from nwd_gateway.features.fixes.evaluator import MoveEvaluator, Pair
from nwd_gateway.features.fixes.federation import Federation
from nwd_host.geometry.arrays import CONTACT_M, Floats
from nwd_host.geometry.move_search import (
    Constraint,
    MovePlane,
    MovingBody,
    compute_depth,
    shorten_move,
    shrink_to_deeper,
)

_MIN_CROSSING_COSINE = 0.5
_MAX_EAGER_FACES = 500
_ZERO = np.zeros(3)


class MoveProblem(NamedTuple):
    """What is to move, and what it is to clear."""

    planes: Mapping[int, MovePlane]
    """By member. They all allow the same translations, and the normal of each is along its member's run."""
    connections: Collection[int]
    targets: Collection[int]
    is_across_run: bool


class ObstacleField:
    """The constraints of `problem` within `max_move` meters. Each is computed once, when a search comes near it."""

    def __init__(
        self,
        federation: Federation,
        criteria: ClashCriteria,
        evaluator: MoveEvaluator,
        problem: MoveProblem,
        max_move: float,
    ) -> None:
        self._federation, self._criteria, self._evaluator = federation, criteria, evaluator
        self._problem, self._max_move = problem, max_move
        self._components = federation.read_components(problem.planes)
        self._moving = {
            member: MovingBody(component.body, problem.planes[member], is_prismatic=component.is_segment)
            for member, component in self._components.items()
        }
        self._regions: dict[Pair, CrossSection] = {}
        self._visited: set[Pair] = set()
        self._allows_openings = False
        self.has_crossings = False
        """Whether a search has met a wall or slab across the run, in which a move may need a new opening."""

    def restart(self, *, allows_openings: bool) -> None:
        """Prepare for another search. With `allows_openings`, a wall or slab across the run is no obstacle."""
        self._visited, self._allows_openings = set(), allows_openings

    def is_crossing(self, pair: Pair) -> bool:
        """Return whether the second of `pair` is a wall, slab or ceiling that lies across the run of the first."""
        member, other = pair
        if not self._problem.is_across_run or self._federation.read_roles([other])[other].category != "fabric":
            return False
        normals = self._federation.read_bodies([other])[other].main_normals[:1]
        return bool((abs(normals @ self._problem.planes[member].axes[2]) > _MIN_CROSSING_COSINE).any())

    def find_constraints(self, translation: Floats) -> list[Constraint]:
        """Return the constraints, not returned since `restart`, that may rule out the move `translation`.

        Once one does, pairs with large meshes are deferred: the search may never come near them again.
        """
        pairs = [pair for pair in self._find_pairs(translation) if pair not in self._visited]
        bodies = self._federation.read_bodies(other for _, other in pairs)
        face_counts = {pair: self._count_faces(pair) for pair in pairs if pair[1] in bodies}
        constraints: list[Constraint] = []
        is_ruled_out = False
        for pair in sorted(face_counts, key=lambda pair: max(face_counts[pair], _MAX_EAGER_FACES)):
            if is_ruled_out and face_counts[pair] > _MAX_EAGER_FACES and pair[1] not in self._problem.targets:
                continue
            constraints += (added := self._build_constraints(pair, translation))
            end = self._problem.planes[pair[0]].axes[:2] @ translation
            is_ruled_out = is_ruled_out or any(constraint.rules_out(end) for constraint in added)
        return constraints

    def list_refinements(self, translation: Floats) -> list[Floats]:
        """Return `translation`, after a shorter move in its direction if the real shapes need less than the prisms."""
        pairs = [pair for pair in sorted(self._visited) if pair[1] in self._problem.targets]
        if all(self._components[member].is_segment for member, _ in pairs):
            return [translation]

        def clears_targets(candidate: Floats) -> bool:
            return not any(self._evaluator.is_too_close(pair, candidate) for pair in pairs)

        shorter = shorten_move(translation, clears_targets)
        return [translation] if shorter is None else [shorter, translation]

    def _count_faces(self, pair: Pair) -> int:
        return sum(len(body.faces) for body in self._federation.read_bodies(pair).values())

    def _find_pairs(self, translation: Floats) -> Iterator[Pair]:
        """Yield each member with the elements near where it ends, and with the walls and slabs near its way there."""
        problem, reach = self._problem, self._criteria.max_gap or -CONTACT_M
        sweep = np.concatenate([translation.clip(max=0), translation.clip(min=0)])
        candidates = {}
        for member, component in self._components.items():
            near = self._federation.find_near(component.body.box + sweep, reach)
            # The first candidate comes from the targets alone, which often rule out every move.
            near = [e for e in near if e in problem.targets or (self._visited and e not in problem.connections)]
            near = [other for other in near if other not in problem.planes]
            is_near = self._moving[member].select_boxes(self._federation.get_boxes(near), _ZERO, translation, reach)
            candidates[member] = list(compress(near, is_near.tolist()))
        roles = self._federation.read_roles(other for near in candidates.values() for other in near)
        for member, near in candidates.items():
            at_end = self._moving[member].select_boxes(
                self._federation.get_boxes(near), translation, translation, reach
            )
            for other, is_at_end in zip(near, at_end.tolist(), strict=True):
                if is_at_end or roles[other].category == "fabric":
                    yield member, other

    def _build_constraints(self, pair: Pair, translation: Floats) -> list[Constraint]:
        member, other = pair
        is_target, is_crossing = other in self._problem.targets, self.is_crossing(pair)
        is_strict = is_target or is_crossing
        if is_crossing and not is_target and (self._allows_openings or self._evaluator.is_clashing_now(pair)):
            self._visited.add(pair)
            return []
        is_enclosure = not is_crossing and self._federation.read_roles([other])[other].category == "fabric"
        is_fitting = self._problem.is_across_run and not self._components[member].is_segment
        if not is_target and not self._components[member].is_segment:
            # The prisms around a bend are larger than the bend, so they count only once the bend itself is too close.
            if (is_fitting or not is_enclosure) and not self._evaluator.is_too_close(pair, translation):
                return []
            is_strict |= not self._evaluator.is_too_close(pair, _ZERO)
        self._visited.add(pair)
        self.has_crossings |= is_crossing and not is_target
        if (region := self._get_region(pair)).is_empty():
            return []
        # An overlap that is not this may stay, but must not get deeper.
        deeper, blocker = shrink_to_deeper(region), None if is_target else other
        constraints = [Constraint(region if is_strict else deeper, blocker)]
        # The far side of a wall or slab is another room. From inside one, though, either side is a way out.
        if is_enclosure and not (is_target and compute_depth(region) > self._components[member].extents.min()):
            constraints.append(Constraint(deeper, blocker, is_barrier=True))
        return constraints

    def _get_region(self, pair: Pair) -> CrossSection:
        if pair not in self._regions:
            raise_if_cancelled()
            member, other = pair
            body, gap = self._federation.read_bodies([other])[other], self._criteria.get_gap(member, other)
            self._regions[pair] = CrossSection()
            # The evaluator reports a mesh that is no solid as undecided.
            with suppress(ManifoldError):
                self._regions[pair] = self._moving[member].compute_blocked_region(body, gap, self._max_move)
        return self._regions[pair]
