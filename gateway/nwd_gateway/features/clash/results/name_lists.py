"""Lists of names in replies, which stay short however many tests a document has."""

from collections.abc import Sequence

from nwd_gateway.core.results import Result

_MAX_NAMES = 20


class OutdatedTests(Result):
    """The tests whose results need a new run."""

    outdated_tests: Sequence[str] = ()
    outdated_tests_total: int | None = None


def describe_outdated_tests(names: Sequence[str]) -> OutdatedTests:
    """Describe the outdated tests `names`."""
    return OutdatedTests(outdated_tests=limit_names(names), outdated_tests_total=count_if_limited(names))


def limit_names(names: Sequence[str]) -> Sequence[str]:
    """Return as many of `names` as a reply lists."""
    return names[:_MAX_NAMES]


def count_if_limited(names: Sequence[str]) -> int | None:
    """Return the number of `names` if `limit_names` omits some, else None."""
    return len(names) if len(names) > _MAX_NAMES else None
