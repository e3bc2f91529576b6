"""The interface by which a feature adds a table to `nwd_query`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from nwd_gateway.model.index.model import Model


class SqlTable(NamedTuple):
    types: Mapping[str, type]
    """Each column's name and its type: str, int, float, bool or datetime."""
    rows: Sequence[Sequence[object]]


type SqlTableProviders = Mapping[str, Callable[[Model, str], SqlTable]]
"""By a regular expression for the lower-case table name: the function that builds that table of a model."""
