"""IfcOpenShell's authoring functions: their signatures, and calling them with JSON arguments."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from io import StringIO
from typing import Any, NamedTuple

import ifcopenshell
import ifcopenshell.api

from nwd_host.common.errors import NwdError
from nwd_host.contract.commands import Command, Parameter
from nwd_host.ifc.editing.attributes import InvalidValueError, ValueReader, find_entity, format_attribute, quote_value

_FILE_PARAMETERS = ("file", "ifc_file")
_NON_JSON_TYPE = re.compile(r"\b(file|Callable|Object|Mesh)\b")
_QUALIFIER = re.compile(r"\b(?:[A-Za-z_]\w*\.)+(?=[A-Za-z])|<class '|'>")
_PARAMETER_NOTE = re.compile(r"^:param (\w+):(.*?)(?=^\S|\Z)", re.MULTILINE | re.DOTALL)
_ERROR_EXPLANATIONS = {
    "Attribute index out of bounds": "the entity has no attribute of one of those names",
    "Attribute not set": "an attribute was given a value of the wrong type",
}


class ApiFunction(NamedTuple):
    command: Command
    call: Callable[..., Any]
    takes_file: bool


@cache
def load_api_functions() -> dict[str, ApiFunction]:
    """Import `ifcopenshell.api`, and return the functions that JSON arguments can call, by `package.name`."""
    functions = {}
    for package in pkgutil.iter_modules(ifcopenshell.api.__path__):
        # The import prints a note for each function whose optional library is not installed.
        with redirect_stdout(StringIO()):
            module = importlib.import_module(f"ifcopenshell.api.{package.name}")
        for name in getattr(module, "__all__", ()):
            if inspect.isfunction(call := getattr(module, name, None)):
                function = _describe_function(f"{package.name}.{name}", call)
                if _is_usable(function):
                    functions[function.command.name] = function
    return functions


def _is_usable(function: ApiFunction) -> bool:
    parameters = function.command.parameters
    if any(parameter.required and _NON_JSON_TYPE.search(parameter.type) for parameter in parameters):
        return False
    return function.takes_file or any("entity" in parameter.type for parameter in parameters)


def _get_first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s(?=[A-Z])", " ".join(text.strip().partition("\n\n")[0].split()))[0]


def _describe_function(name: str, call: Callable[..., Any]) -> ApiFunction:
    documentation = inspect.getdoc(call) or ""
    notes = {parameter: " ".join(note.split())[:400] for parameter, note in _PARAMETER_NOTE.findall(documentation)}
    declared = [
        parameter
        for parameter in inspect.signature(call).parameters.values()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    takes_file = bool(declared) and declared[0].name in _FILE_PARAMETERS
    parameters = [
        Parameter(
            name=parameter.name,
            type=_QUALIFIER.sub(
                "", "Any" if parameter.annotation is parameter.empty else str(parameter.annotation)
            ).replace("entity_instance", "entity"),
            required=parameter.default is parameter.empty,
            default=None if parameter.default is parameter.empty else to_json_value(parameter.default),
            description=notes.get(parameter.name, ""),
        )
        for parameter in declared[takes_file:]
    ]
    summary = _get_first_sentence(documentation) or name.partition(".")[2].replace("_", " ").capitalize()
    return ApiFunction(Command(name=name, summary=summary, parameters=parameters), call, takes_file)


def to_json_value(value: Any) -> Any:
    """Return `value`, a default or a result of an API function, as JSON."""
    if isinstance(value, ifcopenshell.entity_instance):
        return format_attribute(value)
    if isinstance(value, dict):
        return {str(to_json_value(key)): to_json_value(member) for key, member in value.items()}
    if isinstance(value, list | tuple | set):
        return [to_json_value(member) for member in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, date | time | timedelta):
        return str(value)
    return value if isinstance(value, str | int | float | None) else repr(value)[:200]


def call_api_function(function: ApiFunction, file: ifcopenshell.file, arguments: dict[str, Any]) -> Any:
    """Call `function` on `file` with the JSON `arguments`, and return its result as JSON."""
    name, types = function.command.name, {parameter.name: parameter.type for parameter in function.command.parameters}
    converted = {}
    for parameter, value in arguments.items():
        try:
            converted[parameter] = _convert_argument(file, value, types.get(parameter, "Any"))
        except InvalidValueError as error:
            raise NwdError(
                "INVALID_ARGUMENT", f"{name}: {parameter} {error}.", "Find ids with nwd_get_instances."
            ) from None
    try:
        result = function.call(*[file][: function.takes_file], **converted)
    except Exception as error:  # the functions validate little, so invalid input can raise any exception
        reason = _ERROR_EXPLANATIONS.get(str(error), str(error)[:400])
        message = f"{name} failed, and nothing was changed. {type(error).__name__}: {reason}"
        raise NwdError("INVALID_ARGUMENT", message, "nwd_list_commands describes its parameters.") from None
    return to_json_value(result)


def _convert_argument(file: ifcopenshell.file, value: Any, declared: str) -> Any:
    """Convert the JSON `value` to `declared`. `{"id": 12}` is always an entity; `#12` only where one is expected."""
    if isinstance(value, list):
        members = [_convert_argument(file, member, declared) for member in value]
        if "ndarray" in declared and "Sequence" not in declared:
            import numpy

            with suppress(ValueError, TypeError):
                return numpy.array(members, float)
        return tuple(members) if declared.removeprefix("Optional[").startswith("tuple") else members
    if isinstance(value, dict):
        if value.keys() == {"id"}:
            return _convert_argument(file, value["id"], "entity")
        if value.keys() == {"type", "value"} and str(value["type"]).lower().startswith("ifc") and declared == "Any":
            return ValueReader(file, lambda name: find_entity(file, name)).create_typed_value(
                value["type"], value["value"]
            )
        key_type, _, value_type = declared.partition("dict[")[2].partition(",")
        member_type = "Any" if "Any" in value_type or not value_type else value_type
        return {
            _convert_argument(file, key, key_type): _convert_argument(file, member, member_type)
            for key, member in value.items()
        }
    if "entity" in declared and value is not None:
        may_be_scalar = re.search(r"\b(str|float|int)\b", declared) and not str(value).startswith("#")
        if not may_be_scalar:
            if (entity := find_entity(file, value)) is None:
                raise InvalidValueError(f'needs an entity such as "#12", and {quote_value(value)} is not one')
            return entity
    if type(value) is int and "float" in declared:
        return float(value)
    if isinstance(value, str) and declared == "datetime":
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return value
