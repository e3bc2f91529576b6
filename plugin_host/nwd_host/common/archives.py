"""Opening users' ZIP archives (XLSX, BCF, IFC) within size limits. Member names are never used as file paths."""

import copy
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from nwd_host.common.errors import NwdError

EXPANSION_LIMIT = 200  # real files expand 5 to 20 times
MEMBER_LIMIT = 100_000
CHUNK_BYTES = 2**20
_BASE_EXPANSION_BYTES = 16 * 2**20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@contextmanager
def open_archive(path: Path, *, limit_gib: int = 1, read_in_chunks: bool = False) -> Iterator[zipfile.ZipFile]:
    """Open the ZIP at `path`. Raise INVALID_FILE if it is damaged or expands to more than `limit_gib` GiB.

    Set `read_in_chunks` if the caller reads `CHUNK_BYTES` at a time: such reads stop at a member's declared size, so
    the sizes need no verification.
    """
    with path.open("rb") as content:
        try:
            archive = zipfile.ZipFile(content)
            _check_central_directory(archive.infolist(), path, limit_gib)
            for member in archive.infolist():
                _check_member(archive, member, verify_size=not read_in_chunks)
        except (*_ZIP_ERRORS, ValueError, OSError) as error:
            raise _build_damaged_error(path, error) from None
        try:
            with archive:
                yield archive
        except _ZIP_ERRORS as error:
            raise _build_damaged_error(path, error) from None


def _check_central_directory(members: list[zipfile.ZipInfo], path: Path, limit_gib: int) -> None:
    max_bytes = min(limit_gib * 2**30, _BASE_EXPANSION_BYTES + EXPANSION_LIMIT * path.stat().st_size)
    if len(members) > MEMBER_LIMIT or sum(member.file_size for member in members) > max_bytes:
        limits = f"{limit_gib} GiB, {EXPANSION_LIMIT} times its size or {MEMBER_LIMIT:,} files"
        raise NwdError("INVALID_FILE", f"{path.name} expands past {limits}.", "Split it into smaller files.")
    if any(member.flag_bits & 1 for member in members):
        raise NwdError("INVALID_FILE", f"{path.name} is protected by a password.", "Save it without one.")
    # For the other compression methods, Python does not limit the expanded size of one chunk.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise NwdError(
            "INVALID_FILE", f"{path.name} is not compressed with Deflate.", "Zip it with the default method."
        )


def _check_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, *, verify_size: bool) -> None:
    """Verify the declared size of `member`: a single read expands all of its data, whatever size it declares."""
    extended_member = copy.copy(member)
    extended_member.file_size += 1
    with archive.open(extended_member) as stream:
        if verify_size and sum(map(len, iter(partial(stream.read, CHUNK_BYTES), b""))) > member.file_size:
            raise zipfile.BadZipFile("a member is longer than stated")


def _build_damaged_error(path: Path, error: Exception) -> NwdError:
    problem = f"is empty, cut short, protected by a password or in another format ({str(error)[:100]})"
    return NwdError("INVALID_FILE", f"{path.name} {problem}.", "Save or download it again.")
