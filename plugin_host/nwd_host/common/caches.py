"""Caches that belong to the object they describe, and are freed with it."""

from collections.abc import Callable
from typing import Any


class Caches:
    """One instance of each cache class. The classes may belong to a higher layer than the owner does.

    A cache must hold no reference to its owner: our processes seldom collect reference cycles.
    """

    def __init__(self) -> None:
        self._instances: dict[object, Any] = {}

    def get[T](self, cache_class: Callable[[], T]) -> T:
        """Return the instance of `cache_class`, which the first call creates."""
        if cache_class not in self._instances:
            self._instances.setdefault(cache_class, cache_class())  # the first of two racing threads wins
        instance: T = self._instances[cache_class]
        return instance
