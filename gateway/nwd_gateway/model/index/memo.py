"""The cache of one lazily computed value."""

from collections.abc import Callable

from nwd_gateway.core.jobs import FairLock


class Memo[T]:
    """A value computed on first use. Concurrent jobs wait for one computation, and can be cancelled meanwhile."""

    def __init__(self) -> None:
        self._lock = FairLock()
        self._results: list[T] = []

    @property
    def cached_value(self) -> T | None:
        """The value, or None if it has not been computed."""
        return self._results[0] if self._results else None

    def get(self, compute: Callable[[], T]) -> T:
        """Return the result of the first `compute` that completed, which may be None."""
        if not self._results:
            with self._lock.hold():
                if not self._results:
                    self._results.append(compute())
        return self._results[0]
