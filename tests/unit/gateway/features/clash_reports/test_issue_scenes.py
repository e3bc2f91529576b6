"""Simplifying and cropping the meshes of a 3D view."""

import gzip
import json

import numpy as np
import pytest
import trimesh

from nwd_gateway.features.clash_reports import issue_scenes
from nwd_gateway.model.index.triangles import Mesh

FAR = np.array([500_000, 5_400_000, 0])


def make_levels(shape):
    return issue_scenes._MeshLevels(Mesh(shape.triangles + FAR, np.full((len(shape.faces), 4), 255, np.uint8)))


def test_a_dense_sphere_keeps_its_radius_and_a_thin_pipe_its_surface():
    sphere = make_levels(trimesh.creation.icosphere(5, 0.3)).get_level(3)
    assert len(sphere.faces) < 20_480 / 10
    assert np.linalg.norm(sphere.vertices - FAR, axis=1) == pytest.approx(0.3, abs=0.005)
    pipe = make_levels(trimesh.creation.cylinder(0.008, 3, sections=64)).get_level(3)
    assert issue_scenes._compute_area(pipe) > 0.5 * 2 * np.pi * 0.008 * 3


def test_a_face_that_spans_the_box_is_kept_without_a_vertex_in_it():
    slab = make_levels(trimesh.creation.box((40, 40, 1))).get_level(0)
    cropped = issue_scenes._crop_mesh(slab, np.add(np.tile(FAR, 2), (-1, -1, 0, 1, 1, 1)))
    assert issue_scenes._compute_area(cropped) == pytest.approx(40 * 40)


@pytest.mark.parametrize("max_bytes", [10_000, 60_000])
def test_a_scene_meets_its_byte_limit_and_keeps_both_sides(max_bytes):
    count, random = 40, np.random.default_rng(1)
    meshes = {node: make_levels(trimesh.creation.icosphere(3, random.uniform(0.5, 1))) for node in range(count)}
    box, sides = np.concatenate([FAR - 2, FAR + 2]), np.array([0, 1, *[2] * (count - 2)])
    region = issue_scenes._Region(box, [], [], np.arange(count), sides, np.zeros(count, np.bool_), count)
    labels = {node: (f"Sphere {node}", "", "") for node in range(count)}
    scene = issue_scenes._build_scene(region, meshes, list(range(count)), labels, max_bytes)
    description = json.loads(gzip.decompress(scene).partition(b"\n")[0])
    assert max_bytes / 3 < len(scene) <= max_bytes
    assert sorted(side for side, *_ in description["elements"])[:2] == [0, 1]
    assert description["omittedCount"] == count - len(description["elements"]) > 0
