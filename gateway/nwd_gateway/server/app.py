"""The wiring of the gateway: every toolset, item reference, SQL table and observer."""

from nwd_gateway.core.registry import collect_tools
from nwd_gateway.features.check_failures import resolve_failure_reference, resolve_failure_sides
from nwd_gateway.features.clash.history.sql_table import build_history_table
from nwd_gateway.features.clash.results.references import resolve_clash_reference, resolve_clash_sides
from nwd_gateway.features.clash.tables import build_clashes_sql_table
from nwd_gateway.features.query.sql.quantification import build_quantification_sql_table
from nwd_gateway.features.schedule.outline import resolve_task_reference
from nwd_gateway.features.scripting.baking import recurrence
from nwd_gateway.features.selection import resolve_selection_reference
from nwd_gateway.features.sets.evaluator import resolve_set_reference
from nwd_gateway.hosts.ifc_process import IfcProcess
from nwd_gateway.model.filters.spatial import resolve_zone_reference
from nwd_gateway.model.index.resolvers import ReferenceResolver
from nwd_gateway.model.items.references import resolve_model_reference
from nwd_gateway.server.activity.call_record import record_call
from nwd_gateway.server.activity.notices import notify_host
from nwd_gateway.session.application import Application
from nwd_gateway.session.session import Session
from nwd_gateway.tools import (
    audit,
    clash,
    code,
    commands,
    data,
    exchange,
    files,
    ifc,
    jobs,
    query,
    schedule,
    selection,
    sets,
    targets,
    toolbaker,
    views,
    visibility,
)
from nwd_host.common.settings import Settings
from nwd_host.contract.primitive import Access

TOOLS = collect_tools(
    [
        audit,
        clash,
        code,
        commands,
        data,
        exchange,
        files,
        ifc,
        jobs,
        query,
        schedule,
        selection,
        sets,
        targets,
        toolbaker,
        views,
        visibility,
    ]
)

APPLICATION = Application(
    tools=TOOLS,
    resolvers={
        "clash": ReferenceResolver(resolve_clash_reference, resolve_clash_sides),
        "failure": ReferenceResolver(resolve_failure_reference, resolve_failure_sides),
        "model": ReferenceResolver(resolve_model_reference),
        "selection": ReferenceResolver(resolve_selection_reference),
        "set": ReferenceResolver(resolve_set_reference),
        "task": ReferenceResolver(resolve_task_reference),
        "zone": ReferenceResolver(resolve_zone_reference),
    },
    sql_tables={
        "clashes": build_clashes_sql_table,
        "clash_history": build_history_table,
        r"quantification\w*": build_quantification_sql_table,
    },
    call_observers=[notify_host, record_call],
    close_observers=[recurrence.flush_runs],
)


def create_session(settings: Settings, access: Access = Access.WRITE, spare_host: IfcProcess | None = None) -> Session:
    """Return a session with the tools that `settings` and `access` allow. `spare_host` is a started IFC host."""
    return Session(APPLICATION, settings, access, spare_host)
