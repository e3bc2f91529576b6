"""The files of a runtime: a private CPython, the libraries, and nwd-mcp itself. Nothing is downloaded."""

import os
import re
import site
import sys
import sysconfig
import tomllib
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import nwd_gateway
import nwd_host
import nwd_installer
from nwd_host.common.build_stamp import STAMP_NAME, read_build_stamp
from nwd_host.common.errors import NwdError
from nwd_installer.bundle_build import get_bundle_sources
from nwd_installer.manifest import MANIFEST_NAME, Manifest, compute_hashes, list_files, read_manifest

Sources = dict[str, Path | bytes]

WINDOWS_PACKAGES = "Lib/site-packages"
ZIP_RUNTIME = "runtime"

_UNUSED_LIBRARY = {"site-packages", "dist-packages", "test", "idlelib", "tkinter", "turtledemo", "ensurepip"}
# Windows 10 has the C runtime built in, and nothing here draws with Tk. Without _wmi, the `platform` module
# does not query WMI, which can hang.
_UNUSED_DLL = re.compile(r"api-ms-|ucrtbase|tcl|tk\d|_tkinter|_wmi|_test|_ctypes_test", re.IGNORECASE)
# Conda's Python finds these beside its own library, and the system's may be too old.
_LINKED_LIBRARIES = "bz2|crypto|expat|ffi|gcc_s|lzma|mpdec|sqlite3|ssl|uuid|z|zstd"
_UNUSED_FILE = re.compile(
    r"^(\.\.|bin|Scripts)/|(^|/)__pycache__/|\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)$"
    r"|^(win32comext|win32/(Demos|test|include|scripts)|[Pp]ythonwin|adodbapi|isapi)/"
    r"|^(numpy|pyarrow|shapely)/(.*/)?(tests|include)/|\.(pdb|lib|a|chm|pxd|pxi|pyx)$"
)


class Payload(NamedTuple):
    manifest: Manifest
    sources: Sources

    @classmethod
    def from_sources(cls, version: str, sources: Sources) -> Payload:
        """Create the payload of `version` by hashing `sources`."""
        return cls(Manifest(version=version, files=compute_hashes(sources)), sources)

    @classmethod
    def from_directory(cls, directory: Path) -> Payload:
        """Create the payload of the runtime in `directory`, from its manifest."""
        manifest = read_manifest(directory)
        return cls(manifest, {name: directory / name for name in manifest.files})


def collect_payload() -> Payload:
    """Return the payload of the running nwd-mcp: an unpacked setup ZIP, an installed runtime or a pip installation."""
    prefix = Path(sys.prefix)
    if (prefix / MANIFEST_NAME).exists() or (prefix.name == ZIP_RUNTIME and (prefix.parent / "install.ps1").exists()):
        return Payload.from_directory(prefix)
    if os.name == "nt":
        if sysconfig.get_platform() != "win-amd64":
            message = f"Navisworks needs a 64-bit x86 Python, and this one is {sysconfig.get_platform()}."
            raise NwdError("UNSUPPORTED", message, "Use the set-up ZIP, which brings its own.")
        python, packages = collect_windows_python(Path(sys.base_prefix)), WINDOWS_PACKAGES
    else:
        python, packages = _collect_posix_python(), site.getsitepackages(["/"])[-1].lstrip("/")
    files = collect_distribution_files(_resolve_dependencies()) | _collect_package_files()
    return Payload.from_sources(nwd_host.__version__, python | prefix_paths(packages, files))


def prefix_paths(directory: str, files: Sources) -> Sources:
    """Return `files` with `directory` prepended to each name."""
    return {f"{directory}/{name}": source for name, source in files.items()}


def collect_windows_python(python_home: Path) -> Sources:
    """Return the files of the Windows CPython in `python_home`: a python.org, uv or conda installation."""
    candidates = python_home.glob("python3*.dll")
    library = next((path for path in candidates if path.stem.removeprefix("python3").isdigit()), None)
    if library is None or not (python_home / "python.exe").is_file() or not (python_home / "Lib" / "os.py").is_file():
        message = f"{python_home} is not a full Windows CPython."
        raise NwdError("INVALID_ARGUMENT", message, "Pass the directory with python.exe, its DLL and Lib.")
    top_level_paths = [python_home / "python.exe", *python_home.glob("*.dll"), *python_home.glob("LICENSE*")]
    files: Sources = {path.name: path for path in top_level_paths}
    # Conda keeps OpenSSL and the like on PATH; beside the extension modules they are found without it.
    for pattern in ("Library/bin/*.dll", "DLLs/*.dll", "DLLs/*.pyd"):
        files |= {f"DLLs/{path.name}": path for path in python_home.glob(pattern) if path.name not in files}
    files = {name: path for name, path in files.items() if not _UNUSED_DLL.match(Path(name).name)}
    # With this file Python ignores PYTHONHOME, PYTHONPATH and the registry, which other programs often set.
    files[f"{library.stem}._pth"] = b"Lib\r\nDLLs\r\nLib\\site-packages\r\nimport site\r\n"
    return files | prefix_paths("Lib", _collect_standard_library(python_home / "Lib"))


def collect_distribution_files(distributions: Iterable[metadata.Distribution]) -> Sources:
    """Return the files of `distributions` that are needed at run time."""
    files: Sources = {}
    for distribution in distributions:
        if not distribution.files:
            message = f"The package {distribution.name} does not list its files, so it cannot be copied."
            raise NwdError("UNSUPPORTED", message, "Install nwd-mcp with pip in a virtual environment of its own.")
        listed = {file.as_posix(): Path(file.locate()) for file in distribution.files}
        files |= {name: path for name, path in listed.items() if not _UNUSED_FILE.search(name)}
    return files


def _collect_posix_python() -> Sources:
    standard_library = Path(os.__file__).parent
    files: Sources = {"bin/python3": Path(sys.executable).resolve()}
    directory, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
    library_pattern = re.compile(rf"lib(python{version}|{_LINKED_LIBRARIES})(\.so\.\d+(\.0)?|[.\d]*\.dylib)")
    files |= {f"lib/{path.name}": path for path in Path(directory).glob("lib*") if library_pattern.fullmatch(path.name)}
    return files | prefix_paths(
        f"{sys.platlibdir}/{standard_library.name}", _collect_standard_library(standard_library)
    )


def _collect_standard_library(directory: Path) -> Sources:
    files: Sources = {}
    for parent, subdirectories, names in os.walk(directory):
        unused = {"__pycache__", *(_UNUSED_LIBRARY if Path(parent) == directory else ())}
        subdirectories[:] = [name for name in subdirectories if name not in unused and not name.startswith("config-")]
        paths = [Path(parent, name) for name in names]
        files |= {path.relative_to(directory).as_posix(): path for path in paths if path.is_file()}
    return files


def _collect_package_files() -> Sources:
    """Return nwd-mcp's files from their import locations, which works for a checkout and for a wheel."""
    directories = {module.__name__: Path(module.__path__[0]) for module in (nwd_gateway, nwd_host, nwd_installer)}
    directories["nwd_installer/bundle_sources"] = get_bundle_sources()
    files: Sources = {f"nwd_host/{STAMP_NAME}": read_build_stamp(nwd_host.__version__).to_json().encode()}
    for package, directory in directories.items():
        files |= {
            f"{package}/{name}": path for name, path in list_files(directory).items() if "__pycache__" not in name
        }
    return files


def _resolve_dependencies() -> Iterator[metadata.Distribution]:
    """Yield only nwd-mcp's transitive dependencies: the user's environment may contain other packages."""
    project = Path(__file__).parents[2] / "pyproject.toml"
    if get_bundle_sources().parent == project.parent:
        direct_requirements = tomllib.loads(project.read_text(encoding="utf-8"))["project"]["dependencies"]
    else:
        direct_requirements = metadata.requires("nwd-mcp")
    pending = [(line, "") for line in direct_requirements]
    visited = set()
    while pending:
        line, parent_extra = pending.pop()
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate({"extra": parent_extra}):
            continue
        for extra in ("", *requirement.extras):
            if (key := (canonicalize_name(requirement.name), extra)) not in visited:
                visited.add(key)
                distribution = _find_distribution(requirement.name)
                pending += [(dependency, extra) for dependency in distribution.requires or ()]
                if not extra:
                    yield distribution


def _find_distribution(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        message = f"nwd-mcp needs the package {name}, which this Python does not have."
        raise NwdError("NOT_FOUND", message, "Install nwd-mcp again, with its dependencies.") from None
