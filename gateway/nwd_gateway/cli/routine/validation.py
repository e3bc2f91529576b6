"""Validating a routine's steps before the first one runs."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from nwd_gateway.cli.routine.definition import Step
from nwd_gateway.cli.routine.reply_table import REPLY_TABLE
from nwd_gateway.core.registry import TOOL_PREFIX
from nwd_gateway.features.clash_reports.exporter import EXPORT_EXTENSIONS as CLASH_EXTENSIONS
from nwd_gateway.features.clash_reports.failures import FAILURE_EXTENSIONS
from nwd_gateway.features.clash_reports.opening_export import OPENING_EXTENSIONS
from nwd_gateway.features.documents.save import SAVE_EXTENSIONS
from nwd_gateway.features.export.item_files import EXPORT_EXTENSIONS as ITEM_EXTENSIONS
from nwd_gateway.features.export.model_export import MODEL_EXPORT_EXTENSIONS
from nwd_gateway.features.query.sql.result_file import RESULT_EXTENSIONS
from nwd_gateway.features.query.sql.statement import validate_query
from nwd_gateway.server.dispatch import find_tool
from nwd_gateway.session.session import Session
from nwd_gateway.storage.user_files import parse_user_path, resolve_input_file, resolve_output_file
from nwd_gateway.tools.exchange import XML_EXTENSIONS
from nwd_gateway.tools.views import IMAGE_EXTENSIONS
from nwd_host.common.errors import NwdError
from nwd_host.contract.primitive import Access

_OUTPUT_EXTENSIONS: Mapping[str, Collection[str]] = {
    "capture_image": IMAGE_EXTENSIONS,
    "export_clashes": CLASH_EXTENSIONS,
    "export_items": ITEM_EXTENSIONS,
    "export_model": MODEL_EXPORT_EXTENSIONS,
    "export_xml": XML_EXTENSIONS,
    "query": RESULT_EXTENSIONS,
    "save_file": SAVE_EXTENSIONS,
}
"""The tools whose `path` is written. That of any other tool is read."""
_EXTENSIONS_BY_CONTENT = {"openings": OPENING_EXTENSIONS, "failures": FAILURE_EXTENSIONS}
_CODE_TOOLS = frozenset({"send_code", "run_baked_tool", "run_command"})


def is_dated_directory(directory: Path, date_text: str) -> bool:
    """Return whether `directory` is named for the date `date_text`, so that nobody could create it in advance."""
    return date_text in str(directory)


def validate_steps(session: Session, steps: Sequence[Step], date_text: str) -> None:
    """Raise one error that names every one of `steps` that `session` could not run on the date `date_text`."""
    validator, problems = _StepValidator(session, date_text), []
    for number, step in enumerate(steps, 1):
        try:
            validator.validate_step(step)
        except NwdError as error:
            problems.append(f"Step {number} ({step.tool[:60]}): {error.message} {error.hint}")
    if problems:
        raise NwdError("INVALID_ARGUMENT", "\n".join(["No step has run.", *problems]))


class _StepValidator:
    def __init__(self, session: Session, date_text: str) -> None:
        self._session = session
        self._date_text = date_text
        self._output_paths: set[Path] = set()
        self._follows_code = False

    def validate_step(self, step: Step) -> None:
        """Check the arguments, paths and queries of `step`, which follows the steps checked before."""
        name = step.tool.removeprefix(TOOL_PREFIX)
        parsed = find_tool(self._session, TOOL_PREFIX + name).signature.parse_arguments(step.arguments)
        self._follows_code |= name in _CODE_TOOLS
        if isinstance(path := step.arguments.get("path"), str):
            if name in _OUTPUT_EXTENSIONS:
                self._validate_output(name, path, parsed)
            elif not self._follows_code and parse_user_path(path) not in self._output_paths:
                resolve_input_file(path)
        if "sql" in parsed:
            self._validate_tables(parsed["sql"])
        if step.fail_if is not None:
            find_tool(self._session, TOOL_PREFIX + "query")
            self._validate_tables(step.fail_if, REPLY_TABLE)

    def _validate_output(self, tool_name: str, text: str, arguments: dict[str, Any]) -> None:
        if self._session.access < Access.WRITE:
            raise NwdError("READ_ONLY", "path needs write access.", "Run it without --read-only.")
        extensions = _EXTENSIONS_BY_CONTENT.get(arguments.get("content", ""), _OUTPUT_EXTENSIONS[tool_name])
        path = parse_user_path(text, extensions)
        if path.parent.exists() or not (self._follows_code or is_dated_directory(path.parent, self._date_text)):
            resolve_output_file(text, extensions, overwrite=arguments["overwrite"])
        if path in self._output_paths and not arguments["overwrite"]:
            raise NwdError("FILE_EXISTS", f"An earlier step writes {path.name}.", "Pass overwrite = true.")
        self._output_paths.add(path)

    def _validate_tables(self, sql: str, *extra_names: str) -> None:
        patterns = ["items", "properties", *self._session.application.sql_tables, *extra_names]
        for name in sorted(validate_query(sql)):
            if not any(re.fullmatch(pattern, name) for pattern in patterns):
                raise NwdError("INVALID_ARGUMENT", f"The query reads {name[:60]!r}, which is not a table.")
