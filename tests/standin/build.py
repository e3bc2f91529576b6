"""Builds of the stand-in and the bundle for a year, cached in the temporary directory by a hash of their sources."""

import getpass
import hashlib
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from nwd_host import __version__
from nwd_host.common.installations import Installation
from nwd_installer import bundle_build, python_runtime
from tests.standin import line_coverage

MONO = [] if os.name == "nt" else ["mono", "--debug"]
SOURCES = Path(__file__).with_name("csharp")
CACHE = Path(tempfile.gettempdir(), f"nwd-mcp-standin-{getpass.getuser()}")

API = "Autodesk.Navisworks.Api"
_EXTRA_REFERENCES = {"Autodesk.Navisworks.ComApi": ["Autodesk.Navisworks.Interop.ComApi"]}


def require_mono():
    """Skip the test, or fail it in CI, if Mono or Xvfb is missing."""
    missing = [] if os.name == "nt" else [name for name in ("mono", "mcs", "Xvfb") if not shutil.which(name)]
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing} not found: scripts/test installs them")


def hash_sources(*parts):
    """Return a hash of `parts`: the names and contents of files and directories, and the text of other values."""
    digest = hashlib.sha256()
    for part in parts:
        for entry in sorted(part.rglob("*")) if isinstance(part, Path) and part.is_dir() else [part]:
            digest.update(entry.read_bytes() if isinstance(entry, Path) and entry.is_file() else b"")
            digest.update(str(entry.name if isinstance(entry, Path) else entry).encode())
    return digest.hexdigest()[:16]


def build_cached(name, populate_directory):
    """Return the cache directory `name`. If it is missing, `populate_directory(path)` creates its contents."""
    directory = CACHE / name
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not directory.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as temporary_directory:
                (temporary_path := Path(temporary_directory, name)).mkdir()
                populate_directory(temporary_path)
                temporary_path.rename(directory)
    return directory


@cache
def compile_assembly(name, year):
    """Compile csharp/`name` for `year` and return its path. Each assembly references the API and its internals."""
    references = [
        compile_assembly(dependency, year)
        for dependency in ([] if name == API else [API, *_EXTRA_REFERENCES.get(name, [])])
    ]
    file_name = f"{name}.exe" if name == "Roamer" else f"{name}.dll"

    def populate_directory(directory):
        all_references = [*references, "System.Web.Extensions.dll"]
        bundle_build.compile_csharp(
            SOURCES / name, directory / file_name, all_references, bundle_build.get_year_symbols(year)
        )

    return (
        build_cached(
            f"{name}-{year}-{hash_sources(SOURCES / name, *(reference.parent.name for reference in references))}",
            populate_directory,
        )
        / file_name
    )


@cache
def build_installation(year, edition="Manage"):
    """Return an installation of `year` and `edition` in Autodesk's layout. Simulate has no Clash Detective."""
    require_mono()
    names = [source.name for source in sorted(SOURCES.iterdir()) if edition == "Manage" or "Clash" not in source.name]
    files = [compile_assembly(name, year) for name in names]
    product = f"Navisworks {edition} {year}"

    def populate_directory(directory):
        (directory / product).mkdir()
        for file in files:
            shutil.copy(file, directory / product)

    directory = build_cached(
        f"program-{hash_sources(product, *(file.parent.name for file in files))}", populate_directory
    )
    return Installation(year, edition, directory / product)


@cache
def describe_current_python():
    runtime = python_runtime.describe_runtime(Path(sys.executable))
    runtime.paths[:0] = line_coverage.PYTHON_PATH
    return runtime


def install_bundle(appdata, *installations):
    """Install the bundle for `installations` under `appdata`, configured for this Python, and return its path."""
    bundle = appdata / "Autodesk" / "ApplicationPlugins" / bundle_build.BUNDLE_NAME
    options = ["-debug", "-optimize-"] if line_coverage.DATA_DIRECTORY else []
    for installation in installations:
        source_hash = hash_sources(
            bundle_build.get_bundle_sources(), Path(bundle_build.__file__), installation.directory.parent.name, *options
        )
        build_directory = build_cached(
            f"bundle-{source_hash}",
            lambda directory, installation=installation: bundle_build.compile_bundle(directory, installation, *options),
        )
        shutil.copytree(build_directory, bundle, dirs_exist_ok=True)
    modules = {installation: bundle_build.get_module_path(installation) for installation in installations}
    (bundle / "PackageContents.xml").write_bytes(bundle_build.build_manifest_xml(modules, __version__))
    python_runtime.write_runtime_file(bundle, describe_current_python())
    return bundle
