"""`http.json`: the URL and bearer token of `nwd-mcp --http`. Only the user can read it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.settings import ensure_data_directory


class HttpAddress(BaseModel):
    format: Literal[1] = 1
    url: str
    token: str = Field(pattern="^[0-9a-f]{64}$", repr=False)
    """Reused across starts, so that configured clients keep working."""


def get_http_address_path() -> Path:
    """Return the path of `http.json`."""
    return ensure_data_directory("") / "http.json"


def read_http_address() -> HttpAddress | None:
    """Return the stored address, or None if the HTTP server has never run or the file is invalid."""
    try:
        return HttpAddress.model_validate_json(get_http_address_path().read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def write_http_address(address: HttpAddress) -> None:
    """Store `address` in `http.json`."""
    with replace_atomically(get_http_address_path(), private=True) as temporary_path:
        temporary_path.write_text(address.model_dump_json(indent=2), encoding="utf-8")
