"""Settings from environment variables: `NWD_MCP_*`, and the aliases of the bimwright server."""

import difflib
import os
import re
from collections.abc import Collection

from nwd_host.common.errors import NwdError

PREFIX = "NWD_MCP_"
BIMWRIGHT_PREFIX = "BIMWRIGHT_NWD_"
BIMWRIGHT_TOOLSET_PREFIX = "bimwright:"
"""Marks a bimwright toolset. Several share their name with an nwd-mcp toolset that permits more."""

_BIMWRIGHT_ALIASES = {
    "TARGET": "target",
    "READ_ONLY": "read_only",
    "TOOLSETS": "toolsets",
    "ENABLE_SEND_CODE": "enable_send_code",
    "PLUGIN_ENABLE_SEND_CODE": "enable_send_code",
    "ENABLE_TOOLBAKER": "enable_toolbaker",
    "ENABLE_ADAPTIVE_BAKE": "bake_suggestions",
    "ENABLE_TOAST": "enable_toast",
    "ENABLE_CALL_LOG": "record_calls",
    "RECORD_CALLS": "record_calls",
}
_BIMWRIGHT_TUNING = (
    "TIMEOUT_MS",
    "MAX_RESPONSE_BYTES",
    "ENABLE_RESPONSE_GUARD",
    "RESPONSE_WARN_BYTES",
    "RESPONSE_STRONG_WARN_BYTES",
    "RESPONSE_BUDGET_BYTES",
    "SPILL_RETENTION_HOURS",
)
"""These variables affect no permission, so they are ignored."""
_TRUE_VALUES = ("1", "true", "yes", "on")
_MISSPELLING_SIMILARITY = 0.8


def mark_bimwright_toolsets(text: str) -> str:
    """Return the comma-separated toolsets in `text` with `BIMWRIGHT_TOOLSET_PREFIX` before each."""
    return ",".join(BIMWRIGHT_TOOLSET_PREFIX + name for name in re.findall(r"[^,;\s]+", text))


def read_environment(setting_names: Collection[str]) -> dict[str, str]:
    """Return the values that environment variables give for `setting_names`.

    Raise NwdError for an unknown variable that may be a restriction, which would otherwise not be enforced.
    """
    aliased: dict[str, str] = {}
    native: dict[str, str] = {}
    for variable in sorted(name for name in os.environ if name.upper().startswith((PREFIX, BIMWRIGHT_PREFIX))):
        if not (text := os.environ[variable].strip()):
            continue
        if variable.upper().startswith(PREFIX):
            name = variable[len(PREFIX) :].lower()
            if name in setting_names:
                native[name] = text
            elif similar := difflib.get_close_matches(name, setting_names, 1, _MISSPELLING_SIMILARITY):
                hint = f"Rename it to {PREFIX}{similar[0].upper()}, or remove it."
                raise NwdError("INVALID_ARGUMENT", f"The variable {variable} names no setting.", hint)
        elif setting := _BIMWRIGHT_ALIASES.get(suffix := variable[len(BIMWRIGHT_PREFIX) :].upper()):
            # Either of its two switches turns scripts off.
            if setting != "enable_send_code" or aliased.get(setting, "1").lower() in _TRUE_VALUES:
                aliased[setting] = mark_bimwright_toolsets(text) if setting == "toolsets" else text
        elif suffix not in _BIMWRIGHT_TUNING:
            message = f"The variable {variable} is unknown, and may be a restriction that would not be enforced."
            raise NwdError("INVALID_ARGUMENT", message, f"Remove it, or replace it with an {PREFIX} variable.")
    return aliased | native
