"""Paths that users pass: parsing, and the rules for reading and writing them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from nwd_gateway.core.jobs import get_current_job
from nwd_gateway.core.replies import redact_paths_and_tokens
from nwd_host.common.atomic_file import is_read_only, replace_atomically
from nwd_host.common.errors import NwdError
from nwd_host.common.file_stamp import build_exists_error
from nwd_host.common.native_paths import resolve_path

Overwrite = Annotated[bool, "Replace an existing file"]


def parse_user_path(text: str, extensions: Collection[str] = ()) -> Path:
    """Return the absolute path for `text`, as typed or pasted. `extensions` are lower-case, with the dot."""
    # Explorer's "Copy as path" adds quotes, and its Properties dialog a direction mark.
    cleaned = text.strip().strip("\"'“”\u202a\u202c").strip()
    try:
        if not cleaned:
            raise ValueError("it is empty")
        path = resolve_path(Path(cleaned).expanduser())
        path.exists()
    except (ValueError, RuntimeError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        message = f"The path {redact_paths_and_tokens(text)[:80]!r} cannot be used: {reason}."
        raise NwdError("INVALID_ARGUMENT", message, "Pass an absolute path.") from None
    if extensions and path.suffix.lower() not in extensions:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"The path {path.name} has an extension that this tool does not support.",
            f"Use one of {', '.join(extensions)}.",
        )
    return path


def resolve_input_file(text: str, extensions: Collection[str] = (), size_limit: int | None = None) -> Path:
    """Return the existing file `text`, which must have one of `extensions` and at most `size_limit` bytes."""
    path = parse_user_path(text, extensions)
    if not path.is_file():
        problem = "is a directory, not a file" if path.is_dir() else "does not exist"
        raise NwdError("NOT_FOUND", f"{path.name} {problem}.", "Check the path, and pass it as an absolute path.")
    if size_limit is not None:
        check_file_size(path, size_limit)
    return path


def check_file_size(path: Path, limit: int) -> None:
    """Raise INVALID_FILE if `path` has more than `limit` bytes."""
    if path.stat().st_size > limit:
        raise NwdError("INVALID_FILE", f"{path.name} is larger than {limit // 2**20} MiB.", "Split the file.")


def resolve_output_file(text: str, extensions: Collection[str], *, overwrite: bool) -> Path:
    """Return the writable path `text`, which must have one of `extensions` and may exist only if `overwrite`.

    Call this before the work, and write with `write_output_atomically`.
    """
    path = parse_user_path(text, extensions)
    if not path.parent.is_dir():
        raise NwdError("NOT_FOUND", f"The directory {path.parent.name} does not exist.", "Choose one that does.")
    if path.is_dir():
        raise NwdError("INVALID_ARGUMENT", f"{path.name} is a directory.", "Pass a file name.")
    if not overwrite:
        if path.exists():
            raise build_exists_error(path)
        get_current_job().exclusive_paths.add(path)
    if is_read_only(path):
        raise NwdError("READ_ONLY", f"{path.name} is read-only.", "Choose another name, or ask the user to unlock it.")
    return path


@contextmanager
def write_output_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` once complete, under the rules of `resolve_output_file`."""
    try:
        with replace_atomically(path, exclusive=path in get_current_job().exclusive_paths) as temporary_path:
            yield temporary_path
    except FileExistsError:
        raise build_exists_error(path) from None
    except OSError as error:
        raise NwdError(
            "HOST_ERROR",
            f"{path.name} could not be written: {error.strerror or error}. Nothing was replaced.",
            "Close it in other programs, and check free space and permissions.",
        ) from None
    get_current_job().wrote = True
