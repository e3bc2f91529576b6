"""Baked tools: accepts a suggestion as a signed tool, and lists and runs the accepted ones."""

import re
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import Result
from nwd_gateway.features.scripting.baking.literals import ValueType
from nwd_gateway.features.scripting.baking.sandbox_rules import find_rule_violations
from nwd_gateway.features.scripting.baking.store import BakeStore, append_audit_entry, open_store
from nwd_gateway.features.scripting.baking.suggestions import Suggestion
from nwd_gateway.features.scripting.runner import ScriptResult, run_script
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError, find_nearest_names
from nwd_host.contract.scripts import CompileCSharp, Language
from nwd_host.contract.status import HostKind
from nwd_host.contract.wire import is_proof_valid

_NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,63}")
_SCALAR_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}


class Parameter(BaseModel):
    slot: str
    """The parameter's key in the source. Renaming the parameter does not change it."""
    type: ValueType


class BakedTool(BaseModel):
    name: str
    description: str
    host: HostKind
    language: Language
    parameters: dict[str, Parameter]
    source: str
    suggestion: str
    accepted: str

    def get_parameter_types(self) -> dict[str, ValueType]:
        """Return the type of each parameter by name."""
        return {name: parameter.type for name, parameter in self.parameters.items()}


class AcceptedTool(Result):
    """The signature and source of a newly baked tool."""

    name: str
    parameters: dict[str, ValueType]
    source: str
    hint: str


def accept_suggestion(
    session: Session, suggestion: Suggestion, name: str, description: str, rename: Mapping[str, str], overwrite: bool
) -> AcceptedTool:
    """Validate and sign `suggestion`, and store it as the tool `name` with `description`.

    `rename` maps parameter names to new ones, and `overwrite` replaces a tool of that name.
    """
    tool = BakedTool(
        name=_validate_name(name, "name"),
        description=description,
        host=suggestion.host,
        language=suggestion.language,
        parameters=_rename_parameters(suggestion, rename),
        source=suggestion.template,
        suggestion=suggestion.id,
        accepted=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    _validate_source(session, tool)
    definition = tool.model_dump_json()
    with open_store() as store:
        if not overwrite and store.execute("SELECT 1 FROM tools WHERE name = ?", (name,)).fetchone():
            message = f"name={name!r} is already used by a baked tool."
            raise NwdError("INVALID_ARGUMENT", message, "Choose another name, or pass overwrite=true.")
        signature = store.sign(f"tool {name}", definition)
        store.execute("INSERT OR REPLACE INTO tools VALUES (?, ?, ?)", (name, definition, signature))
        store.execute("UPDATE shapes SET state = 'accepted' WHERE id = ?", (suggestion.id,))
        append_audit_entry("accept", tool=name, suggestion=suggestion.id)
    hint = "Run it with nwd_run_baked_tool."
    return AcceptedTool(name=name, parameters=tool.get_parameter_types(), source=tool.source, hint=hint)


def list_baked_tools(page: Page) -> TablePage:
    """Return `page` of the baked tools, including those whose signature is invalid."""
    with open_store() as store:
        stored_rows = store.execute("SELECT * FROM tools ORDER BY name").fetchall()
        rows = [
            [tool.name, tool.description, tool.host, tool.language, tool.get_parameter_types(), tool.suggestion, True]
            if (tool := _parse_verified_tool(store, row))
            else [str(row["name"]), "Changed on disk since it was accepted; it will not run.", *[None] * 4, False]
            for row in stored_rows
        ]
    return page.paginate(["name", "description", "host", "language", "parameters", "suggestion_id", "intact"], rows)


def run_baked_tool(
    session: Session, name: str, params: Mapping[str, Any], item_ids: Sequence[str], *, to_file: bool
) -> ScriptResult:
    """Verify the tool `name` and run it with `params` on `item_ids`. `to_file` writes its result to a file."""
    tool = _load_tool(name.strip())
    arguments = _validate_arguments(tool, params)
    _require_host(session, tool)
    # Before the run: afterwards a full disk would turn a finished change into a failure.
    append_audit_entry("run", tool=tool.name, target=session.get_target().id)
    return run_script(session, tool.name, tool.source, tool.language, item_ids, arguments, to_file=to_file)


def _validate_name(name: str, argument: str) -> str:
    if not _NAME_PATTERN.fullmatch(name):
        message = f"{argument}={name[:70]!r} is not a valid name."
        raise NwdError("INVALID_ARGUMENT", message, "Use up to 64 of a-z, 0-9 and _, starting with a letter.")
    return name


def _rename_parameters(suggestion: Suggestion, rename: Mapping[str, str]) -> dict[str, Parameter]:
    parameters = {
        _validate_name(rename.get(slot, slot), f"rename[{slot!r}]"): Parameter(slot=slot, type=kind)
        for slot, kind in suggestion.parameters.items()
    }
    if rename.keys() - suggestion.parameters.keys() or len(parameters) < len(suggestion.parameters):
        hint = f"The parameters are: {', '.join(suggestion.parameters) or 'none'}."
        message = f"rename={dict(rename)!r:.200} has an unknown parameter, or gives two parameters the same name."
        raise NwdError("INVALID_ARGUMENT", message, hint)
    return parameters


def _validate_source(session: Session, tool: BakedTool) -> None:
    if tool.language == "python":
        try:
            compile(tool.source, "<baked tool>", "exec")
        except SyntaxError as error:
            raise NwdError("SCRIPT_ERROR", f"The template does not compile at line {error.lineno}.") from None
    if violations := find_rule_violations(tool.source, tool.language):
        append_audit_entry("refuse", tool=tool.name, suggestion=tool.suggestion)
        message = f"This script cannot be baked: {'; '.join(violations[:6])}."
        raise NwdError("INVALID_ARGUMENT", message, "Keep using nwd_send_code for it, or dismiss the suggestion.")
    if tool.language == "csharp":
        _require_host(session, tool)
        session.get_target().call(CompileCSharp(code=tool.source))


def _require_host(session: Session, tool: BakedTool) -> None:
    target = session.get_target()
    if target.file.kind != tool.host:
        message = (
            f"{tool.name} requires a host of the kind {tool.host}, but the target is {target.connection.host.product}."
        )
        raise NwdError("UNSUPPORTED", message, "Change with nwd_switch_target.")


def _parse_verified_tool(store: BakeStore, row: sqlite3.Row) -> BakedTool | None:
    expected = store.sign(f"tool {row['name']}", str(row["definition"]))
    return BakedTool.model_validate_json(row["definition"]) if is_proof_valid(str(row["signature"]), expected) else None


def _load_tool(name: str) -> BakedTool:
    with open_store() as store:
        row = store.execute("SELECT * FROM tools WHERE name = ?", (name,)).fetchone()
        if row is None:
            nearest_names = find_nearest_names(
                name, (str(candidate["name"]) for candidate in store.execute("SELECT name FROM tools"))
            )
            hint = (
                "".join(f"The nearest is {candidate}. " for candidate in nearest_names)
                + "nwd_list_baked_tools lists them."
            )
            raise NwdError("NOT_FOUND", f"name={name[:70]!r} matches no baked tool.", hint)
        tool = _parse_verified_tool(store, row)
    if tool is None:
        append_audit_entry("signature_mismatch", tool=name)
        raise NwdError(
            "INVALID_FILE",
            f"{name} does not match its signature: it was changed on disk, or signed with another key. It did not run.",
            "Tell the user. baked/audit.jsonl names its suggestion, which can be accepted again with overwrite=true.",
        )
    return tool


@cache
def _get_type_adapter(kind: ValueType) -> TypeAdapter[Any]:
    scalar: Any = _SCALAR_TYPES[kind.removesuffix("[]")]
    config = ConfigDict(strict=True, allow_inf_nan=False)
    return TypeAdapter(list[scalar] if kind.endswith("[]") else scalar, config=config)


def _validate_arguments(tool: BakedTool, params: Mapping[str, Any]) -> dict[str, Any]:
    problems = [f"there is no parameter {name[:64]!r}" for name in params if name not in tool.parameters]
    arguments = {}
    for name, parameter in tool.parameters.items():
        try:
            arguments[parameter.slot] = _get_type_adapter(parameter.type).validate_python(params[name])
        except KeyError:
            problems.append(f"{name} is missing")
        except ValidationError:  # the value is not quoted: it may be a secret
            problems.append(f"{name} must be of the type {parameter.type}, received {type(params[name]).__name__}")
    if problems:
        signature = ", ".join(f"{name} ({kind})" for name, kind in tool.get_parameter_types().items()) or "nothing"
        raise NwdError("INVALID_ARGUMENT", f"{tool.name}: {'; '.join(problems[:6])}.", f"params takes: {signature}.")
    return arguments
