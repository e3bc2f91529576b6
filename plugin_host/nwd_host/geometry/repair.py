"""Repair of meshes that are unwelded, inconsistently oriented, inside out, double-sided or open."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nwd_host.geometry.arrays import (
    CONTACT_M,
    NOISE_M,
    Floats,
    Indices,
    Mask,
    compute_area_vectors,
    compute_lengths,
    dot,
    label_components,
    sum_by_label,
)
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.layers import compute_layer_signs
from nwd_host.geometry.triangles import compute_winding_numbers

_MAX_UNRELIABLE_CAP_SHARE = 0.5
"""A surface encloses nothing if its non-planar holes, or all holes if it faces inward, exceed this share of it."""
_PLANAR_SHARE = 0.98
_MIN_OPEN_SHARE = 1e-3
_CAVITY_SAMPLE_COUNT = 5
_FOLDED_COSINE = 1 - 1e-6


class RepairedMesh(NamedTuple):
    """`faces` and `caps` together are closed and face outward. All three index `vertices`."""

    vertices: Floats
    faces: Indices
    caps: Indices
    sheets: Indices
    """Triangles that enclose nothing."""
    is_closed: bool
    """The input bounded a volume, apart from cracks."""
    shell_count: int
    ambiguous_faces: Indices
    """As in `OrientedLayers`."""


class OrientedLayers(NamedTuple):
    faces: Indices
    is_retained: Mask
    """Which of the input faces are in `faces`."""
    ambiguous_faces: Indices
    """Faces of inside-out layers that cannot be reversed without opening their shell."""


def repair_mesh(vertices: Floats, faces: Indices) -> RepairedMesh:
    """Split the triangles `faces` into outward-facing solids, with their holes capped, and sheets."""
    faces = _drop_collapsed_faces(faces)
    is_intact = _find_intact_faces(vertices, faces)
    broken = _drop_repeated_faces(vertices, _weld_vertices(vertices, faces[~is_intact]))
    if len(boundary := find_boundary_edges(broken)):
        broken = _orient_consistently(vertices, _weld_cracks(vertices, broken, boundary))
        boundary = find_boundary_edges(broken)
    faces = np.concatenate([faces[is_intact], broken])
    vertices, caps, is_non_planar = _cap_holes(vertices, boundary)

    layers = orient_welded_layers(vertices, np.concatenate([faces, caps]))
    triangles, is_non_planar = layers.faces, is_non_planar[layers.is_retained[len(faces) :]]
    is_cap = np.flatnonzero(layers.is_retained) >= len(faces)
    labels = _label_shells(len(vertices), triangles)
    areas, volumes = _measure_triangles(vertices, triangles)
    source_area = np.bincount(labels, areas * ~is_cap)
    non_planar_area = np.bincount(labels[is_cap], areas[is_cap] * is_non_planar, len(source_area))
    volume = np.bincount(labels, volumes)
    # A wide-open surface that faces inward is a hollow, such as an excavation, and not a solid that lacks a face.
    unreliable_area = np.where(volume < 0, np.bincount(labels, areas * is_cap), non_planar_area)
    is_sheet = (abs(volume) <= CONTACT_M * source_area) | (unreliable_area > _MAX_UNRELIABLE_CAP_SHARE * source_area)

    in_sheet = is_sheet[labels]
    is_inverted = _find_inverted_shells(vertices, triangles, labels, np.where(is_sheet, 0, volume))[labels]
    triangles[is_inverted] = triangles[is_inverted, ::-1]
    is_closed = len(faces) > 0 and areas[is_cap | in_sheet].sum() <= _MIN_OPEN_SHARE * areas.sum()
    solid_faces, caps = triangles[~in_sheet & ~is_cap], triangles[~in_sheet & is_cap]
    sheets = triangles[in_sheet & ~is_cap]
    return RepairedMesh(vertices, solid_faces, caps, sheets, bool(is_closed), len(volume), layers.ambiguous_faces)


def is_watertight(faces: Indices) -> bool:
    """Return whether an opposite edge cancels each directed edge of `faces`."""
    starts, ends = faces.ravel(), faces.take([1, 2, 0], axis=1).ravel()
    return np.array_equal(np.sort(starts << 32 | ends), np.sort(ends << 32 | starts))


def orient_welded_layers(vertices: Floats, faces: Indices) -> OrientedLayers:
    """Reverse each inside-out layer of the watertight `faces` that shares edges with a layer that faces outward."""
    signs, is_ambiguous = np.ones(len(faces), np.intp), np.zeros(len(faces), np.bool_)
    directed_keys = np.sort(faces.ravel() << 32 | faces.take([1, 2, 0], axis=1).ravel())
    junction_keys = directed_keys[1:][directed_keys[1:] == directed_keys[:-1]]
    if not len(junction_keys):
        return OrientedLayers(faces, signs != 0, faces[:0])
    components = label_components(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())
    face_components = components[faces[:, 0]]
    for component in np.unique(components[junction_keys >> 32]).tolist():
        (rows,) = (face_components == component).nonzero()
        shell = faces[rows]
        first, second = _pair_half_edges(_encode_edges(shell)[0])
        shell_signs = compute_layer_signs(vertices, shell, label_components(len(shell), first // 3, second // 3))
        if shell_signs.min() > 0 or is_watertight(_apply_signs(shell, shell_signs)):
            signs[rows] = shell_signs
        else:
            is_ambiguous[rows] = shell_signs <= 0
    return OrientedLayers(_apply_signs(faces, signs), signs != 0, faces[is_ambiguous])


def _apply_signs(faces: Indices, signs: Indices) -> Indices:
    return np.where(signs[:, None] < 0, faces[:, ::-1], faces).compress(signs != 0, axis=0)


def find_boundary_edges(faces: Indices) -> Indices:
    """Return the directed edges (n, 2) of `faces` that no opposite edge cancels."""
    keys, is_ascending = _encode_edges(faces)
    flagged_keys = np.sort(keys << 1 | is_ascending)
    starts = np.flatnonzero(np.diff(flagged_keys >> 1, prepend=-1))
    surplus = np.add.reduceat(2 * (flagged_keys & 1) - 1, starts)
    keys, is_ascending = (flagged_keys[starts] >> 1).repeat(abs(surplus)), (surplus > 0).repeat(abs(surplus))
    edges = np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
    return np.where(is_ascending[:, None], edges, edges[:, ::-1])


def _encode_edges(faces: Indices) -> tuple[Indices, Mask]:
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    return np.minimum(starts, ends) << 32 | np.maximum(starts, ends), starts < ends


def _group_equal_rows(rows: Indices) -> tuple[Indices, Indices]:
    """Return the first row of each group of equal rows, and the group of each row."""
    order = np.lexsort(rows.T)
    starts_group = np.ones(len(rows), np.bool_)
    x, y, z = np.diff(rows[order], axis=0).T
    starts_group[1:] = x | y | z
    groups = np.empty_like(order)
    groups[order] = starts_group.cumsum() - 1
    return order[starts_group], groups


def _drop_collapsed_faces(faces: Indices) -> Indices:
    first, second, third = faces.T
    return faces.compress((first != second) & (second != third) & (third != first), axis=0)


def _find_intact_faces(vertices: Floats, faces: Indices) -> Mask:
    """Return which `faces` are in a shell that is closed and encloses a volume as it is."""
    labels = label_components(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())
    face_labels = labels[faces[:, 0]]
    areas, volumes = (np.bincount(face_labels, values, len(labels)) for values in _measure_triangles(vertices, faces))
    is_intact = abs(volumes) > CONTACT_M * areas
    is_intact[labels[find_boundary_edges(faces)[:, 0]]] = False
    return is_intact[face_labels]


def _weld_vertices(vertices: Floats, faces: Indices) -> Indices:
    used = np.flatnonzero(np.bincount(faces.ravel()))
    representatives, groups = _group_equal_rows(np.rint(vertices[used] / NOISE_M).astype(np.intp))
    replacements = np.arange(len(vertices))
    replacements[used] = used[representatives][groups]
    return _drop_collapsed_faces(replacements[faces])


def _weld_cracks(vertices: Floats, faces: Indices, boundary: Indices) -> Indices:
    """Merge boundary vertices that rounding has left a little apart."""
    candidates = np.unique(boundary)
    boxes = np.tile(vertices[candidates], 2)
    first, second = find_box_pairs(boxes, boxes, CONTACT_M / 2)
    return _drop_collapsed_faces(label_components(len(vertices), candidates[first], candidates[second])[faces])


def _label_connected_faces(vertex_count: int, faces: Indices) -> Indices:
    """Return for each face the lowest vertex that shared vertices connect it to."""
    return label_components(vertex_count, faces[:, :2].ravel(), faces[:, 1:].ravel())[faces[:, 0]]


def _pair_half_edges(keys: Indices) -> tuple[Indices, Indices]:
    """Return the two indices of each edge that occurs exactly twice in `keys`."""
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    starts = starts[np.diff(starts, append=len(keys)) == 2]
    return order[starts], order[starts + 1]


def _label_shells(vertex_count: int, faces: Indices) -> Indices:
    """Number the closed shells of the watertight `faces`. Solids that meet only at edges or corners stay apart."""
    keys, is_ascending = _encode_edges(faces)
    first, second = _pair_half_edges(keys)
    labels = label_components(len(faces), first // 3, second // 3)
    junctions = np.delete(np.arange(len(keys)), np.concatenate([first, second]))
    patches = labels[junctions // 3]
    representatives, groups = _group_equal_rows(np.column_stack([patches, *np.divmod(keys[junctions], 1 << 32)]))
    is_unbalanced = np.bincount(groups, 2 * is_ascending[junctions] - 1) != 0
    is_open = np.isin(labels, patches[representatives[is_unbalanced]])
    labels[is_open] = len(faces) + _label_connected_faces(vertex_count, faces[is_open])
    return np.unique(labels, return_inverse=True)[1]


def _measure_triangles(vertices: Floats, faces: Indices) -> tuple[Floats, Floats]:
    """Return each triangle's area and its share of the signed volume."""
    corners = (vertices - vertices[:1])[faces]
    area_vectors = compute_area_vectors(corners)
    return compute_lengths(area_vectors) / 2, dot(area_vectors, corners[:, 0]) / 6


def _drop_repeated_faces(vertices: Floats, faces: Indices) -> Indices:
    """Keep one copy of each triangle in a shell that is written twice, as a double-sided surface is."""
    representatives, groups = _group_equal_rows(np.sort(faces, axis=1))
    if len(representatives) == len(faces):
        return faces
    # Touching layers share triangles too, but never all of theirs.
    labels = _label_connected_faces(len(vertices), faces)
    is_retained = (np.bincount(labels, np.bincount(groups)[groups] == 1) > 0)[labels]
    is_retained[representatives] = True
    # A face that is repeated on its own shows as a surplus of edges.
    return min(faces[is_retained], faces[representatives], key=lambda option: len(find_boundary_edges(option)))


def _orient_consistently(vertices: Floats, faces: Indices) -> Indices:
    """Make neighbors agree across edges that exactly two faces share. The larger area keeps its orientation."""
    keys, is_ascending = _encode_edges(faces)
    first, second = _pair_half_edges(keys)
    disagrees = is_ascending[first] == is_ascending[second]
    if not disagrees.any():
        return faces
    # Coincident faces with equal normals are the interface of two layers, one of them reversed, and not neighbors.
    normals = compute_area_vectors(vertices[faces])
    normals /= compute_lengths(normals)[:, None] + 1e-300
    are_neighbors = ~disagrees | (dot(normals[first // 3], normals[second // 3]) < _FOLDED_COSINE)
    first, second, disagrees = first[are_neighbors], second[are_neighbors], disagrees[are_neighbors]
    # Node 2f is face f as given, and node 2f + 1 is its reverse.
    first, second = first // 3 * 2, second // 3 * 2 + disagrees
    labels = label_components(2 * len(faces), np.concatenate([first, first ^ 1]), np.concatenate([second, second ^ 1]))
    support = np.bincount(labels[::2], _measure_triangles(vertices, faces)[0], len(labels))
    original_support, reversed_support = support[labels[::2]], support[labels[1::2]]
    should_flip = (original_support < reversed_support) | (
        (original_support == reversed_support) & (labels[::2] > labels[1::2])
    )
    return np.where(should_flip[:, None], faces[:, ::-1], faces)


def _trace_loops(vertices: Floats, boundary: Indices) -> Indices:
    """Return the index of the simple loop that each edge of `boundary` belongs to."""
    directions = vertices[boundary[:, 1]] - vertices[boundary[:, 0]]
    directions /= compute_lengths(directions)[:, None]
    starts, ends = boundary.T.tolist()
    outgoing: defaultdict[int, list[int]] = defaultdict(list)
    for edge, start in enumerate(starts):
        outgoing[start].append(edge)
    loops = np.empty(len(boundary), np.intp)
    loop_count = 0
    for vertex in starts:
        path: list[int] = []
        path_offsets: dict[int, int] = {}
        while choices := outgoing[vertex]:
            # The sharpest turn follows a crack back along its other side, which gives a cap without area.
            choice = int((directions[choices] @ directions[path[-1]]).argmin()) if path and len(choices) > 1 else 0
            path_offsets[vertex] = len(path)
            path.append(choices.pop(choice))
            vertex = ends[path[-1]]
            if vertex in path_offsets:
                offset = path_offsets[vertex]
                loops[path[offset:]] = loop_count
                loop_count += 1
                while len(path) > offset:
                    del path_offsets[starts[path.pop()]]
    return loops


def _cap_holes(vertices: Floats, boundary: Indices) -> tuple[Floats, Indices, Mask]:
    """Close each loop with a fan. Return all vertices, the fans' triangles, and which are in a non-planar fan."""
    if not len(boundary):
        return vertices, np.empty((0, 3), np.intp), np.empty(0, np.bool_)
    loops = _trace_loops(vertices, boundary)
    loop_count = int(loops.max()) + 1
    starts, ends = vertices[boundary.T]
    lengths = compute_lengths(ends - starts)[:, None]
    centers = sum_by_label(loops, (starts + ends) / 2 * lengths, loop_count) / sum_by_label(loops, lengths, loop_count)
    caps = np.column_stack([boundary[:, ::-1], len(vertices) + loops])
    vertices = np.concatenate([vertices, centers])
    area_vectors = compute_area_vectors(vertices[caps])
    normals = sum_by_label(loops, area_vectors, loop_count)
    in_plane = np.bincount(loops, abs(dot(area_vectors, normals[loops])))
    is_planar = in_plane > _PLANAR_SHARE * np.bincount(loops, compute_lengths(area_vectors)) * compute_lengths(normals)
    return vertices, caps, ~is_planar[loops]


def _find_inverted_shells(vertices: Floats, triangles: Indices, labels: Indices, volumes: Floats) -> Mask:
    """Return which shells to reverse. One that lies inside a larger shell of the opposite sign is its cavity."""
    is_inverted = volumes < 0
    if not (is_inverted.any() and (volumes > 0).any()):
        return is_inverted
    shells = np.split(vertices[triangles[np.argsort(labels)]], np.bincount(labels).cumsum()[:-1])
    boxes = np.array([[*shell.min(axis=(0, 1)), *shell.max(axis=(0, 1))] for shell in shells])
    for inner in np.argsort(-abs(volumes))[: np.count_nonzero(volumes)].tolist():
        can_enclose = ((boxes[inner] - boxes) * (1, 1, 1, -1, -1, -1) > -CONTACT_M).all(axis=1)
        can_enclose &= (volumes * volumes[inner] < 0) & (abs(volumes) > abs(volumes[inner]))
        if not can_enclose.any():
            continue
        samples = shells[inner][:: len(shells[inner]) // _CAVITY_SAMPLE_COUNT + 1].mean(axis=1)
        samples += 1e-3 * (samples.mean(axis=0) - samples)
        for outer in np.flatnonzero(can_enclose).tolist():
            if (abs(compute_winding_numbers(shells[outer], samples)) > 0.25).all():
                is_inverted[inner] = is_inverted[outer]
    return is_inverted
