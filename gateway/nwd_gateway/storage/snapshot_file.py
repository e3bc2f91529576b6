"""The container of clash and model snapshots: two gzipped lines of JSON, a header and a body."""

import gzip
import zlib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from nwd_host.common.format_version import check_format_version

READ_ERRORS = (OSError, EOFError, ValueError, zlib.error)
"""What a damaged or unreadable file raises. A newer format raises `NwdError`, so it is never taken for damage."""

_MAX_HEADER_BYTES = 8 * 2**20


class FormatHeader(BaseModel):
    """The fields with which every version of a header starts."""

    model_config = ConfigDict(defer_build=True)

    format: str
    version: int


def write_snapshot_file(path: Path, header: FormatHeader, body_chunks: Iterable[bytes]) -> None:
    """Write `header` and the concatenated `body_chunks` to `path`, which the caller replaces atomically."""
    with path.open("wb") as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as stream:
        stream.writelines(chain([to_json(header), b"\n"], body_chunks))


def read_snapshot_header[H: FormatHeader](path: Path, header_class: type[H], supported_version: int, source: str) -> H:
    """Read the header of `path` as `header_class`. `source` names a file above `supported_version` in the error."""
    with gzip.open(path) as stream:
        line = stream.readline(_MAX_HEADER_BYTES)
    check_format_version(source, FormatHeader.model_validate_json(line).version, supported_version)
    return header_class.model_validate_json(line)


def read_snapshot_body(path: Path, max_bytes: int) -> bytes:
    """Read at most `max_bytes` of the body of `path`."""
    with gzip.open(path) as stream:
        stream.readline(_MAX_HEADER_BYTES)
        body = stream.readline(max_bytes)
        stream.read(1)  # gzip verifies the checksum at the end of the file
    return body
