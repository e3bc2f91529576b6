"""Identifies the build of nwd-mcp that a process runs."""

import hashlib
from functools import cache
from pathlib import Path

import nwd_host
from nwd_host.common.build_stamp import read_build_stamp
from nwd_host.contract.primitive import Message, Read


class Build(Message):
    version: str
    source_revision: str | None
    file_hash: str
    """SHA-256 over the names and contents of the package's Python files."""
    development: bool


class ReadBuild(Read[Build]):
    immediate = True
    needs_document = False


def hash_sources(package: Path) -> str:
    """Return the SHA-256 of the relative paths and contents of the Python files below the directory `package`."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update(name.encode() + b"\0" + hashlib.sha256((package / name).read_bytes()).digest())
    return digest.hexdigest()


@cache
def read_host_build() -> Build:
    """Return the build of the `nwd_host` package, the only part of nwd-mcp that a host imports."""
    stamp = read_build_stamp(nwd_host.__version__)
    return Build(
        version=nwd_host.__version__,
        source_revision=stamp.revision,
        file_hash=hash_sources(Path(nwd_host.__file__).parent),
        development=not stamp.release,
    )
