"""Compiling the bundle against the user's Navisworks assemblies, with the C# compiler that Windows ships."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from nwd_host.common.errors import NwdError
from nwd_host.common.installations import API_ASSEMBLY, YEARS, Installation

BUNDLE_NAME = "nwd-mcp.bundle"

_OPTIONAL_ASSEMBLIES = ("Clash", "Timeliner", "Takeoff", "ComApi", "Interop.ComApi")
_FRAMEWORK_ASSEMBLIES = ("Core", "Data", "Drawing", "Runtime.Serialization", "Windows.Forms", "Xml", "Xml.Linq")
_OTHER_LANGUAGES = ("de-DE", "es-ES", "fr-FR", "it-IT", "ja-JP", "ko-KR", "pt-BR", "ru-RU", "zh-CN")
_PLATFORMS = {"Manage": "NAVMAN", "Simulate": "NAVSIM"}


def get_module_path(installation: Installation) -> str:
    """Return the assembly's path in a build for `installation`. Manage and Simulate of one year can coexist."""
    return f"Contents/{installation.year}{'' if installation.edition == 'Manage' else '-simulate'}/NwdMcp.dll"


def get_bundle_sources() -> Path:
    """Return the directory of the bundle's C# sources, in a wheel or in a checkout."""
    packaged_directory = Path(__file__).with_name("bundle_sources")
    return packaged_directory if packaged_directory.is_dir() else Path(__file__).parents[2] / "bundle"


def find_compiler() -> Path | None:
    """Return the path of csc.exe on Windows and of Mono's mcs elsewhere, or None if it is missing."""
    if os.name == "nt":
        csc = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "Microsoft.NET/Framework64/v4.0.30319/csc.exe")
        return csc if csc.is_file() else None
    mcs = shutil.which("mcs")
    return Path(mcs) if mcs else None


def get_year_symbols(year: int) -> list[str]:
    """Return the preprocessor symbols of `year`: NW2025 in 2025 only, NW2025_OR_LATER from 2025 on."""
    return [f"NW{year}", *(f"NW{earlier_year}_OR_LATER" for earlier_year in range(YEARS[0], year + 1))]


def compile_csharp(
    sources: Path, output: Path, references: Iterable[Path | str], symbols: Sequence[str], *options: str
) -> None:
    """Compile the .cs files below `sources` to `output` as C# 5, against the .NET Framework and `references`.

    `symbols` are the preprocessor symbols to define, and `options` are passed to the compiler.
    """
    compiler = find_compiler()
    if compiler is None:
        hint = "Turn on .NET Framework 4.8 in Windows Features; elsewhere, install Mono."
        raise NwdError("UNSUPPORTED", "No C# compiler was found.", hint)
    output.parent.mkdir(parents=True, exist_ok=True)
    command = [
        str(compiler),
        *(["-utf8output"] if os.name == "nt" else ["-sdk:4.8"]),
        *("-nologo", "-noconfig", "-langversion:5", "-optimize+", "-codepage:65001", *options),
        f"-target:{'winexe' if output.suffix == '.exe' else 'library'}",
        f"-out:{output.absolute()}",
        f"-define:{';'.join(symbols)}",
        "-reference:System.dll",
        *(f"-reference:System.{name}.dll" for name in _FRAMEWORK_ASSEMBLIES),
        *(f"-reference:{reference}" for reference in references),
        *(str(path.relative_to(sources)) for path in sorted(sources.rglob("*.cs"))),
    ]
    result = subprocess.run(command, cwd=sources, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode:
        lines = (result.stdout + result.stderr).decode(errors="replace").splitlines()
        errors = "\n".join([line for line in lines if "error" in line][:20] or lines[:20])
        raise NwdError("HOST_ERROR", f"{output.name} did not compile:\n{errors}", "Please report these lines.")


def compile_bundle(bundle: Path, navisworks: Installation, *compiler_options: str) -> Path:
    """Build the assembly for `navisworks` into the directory `bundle`, with its resources, and return its path."""
    api = navisworks.directory / API_ASSEMBLY
    if not api.is_file():
        raise NwdError("NOT_FOUND", f"{navisworks.directory} has no {api.name}.", "Pass the directory of Roamer.exe.")
    libraries = {part: navisworks.directory / f"Autodesk.Navisworks.{part}.dll" for part in _OPTIONAL_ASSEMBLIES}
    present = {part: path.absolute() for part, path in libraries.items() if path.is_file()}
    symbols = [*get_year_symbols(navisworks.year), *(f"HAS_{part.upper().replace('.', '_')}" for part in present)]
    output = bundle / get_module_path(navisworks)
    compile_csharp(get_bundle_sources(), output, [api.absolute(), *present.values()], symbols, *compiler_options)
    if (resources := get_bundle_sources() / "resources").is_dir():
        shutil.copytree(resources, output.parent, copy_function=shutil.copyfile, dirs_exist_ok=True)
        # A ribbon tab whose layout is not in the directory of Navisworks' UI language may silently not appear.
        for language in _OTHER_LANGUAGES:
            shutil.copytree(
                resources / "en-US", output.parent / language, copy_function=shutil.copyfile, dirs_exist_ok=True
            )
    return output


def build_manifest_xml(modules: Mapping[Installation, str], version: str) -> bytes:
    """Return PackageContents.xml for `version`. `modules` has each assembly's path relative to the bundle."""
    package = ElementTree.Element(
        "ApplicationPackage",
        SchemaVersion="1.0",
        AutodeskProduct="Navisworks",
        ProductType="Application",
        Name="nwd-mcp",
        AppVersion=version,
        ProductCode="{6F0D2C5B-8B0E-4F57-9A41-3D7C1E52A9B4}",
    )
    ElementTree.SubElement(package, "CompanyDetails", Name="nwd-mcp")
    for installation, module in sorted(modules.items()):
        series = f"Nw{installation.year - 2003}"
        components = ElementTree.SubElement(
            package, "Components", Description=f"{installation.edition} {installation.year}"
        )
        requirements = {
            "OS": "Win64",
            "Platform": _PLATFORMS[installation.edition],
            "SeriesMin": series,
            "SeriesMax": series,
        }
        ElementTree.SubElement(components, "RuntimeRequirements", requirements)
        entry = {"AppName": "nwd-mcp", "AppType": "ManagedPlugin", "ModuleName": f"./{module}"}
        ElementTree.SubElement(components, "ComponentEntry", entry)
    ElementTree.indent(package)
    xml: bytes = ElementTree.tostring(package, encoding="utf-8", xml_declaration=True)
    return xml
