"""Operations on single 3D vectors, without numpy, which does not load inside Navisworks."""

import math

type Vector = tuple[float, float, float]


def normalize_vector(vector: Vector) -> Vector:
    """Return `vector` at unit length. Raises ZeroDivisionError for the zero vector."""
    length = math.hypot(*vector)
    return vector[0] / length, vector[1] / length, vector[2] / length


def compute_cross_product(a: Vector, b: Vector) -> Vector:
    """Return the cross product of `a` and `b`."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
