"""Surface centroids of elements, as the landmarks of a model use them."""

from contextlib import closing, contextmanager

import numpy as np
import pytest

from nwd_gateway.features.model_diff.meshes import read_shapes
from nwd_gateway.features.model_diff.revision import get_model_elements
from nwd_gateway.features.model_positions.centroids import read_centroids
from nwd_gateway.server.app import create_session
from nwd_host.common.settings import Settings
from tests.support.audit_models import create_walls, write_model
from tests.support.harness import require_shared_file


@contextmanager
def open_model(path):
    with closing(create_session(Settings(target="ifc"))) as session:
        session.open_at_launch([path])
        yield session.read_model()


def test_centroids_follow_the_requested_order_at_map_coordinates(tmp_path):
    offset = np.array([500_000.0, 5_700_000.0, 80.0])
    with open_model(write_model(tmp_path / "a.ifc", create_walls(3), offset=offset.tolist())) as model:
        elements = get_model_elements(model, 0)
        # The second read combines cached and uncached nodes.
        for rows in ([1], [2, 0, 1], []):
            centroids = read_centroids(model, elements.with_positions(elements.positions[rows]))
            assert centroids == [pytest.approx(np.add(offset, (2, 5 * row, 1.5)), abs=1e-6) for row in rows]


def test_centroids_equal_the_shapes_centers_on_a_real_model():
    with open_model(require_shared_file("data/ifc/digitalhub/architecture-rev2.ifczip")) as model:
        elements = get_model_elements(model, 0)
        centroids, shapes = read_centroids(model, elements), read_shapes(model, elements)
    has_triangles = shapes["vertex_count"] > 0
    assert has_triangles.any() and not has_triangles.all()
    assert [centroid is not None for centroid in centroids] == has_triangles.tolist()
    np.testing.assert_allclose(list(filter(None, centroids)), shapes["centroid"][has_triangles], rtol=0, atol=1e-8)
