"""A tool's arguments: a simple JSON schema for clients, and lenient parsing of what they send."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from nwd_gateway.core.replies import redact_paths_and_tokens
from nwd_host.common.errors import NwdError, find_nearest_names, format_validation_error

Schema = dict[str, Any]
_ArgumentPath = tuple[str | int, ...]

MAX_LIST_LENGTH = 100_000
MAX_TEXT_LENGTH = 2_000_000
MAX_NESTING_DEPTH = 32
MAX_NUMBER_MAGNITUDE = 1e100

_MAX_ECHOED_LENGTH = 60
_MAX_ECHOED_VALUES = 4
_SCRIPT_ARGUMENTS = frozenset({"code", "params"})
"""The errors of a tool with one of these echo no value, because a script may be in the wrong argument."""
_UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")

_PAGE_FIELDS: dict[str, Any] = {
    "max_items": (int | None, Field(None, ge=1, description="Rows per page; 100 if left out")),
    "cursor": (str | None, Field(None, description="A reply's next_cursor")),
}


class Arguments(BaseModel):
    """The base of a tool's arguments, and of any object among them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ArgumentGroup(Arguments):
    """Arguments that several tools share. Clients see its fields as the tool's own."""


class ToolSignature:
    """The arguments of a tool, derived from the parameters of its function."""

    def __init__(self, tool_name: str, function: Callable[..., Any]) -> None:
        parameters = dict(list(inspect.signature(function).parameters.items())[1:])
        self.paged = parameters.pop("page", None) is not None
        self._groups: dict[str, type[ArgumentGroup]] = {}
        fields: dict[str, Any] = {}
        for name, parameter in parameters.items():
            group = parameter.annotation
            if inspect.isclass(group) and not get_origin(group) and issubclass(group, ArgumentGroup):
                self._groups[name] = group
                fields |= {key: (field.annotation, field) for key, field in group.model_fields.items()}
            else:
                fields[name] = _build_field(parameter)
        self._tool_name = tool_name
        self._model = create_model(tool_name, __base__=Arguments, **fields, **(_PAGE_FIELDS if self.paged else {}))

    @cached_property
    def _full_schema(self) -> Schema:
        schema = self._model.model_json_schema()
        return _inline_references(schema, schema.get("$defs", {}))

    @cached_property
    def schema(self) -> Schema:
        """The JSON schema for `tools/list`."""
        return _simplify_schema(self._full_schema) | {"additionalProperties": False}

    def parse_arguments(self, raw_arguments: dict[str, Any]) -> dict[str, Any]:
        """Validate a client's `raw_arguments`, and return the keyword arguments of the tool's function."""
        _check_limits(raw_arguments, ())
        coerced = _coerce_fields(raw_arguments, self._full_schema["properties"], (), self._tool_name)
        try:
            values = dict(self._model.model_validate(coerced))
        except ValidationError as error:
            names = self._model.model_fields
            received = _format_received_values(error) if _SCRIPT_ARGUMENTS.isdisjoint(names) else ""
            hint = f"{self._tool_name} takes: {', '.join(names)}."
            raise NwdError("INVALID_ARGUMENT", format_validation_error(error) + received, hint) from None
        for name, group in self._groups.items():
            values[name] = group.model_construct(**{key: values.pop(key) for key in group.model_fields})
        return values


def _build_field(parameter: inspect.Parameter) -> Any:
    annotation = parameter.annotation
    metadata = annotation.__metadata__ if get_origin(annotation) is Annotated else ()
    description = next((entry for entry in reversed(metadata) if isinstance(entry, str)), None)
    default = ... if parameter.default is inspect.Parameter.empty else parameter.default
    return annotation, Field(default, description=description)


def _inline_references(schema: Schema, definitions: Schema) -> Schema:
    """Return `schema` without references, titles and null types: omitting an argument is the same as null."""
    schema = {key: value for key, value in schema.items() if key not in ("$defs", "title")}
    if reference := schema.pop("$ref", None):
        definition = definitions[reference.rpartition("/")[2]]
        # A class's docstring is written for programmers.
        return _inline_references(
            {key: value for key, value in definition.items() if key != "description"} | schema, definitions
        )
    if "anyOf" in schema:
        options = [
            _inline_references(member, definitions) for member in schema.pop("anyOf") if member.get("type") != "null"
        ]
        return (options[0] if len(options) == 1 else {"anyOf": options}) | schema
    if "prefixItems" in schema:
        schema["items"] = schema.pop("prefixItems")[0]
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _inline_references(schema[key], definitions)
    if "properties" in schema:
        schema["properties"] = {
            name: _inline_references(member, definitions) for name, member in schema["properties"].items()
        }
    return schema


def _simplify_schema(schema: Schema) -> Schema:
    """Return `schema` in the subset that every client supports. A union becomes its first member."""
    simplified = dict(schema)
    if "anyOf" in simplified:
        simplified = simplified.pop("anyOf")[0] | simplified
    if simplified.get("default", 1) in (None, False, "", []):
        del simplified["default"]
    simplified.pop("additionalProperties", None)
    if simplified.setdefault("type", "string") == "string" and "default" in simplified:
        simplified["default"] = str(simplified["default"])
    if simplified["type"] == "array":
        simplified["items"] = _simplify_schema(simplified.get("items", {}))
    if "properties" in simplified:
        simplified["properties"] = {name: _simplify_schema(member) for name, member in simplified["properties"].items()}
    return simplified


def _check_limits(value: object, path: _ArgumentPath, depth: int = 0) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise _build_limit_error(path, f"is nested more than {MAX_NESTING_DEPTH} levels deep")
    if isinstance(value, str):
        if len(value) > MAX_TEXT_LENGTH:
            raise _build_limit_error(path, f"has {len(value):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
        if match := _UNPAIRED_SURROGATE.search(value):
            problem = f"contains an unpaired UTF-16 surrogate (U+{ord(match[0]):04X}) at index {match.start()}"
            raise _build_limit_error(path, problem)
    elif isinstance(value, int | float):
        if not abs(value) <= MAX_NUMBER_MAGNITUDE:
            # Decimal also formats an integer that is too large for a float or for str().
            problem = f"must be finite and within ±{MAX_NUMBER_MAGNITUDE:g}. Received {Decimal(value):.3g}"
            raise _build_limit_error(path, problem)
    elif isinstance(value, list | dict):
        if len(value) > MAX_LIST_LENGTH:
            problem = f"has {len(value):,} entries; the limit is {MAX_LIST_LENGTH:,}"
            raise _build_limit_error(path, problem, "Pass a handle instead of ids.")
        for key in value if isinstance(value, dict) else ():
            _check_limits(key, (*path, "<key>"), depth + 1)
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            _check_limits(member, (*path, key), depth + 1)


def _build_limit_error(path: _ArgumentPath, problem: str, hint: str = "") -> NwdError:
    return NwdError("INVALID_ARGUMENT", f"{_format_path(path) or 'The argument object'} {problem}.", hint)


def _format_path(path: _ArgumentPath) -> str:
    """Return `path` in the form `filters[0].value`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{_truncate_text(part)}" for part in path)
    return "".join(parts).removeprefix(".")


def _truncate_text(text: str) -> str:
    # Redaction comes first, because it would not recognize a part of a token or of a path.
    text = redact_paths_and_tokens(text)
    return text if len(text) <= _MAX_ECHOED_LENGTH else f"{text[:_MAX_ECHOED_LENGTH]}…"


def _format_received_values(error: ValidationError) -> str:
    """Return a sentence with the invalid values in `error`, or "" if all its problems are missing arguments."""
    values = [
        _truncate_text(repr(problem["input"]))
        for problem in error.errors(include_url=False)[:_MAX_ECHOED_VALUES]
        if problem["type"] != "missing"
    ]
    return f" Received {', '.join(dict.fromkeys(values))}." if values else ""


def _coerce_value(value: Any, schema: Schema, path: _ArgumentPath) -> Any:
    """Convert what agents commonly send to the type in `schema`: JSON in a string, a scalar for a list, any case."""
    json_type = schema.get("type")
    if json_type in ("array", "object") and isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
        _check_limits(value, path)
    if json_type == "array":
        members, member_schema = value if isinstance(value, list) else [value], schema.get("items", {})
        return [_coerce_value(member, member_schema, (*path, index)) for index, member in enumerate(members)]
    if json_type == "object" and isinstance(value, dict) and "properties" in schema:
        return _coerce_fields(value, schema["properties"], path)
    if json_type == "string" and isinstance(value, int | float):
        value = json.dumps(value)
    if "enum" in schema and isinstance(value, str):
        return next((option for option in schema["enum"] if str(option).lower() == value.strip().lower()), value)
    return value


def _coerce_fields(
    values: dict[str, Any], fields: dict[str, Schema], path: _ArgumentPath, tool_name: str = ""
) -> dict[str, Any]:
    for name in values:
        if name not in fields:
            suggestion = "".join(f" Did you mean {nearest!r}?" for nearest in find_nearest_names(name, fields))
            message = f"{_format_path(path) or tool_name} has no argument {name[:80]!r}.{suggestion}"
            raise NwdError("INVALID_ARGUMENT", message, f"It takes: {', '.join(fields) or 'no arguments'}.")
    return {
        name: _coerce_value(value, fields[name], (*path, name)) for name, value in values.items() if value is not None
    }
