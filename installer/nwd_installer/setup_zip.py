"""The setup ZIP, for users without Python. `scripts/build_setup_zip.py` collects the packages and calls this."""

import zipfile
from importlib import metadata
from pathlib import Path

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.common.build_stamp import get_setup_zip_name
from nwd_installer.manifest import MANIFEST_NAME, compute_hash
from nwd_installer.payload import (
    WINDOWS_PACKAGES,
    ZIP_RUNTIME,
    Payload,
    collect_distribution_files,
    collect_windows_python,
    prefix_paths,
)


def write_setup_zip(python_home: Path, packages: Path, output_directory: Path, *, compression: int = 6) -> Path:
    """Write the ZIP to `output_directory` at the deflate level `compression`, and return its path.

    `packages` contains nwd-mcp and its dependencies, installed for the Windows Python in `python_home`.
    """
    distributions = {distribution.name: distribution for distribution in metadata.distributions(path=[str(packages)])}
    sources = collect_windows_python(python_home) | prefix_paths(
        WINDOWS_PACKAGES, collect_distribution_files(distributions.values())
    )
    payload = Payload.from_sources(distributions["nwd-mcp"].version, sources)
    entries = prefix_paths(ZIP_RUNTIME, sources | {MANIFEST_NAME: payload.manifest.model_dump_json(indent=0).encode()})
    entries["install.ps1"] = Path(__file__).with_name("install.ps1")

    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / get_setup_zip_name(payload.manifest.version)
    with replace_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, source in sorted(entries.items()):
            content = source if isinstance(source, bytes) else source.read_bytes()
            # ZipInfo's fixed date makes the same inputs give the same ZIP.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compression)
    path.with_suffix(".zip.sha256").write_bytes(f"{compute_hash(path)}  {path.name}\n".encode())
    return path
