"""The `schedule` toolset."""

import datetime
from typing import Annotated

from nwd_gateway.core.pagination import Page
from nwd_gateway.core.registry import tool
from nwd_gateway.core.replies import Reply
from nwd_gateway.core.results import build_reply
from nwd_gateway.features.schedule import importer, simulation, task_table
from nwd_gateway.features.schedule.columns import ProgressScale
from nwd_gateway.features.schedule.outline import DateKind
from nwd_gateway.features.schedule.task_reader import SCHEDULE_EXTENSIONS, read_schedule
from nwd_gateway.formats.tables.dates import DateOrder
from nwd_gateway.formats.tables.encoding import Encoding
from nwd_gateway.formats.tables.limits import TABLE_SIZE_LIMIT
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import resolve_input_file
from nwd_host.contract.primitive import Access


@tool()
def list_tasks(
    session: Session,
    page: Page,
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    task: Annotated[str | None, "Code or name; with its subtasks"] = None,
    dates: DateKind = "planned",
) -> Reply:
    """TimeLiner tasks. With a date window, a handle for those tasks' items: the scope for nwd_get_clashes.
    task:<code> names one task's items."""
    return build_reply(task_table.list_tasks(session.read_model(), page, start, end, task, dates))


@tool(Access.WRITE, destructive=True)
def import_schedule(
    session: Session,
    path: str,
    options: importer.ScheduleImportOptions,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    columns: Annotated[dict[str, str] | None, 'Unusual headings: {"name":"Taak"}'] = None,
    progress_scale: Annotated[ProgressScale | None, "Only if ambiguous"] = None,
) -> Reply:
    """Add or update TimeLiner tasks from CSV, XLSX, MS Project XML or Primavera P6 XER/XML/XLSX. A GUID or Set
    column, or attach_by, attaches items. Reports what did not match."""
    file = resolve_input_file(path, SCHEDULE_EXTENSIONS, TABLE_SIZE_LIMIT)
    model = session.read_model()
    schedule = read_schedule(file, columns or {}, date_order, encoding, progress_scale)
    return build_reply(importer.import_schedule(model, schedule, options))


@tool(Access.WRITE)
def show_schedule(session: Session, date: datetime.date | None = None, dates: DateKind = "planned") -> Reply:
    """Show the model as of a date: hide what is not built, colour work in progress. No date ends this view."""
    return build_reply(simulation.show_schedule(session.read_model(), date, dates))
