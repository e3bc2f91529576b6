"""Reading an .ifc or .ifczip file. Its bytes are kept, so that a save can write back all that was not edited."""

import hashlib
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import ifcopenshell

from nwd_host.common.archives import CHUNK_BYTES, open_archive
from nwd_host.common.errors import NwdError
from nwd_host.ifc.changes import get_entity_or_none
from nwd_host.ifc.step import repair
from nwd_host.ifc.step.scanner import END_KEYWORD, StepSyntaxError

SIZE_LIMIT = 4 * 1024**3
"""The maximum size in bytes of the IFC text, zipped or not."""
_PROBE_BYTES = 65536
_ENTITY_START = re.compile(rb"#(\d{1,9})\s*=")
_LOGGED_LOSS = re.compile("not found in schema|Overwriting instance")
_LOGGED_OFFSET = re.compile(r" at offset (\d+)")

SCHEMA_ERRORS = (AttributeError, TypeError, ValueError, LookupError, RuntimeError)
"""The exceptions from reading an entity that violates the schema, which IfcOpenShell does not check."""


class SourceText(NamedTuple):
    original: bytes
    """The STEP text as it is on disk, unzipped."""
    repaired: bytes
    """The text that was parsed. It is the same object as `original` unless that needed a repair."""
    archive: bytes | None = None
    """The .ifczip file that held `original`."""
    notes: Sequence[str] = ()
    """Descriptions of what was read differently from how it is written."""


class SourceFile(NamedTuple):
    file: ifcopenshell.file
    content_hash: str
    """The SHA-256 of the IFC text."""
    text: SourceText | None = None
    """None for a file that was created in memory."""


class _ParseResult(NamedTuple):
    file: ifcopenshell.file | None
    errors: list[str]
    """Errors and warnings. After a failure, its cause is first."""


def read_ifc(path: Path) -> SourceFile:
    """Read and parse the file at `path`."""
    try:
        if path.suffix.lower() == ".ifczip":
            with open_archive(path, limit_gib=SIZE_LIMIT // 2**30, read_in_chunks=True) as archive:
                with archive.open(_find_ifc_member(archive, path.name)) as member:
                    shutil.copyfileobj(member, buffer := io.BytesIO(), CHUNK_BYTES)
                original = buffer.getvalue()
            return _parse_source(path, SourceText(original, original, path.read_bytes()))
        if path.stat().st_size > SIZE_LIMIT:
            raise _build_invalid_error(path.name, "is larger than 4 GiB")
        with path.open("rb") as stream:
            _check_signature(stream.read(_PROBE_BYTES), path.name)
        original = path.read_bytes()
        return _parse_source(path, SourceText(original, original))
    except FileNotFoundError:
        raise NwdError("NOT_FOUND", f"{path.name} does not exist.", "Check the path.") from None
    except OSError as error:
        raise _build_invalid_error(path.name, f"cannot be read: {error.strerror or error}") from None
    except StepSyntaxError as error:
        message = f"{path.name} cannot be parsed at {error}."
        raise NwdError("INVALID_FILE", message, "Correct that line, or export the file again.") from None
    except repair.UnsupportedSchemaError as error:
        declared = f"the schema {str(error)[:40]}, which is not supported" if str(error) else "no FILE_SCHEMA"
        raise NwdError(
            "INVALID_FILE", f"{path.name} declares {declared}.", "Export it as IFC2X3, IFC4 or IFC4X3."
        ) from None


def write_archive(path: Path, text: bytes, member_name: str, source_archive: bytes | None) -> None:
    """Write an .ifczip file to `path`: `source_archive` with `text` as its IFC member, or else a new `member_name`."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        if source_archive is None:
            archive.writestr(member_name, text)
            return
        with zipfile.ZipFile(io.BytesIO(source_archive)) as source:
            archive.comment, ifc_member = source.comment, _find_ifc_member(source, path.name)
            for member in source.infolist():
                if member is ifc_member:
                    archive.writestr(member.filename, text)
                    continue
                # Opening `member` for writing changes its offset, so it is opened for reading first.
                with source.open(member) as reader, archive.open(member, "w") as writer:
                    shutil.copyfileobj(reader, writer, CHUNK_BYTES)


def build_schema_error(name: str, part: str) -> NwdError:
    """Return the INVALID_FILE error for a schema violation in `part` of the file `name`."""
    return _build_invalid_error(name, f"breaks the IFC schema in {part}")


def _build_invalid_error(name: str, problem: str) -> NwdError:
    return NwdError("INVALID_FILE", f"{name} {problem}.", "Export or download the file again.")


def _find_ifc_member(archive: zipfile.ZipFile, archive_name: str) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(".ifc") and not member.filename.startswith("__MACOSX")
    ]
    if len(members) != 1:
        raise _build_invalid_error(archive_name, f"holds {len(members)} .ifc files instead of one")
    return members[0]


def _check_signature(head: bytes, name: str) -> None:
    if not head:
        raise _build_invalid_error(name, "is empty")
    if b"ISO-10303-21" not in head.upper():
        raise _build_invalid_error(name, "is not an IFC file: it does not start with ISO-10303-21 in ASCII")


def _parse_source(path: Path, source: SourceText) -> SourceFile:
    """Parse optimistically, and scan statement by statement only a file that shows signs of loss."""
    _check_signature(source.original[:_PROBE_BYTES], path.name)
    # IfcOpenShell opens a truncated file without an error, with whatever came before the cut.
    if END_KEYWORD not in source.original[-_PROBE_BYTES:].upper():
        raise _build_invalid_error(path.name, f"is truncated: it does not end with {END_KEYWORD.decode()}")
    text, encoding = repair.escape_non_ascii(source.original)
    text, schema = repair.normalize_schema(text)
    notes = [] if encoding == "utf-8" else [f"its text is not UTF-8, and is read as {encoding}"]

    def parse(step_text: bytes) -> _ParseResult:
        is_on_disk = step_text is source.original and source.archive is None
        return _parse_path(path) if is_on_disk else _parse_text(step_text)

    result = None if repair.has_lossy_escapes(text) else parse(text)
    max_id = 0
    if result is None or _has_signs_of_loss(result, text):
        repaired = repair.repair_statements(text, schema)
        if result is None or repaired.text is not text:
            result = None  # Frees the first parse before the second.
            result = parse(repaired.text)
        text, max_id = repaired.text, repaired.max_id
        notes += repaired.notes
    if result.file is None:
        problem = result.errors[0][:200]
        offset = _LOGGED_OFFSET.search(problem)
        raise StepSyntaxError(
            text, int(offset[1]) if offset else text.upper().find(b"HEADER"), _LOGGED_OFFSET.sub("", problem)
        )
    if max_id > result.file.get_max_id():
        # Raises the id counter, so that a new entity cannot take the id of one that was not read.
        result.file.remove(result.file.create("IfcActorRole", max_id))
    return SourceFile(
        result.file, hashlib.sha256(source.original).hexdigest(), source._replace(repaired=text, notes=notes)
    )


def _has_signs_of_loss(result: _ParseResult, text: bytes) -> bool:
    if result.file is None or any(map(_LOGGED_LOSS.search, result.errors)):
        return True
    # At unexpected text IfcOpenShell stops without logging anything, and so misses the last entity.
    last_start = _ENTITY_START.match(text, text.rfind(b"#", 0, max(text.rfind(b"="), 0)))
    return last_start is None or get_entity_or_none(result.file, int(last_start[1])) is None


def _parse_text(text: bytes) -> _ParseResult:
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory) / "model.ifc").write_bytes(text)
        return _parse_path(path)


def _parse_path(path: Path) -> _ParseResult:
    logger = ifcopenshell.ifcopenshell_wrapper.logger()
    logger.output_format(logger.FMT_INMEMORY)
    logger.verbosity(logger.LOG_WARNING)
    try:
        file, failure = ifcopenshell.open(path, ".ifc", logger=logger), []
        file.logger = logger  # The file keeps a bare C++ reference to it.
    except (ifcopenshell.Error, RuntimeError) as error:
        file, failure = None, [str(error)]
    errors = [entry.message for entry in logger.log_messages()]
    if file is None:
        # The error that stopped the parser is the last one with an offset; a header error has none.
        errors = [*reversed([error for error in errors if _LOGGED_OFFSET.search(error)]), *errors, *failure]
    return _ParseResult(file, errors)
