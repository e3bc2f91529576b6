"""Build the set-up ZIP from a Windows CPython and wheels. It runs on any system, in the development environment."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nwd_host.common.errors import NwdError
from nwd_installer.payload import collect_windows_python
from nwd_installer.setup_zip import write_setup_zip

CHECKOUT = Path(__file__).resolve().parents[1]


def run_uv(*arguments: object) -> None:
    if status := subprocess.call([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], cwd=CHECKOUT):
        raise typer.Exit(status)


def build_setup_zip(
    python: Annotated[Path, typer.Option(help="The directory of a 64-bit Windows CPython, 3.14 or later.")],
    wheels: Annotated[Path | None, typer.Option(help="Take the dependencies from this directory, not PyPI.")] = None,
    output: Annotated[Path, typer.Option(help="Where to write the ZIP.")] = CHECKOUT / "dist",
    compression: Annotated[int, typer.Option(min=0, max=9)] = 6,
) -> None:
    """Build the set-up ZIP. NWD_MCP_STAMP_FEED names the release feed that it checks for updates."""
    try:
        paths_file = next(name for name in collect_windows_python(python) if name.endswith("._pth"))
    except NwdError as error:
        raise typer.BadParameter(f"{error.message} {error.hint}") from None
    version = "3." + Path(paths_file).stem.removeprefix("python3")
    with tempfile.TemporaryDirectory() as temporary_directory:
        packages = Path(temporary_directory, "packages")
        run_uv("build", "--wheel", "--python", sys.executable, "--out-dir", temporary_directory)
        run_uv(
            *("pip", "install", "--python", sys.executable, "--target", packages, "--constraint", "constraints.txt"),
            *("--python-platform", "x86_64-pc-windows-msvc", "--python-version", version),
            *(("--no-index", "--find-links", wheels.resolve()) if wheels else ()),
            *Path(temporary_directory).glob("*.whl"),
        )
        print(write_setup_zip(python, packages, output, compression=compression))


if __name__ == "__main__":
    typer.run(build_setup_zip)
