"""Settings and the data directory. Precedence: flag, environment, config.json, default."""

import json
import logging
import os
import re
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.build_stamp import BuildStamp, read_packaged_stamp
from nwd_host.common.environment import read_environment
from nwd_host.common.errors import NwdError, find_nearest_names, format_validation_error
from nwd_host.common.format_version import check_format_version

CONFIG_VERSION = 1


def _split_list(value: object) -> object:
    return re.findall(r"[^,;\s]+", value.lower()) if isinstance(value, str) else value


def _split_at_commas(value: object) -> object:
    return [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _normalize_text(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _parse_integer(value: object) -> object:
    return int(value) if isinstance(value, str) else value


Switch = Annotated[bool, BeforeValidator(_normalize_text)]
Corner = Literal["top_left", "top_right", "bottom_left", "bottom_right"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    target: str | None = Field(None, description="A Navisworks year or a target id to work on")
    read_only: Switch = Field(False, description="List and run only the tools that change nothing")
    toolsets: Annotated[tuple[str, ...], BeforeValidator(_split_list)] = Field(
        (), description="The toolsets to offer; all when empty"
    )
    enable_send_code: Switch = Field(True, description="Allow scripts, baked tools and commands to run")
    enable_toolbaker: Switch = Field(True, description="Offer the ToolBaker tools")
    time_limit_s: float = Field(25, ge=0.1, le=600, description="When a call turns into a job")
    reference_model: str | None = Field(None, description="The file whose storeys define `level`")
    trade_order: Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)] = Field(
        (), description="The trades, models and sets that a suggested fix moves first"
    )
    mesh_cache_mb: int = Field(2048, ge=0, description="Size cap of the IFC mesh cache")
    record_calls: Switch = Field(False, description="Write each tool call to mcp-calls.jsonl")
    bake_suggestions: Switch = Field(True, description="Suggest tools from scripts that recur")
    release_feed: str | None = Field(
        (read_packaged_stamp() or BuildStamp()).release_feed, description="The GitHub releases API address to check"
    )
    enable_toast: Switch = Field(True, description="Show the activity card in Navisworks")
    toast_brand: Switch = Field(False, description="Show the wordmark on the card")
    toast_seconds: Annotated[Literal[10, 20, 30, 60], BeforeValidator(_parse_integer)] = Field(
        20, description="How long the card stays"
    )
    toast_corner: Annotated[Corner, BeforeValidator(_normalize_text)] = Field(
        "top_left", description="The corner of the Navisworks window that holds the card"
    )
    toast_draggable: Switch = Field(False, description="Let the card be dragged by its title row")
    toast_offset_x: float = Field(0, ge=-1e5, le=1e5, description="Drag offset in device-independent pixels")
    toast_offset_y: float = Field(0, ge=-1e5, le=1e5, description="Drag offset in device-independent pixels")


def get_data_root() -> Path:
    """Return the data directory: `NWD_MCP_HOME`, or the platform's default."""
    override = os.environ.get("NWD_MCP_HOME", "").strip().strip('"')
    if override:
        return Path(override).expanduser().absolute()
    return platformdirs.user_data_path("nwd-mcp", appauthor=False)


def get_config_path() -> Path:
    """Return the path of config.json."""
    return get_data_root() / "config.json"


def ensure_data_directory(name: str) -> Path:
    """Return the subdirectory `name` of the data directory, and create it for this user only if it is missing."""
    directory = get_data_root() / name
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def load_settings(**flags: object) -> Settings:
    """Return the effective settings, ignoring `flags` that are None. Raise NwdError if a value is invalid."""
    from nwd_host.common.settings_sources import EffectiveSettings

    return validate_settings({name: value for name, value in flags.items() if value is not None}, EffectiveSettings)


def load_mesh_cache_mb() -> int:
    """Return the effective `mesh_cache_mb`. If it is unset, the IFC host is spared the import of pydantic-settings."""
    is_set = "mesh_cache_mb" in read_config() or "mesh_cache_mb" in read_environment(Settings.model_fields)
    return (load_settings() if is_set else Settings()).mesh_cache_mb


def validate_settings(values: dict[str, Any], settings_class: type[Settings] = Settings) -> Settings:
    """Return the `settings_class` with `values`. Raise INVALID_ARGUMENT if one is invalid."""
    try:
        return settings_class(**values)
    except ValidationError as error:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"A setting is invalid. {format_validation_error(error)}",
            "Correct the flag, the NWD_MCP_ variable or config.json.",
        ) from None


def save_settings(**changes: object) -> None:
    """Store `changes` in config.json, and keep its other settings."""
    from filelock import FileLock

    with FileLock(ensure_data_directory("") / "config.lock", timeout=5):
        stored = read_config() | changes
        validate_settings(stored)
        with replace_atomically(get_config_path()) as temporary_path:
            temporary_path.write_text(json.dumps({"version": CONFIG_VERSION, **stored}, indent=2), encoding="utf-8")


def start_logging(name: str) -> Path:
    """Send this process's log to the rotating file `logs/<name>.log`, and return its path."""
    path = ensure_data_directory("logs") / f"{name}.log"
    handler = RotatingFileHandler(path, maxBytes=2_000_000, backupCount=3, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.raiseExceptions = False  # on a full disk, every entry would go to stderr with a traceback
    for package in ("nwd_host", "nwd_gateway"):
        logging.getLogger(package).setLevel(logging.INFO)
    return path


def read_config() -> dict[str, Any]:
    """Return the unvalidated values in config.json, by setting name. Raise INVALID_FILE for an unknown key."""
    hint = "Correct or delete config.json in the data directory."
    try:
        stored = json.loads(get_config_path().read_bytes())
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise NwdError("INVALID_FILE", f"config.json cannot be read: {error}", hint) from None
    if not isinstance(stored, dict):
        raise NwdError("INVALID_FILE", "config.json must hold one JSON object.", hint)

    names_by_key = {name.replace("_", ""): name for name in (*Settings.model_fields, "version")}
    values = {}
    for key, value in stored.items():
        # A misspelt read_only must stop the start, not leave the document writable.
        name = names_by_key.get(re.sub(r"[\W_]", "", key).lower())
        if name is None:
            nearest_name = find_nearest_names(key, Settings.model_fields)[0]
            raise NwdError("INVALID_FILE", f"config.json has no setting {key!r}; nearest: {nearest_name}.", hint)
        values[name] = value
    version = str(values.pop("version", CONFIG_VERSION)).removesuffix(".0")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", version):
        raise NwdError("INVALID_FILE", f"config.json has the invalid version {version[:40]!r}.", hint)
    check_format_version("config.json", int(version), CONFIG_VERSION)
    return values
