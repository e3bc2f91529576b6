"""The test for two bodies that are the same solid in the same position."""

import math

from manifold3d import ManifoldError

from nwd_host.geometry.arrays import CONTACT_M
from nwd_host.geometry.body import Body
from nwd_host.geometry.overlap import BodyPair
from nwd_host.geometry.penetration import UndecidedError

_SAMPLE_COUNT = 32


def are_duplicates(a: Body, b: Body, tolerance: float) -> bool:
    """Return whether `a` and `b` coincide to within `tolerance` meters, however they are triangulated or layered.

    Raises `UndecidedError` if a mesh cannot be made a solid.
    """
    reach = tolerance + 2 * CONTACT_M
    try:
        manifold_a, manifold_b = BodyPair(a, b).manifold_a, b.solid.manifold
        for difference in (manifold_a - manifold_b, manifold_b - manifold_a):
            if any(2 * part.volume() > reach * part.surface_area() for part in difference.decompose()):
                return False
    except ManifoldError as error:
        raise UndecidedError(f"A mesh could not be made a solid: {error}") from error
    # The differences of two thin bodies are thin wherever the bodies lie, so their surfaces are compared too.
    for body, other in ((a, b), (b, a)):
        samples = body.corners[:: math.ceil(body.triangle_count / _SAMPLE_COUNT)].mean(axis=1) + body.origin
        if other.compute_distances(samples).max() > reach:
            return False
    return True
