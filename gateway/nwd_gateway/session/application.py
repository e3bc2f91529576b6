"""The parts that higher layers give a session. `nwd_gateway.server.app` lists them."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from nwd_gateway.core.jobs import Job
from nwd_gateway.core.registry import Tool
from nwd_gateway.core.replies import Outcome
from nwd_gateway.model.index.resolvers import ReferenceResolver
from nwd_gateway.model.sql_table import SqlTableProviders

if TYPE_CHECKING:
    from nwd_gateway.session.session import Session


class FinishedCall(NamedTuple):
    """What call observers receive."""

    session: Session
    job: Job
    arguments: dict[str, Any]
    outcome: Outcome
    seconds: float


class Application(NamedTuple):
    """The tools, resolvers, SQL tables and observers that all sessions share."""

    tools: Mapping[str, Tool]
    """Every tool by name, including those that a session's settings exclude."""
    resolvers: Mapping[str, ReferenceResolver]
    """By the prefix of an item reference."""
    sql_tables: SqlTableProviders
    call_observers: Sequence[Callable[[FinishedCall], None]]
    """Called on the thread of each finished call, just before its reply is sent. They must not block."""
    close_observers: Sequence[Callable[[], None]]
    """Called when a session ends, which may be just before the process exits."""
