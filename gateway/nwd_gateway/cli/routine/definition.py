"""Reading a routine's TOML file."""

import json
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from nwd_gateway.formats.tables.encoding import read_text
from nwd_host.common.errors import NwdError, format_validation_error
from nwd_host.common.format_version import check_format_version

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**20
DATE_PLACEHOLDER = "{date}"
_LITERAL_KEYS = frozenset({"code", "params"})
"""A script may contain the placeholder for its own purposes."""


class Step(BaseModel):
    """One tool call, and a query that fails the run if it returns a row afterwards."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    fail_if: str | None = None


class Routine(BaseModel):
    """The content of a routine's file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = FORMAT_VERSION
    open: Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    discard_changes: bool = False
    timeout_minutes: float = Field(default=360, gt=0)
    steps: list[Step] = Field(min_length=1)


def read_routine(path: Path, today: date) -> Routine:
    """Return the routine at `path`, with `today` in place of each `{date}`."""
    try:
        content = tomllib.loads(read_text(path, None).text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = r"Write a Windows path in single quotes: 'C:\Models\site.nwf'."
        raise NwdError("INVALID_FILE", f"{path.name} is not valid TOML: {error}.", hint) from None
    if isinstance(version := content.get("version"), int):
        check_format_version(path.name, version, FORMAT_VERSION)
    try:
        # Tools take JSON, in which TOML's dates are text.
        return Routine.model_validate(_expand_date(json.loads(json.dumps(content, default=str)), today.isoformat()))
    except ValidationError as error:
        hint = f"A routine has {', '.join(Routine.model_fields)}; a step has {', '.join(Step.model_fields)}."
        raise NwdError("INVALID_FILE", f"{path.name}: {format_validation_error(error)}", hint) from None


def _expand_date(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: member if key in _LITERAL_KEYS else _expand_date(member, text) for key, member in value.items()}
    if isinstance(value, list):
        return [_expand_date(member, text) for member in value]
    return value.replace(DATE_PLACEHOLDER, text) if isinstance(value, str) else value
