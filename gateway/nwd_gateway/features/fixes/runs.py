"""The straight connected run that an element belongs to."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.features.fixes.federation import Federation
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.runs import JOINT_GAP_M, Component, are_joined_at_end, are_joined_by_contact

_RUN_PARTS = ("segment", "fitting")
_MAX_INSULATION_M = 0.25
_MAX_FITTING_CHAIN = 3
"""How many fittings in a row are followed in search of the segments that one of them belongs to."""


class Run(NamedTuple):
    """Elements that move as one."""

    members: list[int]
    connections: set[int]
    """The elements that are joined to a member, and stay where they are."""
    axes: Floats
    """Orthonormal rows. If `is_linear`, the first is the direction of the run."""
    is_linear: bool


def find_runs(federation: Federation, element: int, excluded: Collection[int]) -> list[Run]:
    """Return the runs that contain `element` and none of `excluded`.

    A bend or a tee is in two runs. An element that is in none, such as equipment, is returned as a run of its own.
    """
    component = federation.read_components([element])[element]
    if component.is_segment:
        return [_grow_run(federation, element, excluded)]
    runs: list[Run] = []
    if federation.read_roles([element])[element].part in _RUN_PARTS:
        for segment in find_nearest_segments(federation, element, excluded):
            if not any(segment in run.members for run in runs):
                run = _grow_run(federation, segment, excluded)
                runs += [run] if element in run.members else []
    if runs:
        return runs
    return [Run([element], set(_find_joined(federation, [element], excluded)), component.axes, is_linear=False)]


def find_nearest_segments(federation: Federation, fitting: int, excluded: Collection[int]) -> list[int]:
    """Return the segments that `fitting` joins, directly or through other fittings, but not through `excluded`."""
    segments: list[int] = []
    fittings, visited = [fitting], {fitting, *excluded}
    for _ in range(_MAX_FITTING_CHAIN):
        joined = federation.read_components(_find_joined(federation, fittings, visited))
        roles = federation.read_roles(joined)
        visited |= joined.keys()
        segments += [element for element, component in joined.items() if component.is_segment]
        fittings = [
            element for element in joined if not joined[element].is_segment and roles[element].part in _RUN_PARTS
        ]
        if segments:
            break
    return segments


def _grow_run(federation: Federation, segment: int, excluded: Collection[int]) -> Run:
    first = federation.read_components([segment])[segment]
    # Each member is mapped to the nearest segment, whose center line the run continues.
    references: dict[int, Component] = {segment: first}
    connections: set[int] = set()
    frontier = [segment]
    while frontier:
        raise_if_cancelled()
        joined = _find_joined(federation, frontier, {*references, *excluded})
        roles, frontier = federation.read_roles(joined), []
        for element, component in federation.read_components(joined).items():
            reference = references[joined[element]]
            if roles[element].part in _RUN_PARTS and component.is_in_line_with(reference):
                references[element] = component if component.is_segment else reference
                frontier.append(element)
            else:
                connections.add(element)
    members = [*references, *_find_insulation(federation, references, excluded)]
    return Run(members, connections.difference(members), first.axes, is_linear=True)


def _find_insulation(federation: Federation, members: Collection[int], excluded: Collection[int]) -> list[int]:
    """Return the coverings that closely enclose one of `members`. Revit exports insulation to IFC as a covering."""
    enclosing = set()
    for box in federation.get_boxes(members):
        near = federation.get_items(federation.find_near(box, 0.0)).positions
        margins = (federation.get_boxes(near) - box) * (-1, -1, -1, 1, 1, 1)
        enclosing.update(near[((margins > -JOINT_GAP_M) & (margins < _MAX_INSULATION_M)).all(axis=1)].tolist())
    roles = federation.read_roles(sorted(enclosing.difference(members, excluded)))
    return list(federation.read_bodies(element for element, role in roles.items() if role.part == "covering"))


def _find_joined(federation: Federation, elements: Iterable[int], excluded: Collection[int]) -> dict[int, int]:
    """Return the services that are not `excluded` and are joined to one of `elements`, each mapped to that one."""
    components = federation.read_components(elements)
    pairs = [
        (element, other)
        for element, component in components.items()
        for other in federation.find_near(component.body.box, JOINT_GAP_M)
        if other not in excluded and other not in components
    ]
    roles = federation.read_roles(other for _, other in pairs)
    neighbors = federation.read_components(other for other, role in roles.items() if role.category == "service")
    joined: dict[int, int] = {}
    for element, other in pairs:
        if other in neighbors and other not in joined and _are_joined(federation, element, other):
            joined[other] = element
    return joined


def _are_joined(federation: Federation, first: int, second: int) -> bool:
    a, b = federation.read_components([first, second]).values()
    roles = federation.read_roles([first, second]).values()
    media = {role.trade.replace("drain", "pipe") for role in roles if role.trade and role.part in _RUN_PARTS}
    if len(media) > 1:
        return False
    if are_joined_at_end(a, b):
        return True
    # Across files, a contact is far more often a clash than a joint.
    first_model, second_model = federation.index.get_model_indexes(federation.get_items([first, second]).positions)
    return bool(first_model == second_model) and are_joined_by_contact(a, b)
