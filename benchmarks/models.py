"""Generated models, cached between runs because the large ones take a minute to write."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import campus
from nwd_gateway.cli import demo
from nwd_gateway.cli.demo.building import Building, write_building


def generate_building(element_count: int, *, reissued: bool = False) -> Building:
    """Return the demo building with about `element_count` elements; its second revision if `reissued`."""
    storeys = 3 if element_count < 2000 else 10
    bays = max(1, round((element_count / storeys / 8) ** 0.5))
    directory = _build_cached(
        sorted(Path(demo.__file__).parent.glob("[bi]*.py")),
        f"{bays}-{storeys}-{reissued:d}",
        lambda temporary_path: write_building(temporary_path, bays, storeys, reissued=reissued),
    )
    return Building(directory / "structure.ifc", directory / "services.ifc")


def generate_campus(paths: Sequence[Path], copies: int) -> list[Path]:
    """Return uncompressed copies of the IFC files at `paths`, each with `copies` copies of its building."""
    names = [path.with_suffix(".ifc").name for path in paths]

    def write_files(temporary_path: Path) -> None:
        for path, name in zip(paths, names, strict=True):
            campus.write_campus(path, copies, temporary_path / name)

    directory = _build_cached([Path(campus.__file__), *paths], f"{copies}", write_files)
    return [directory / name for name in names]


def _build_cached(sources: Sequence[Path], variant: str, write: Callable[[Path], object]) -> Path:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    directory = Path(tempfile.gettempdir()) / "nwd-mcp-benchmarks" / f"{digest[:10]}-{variant}"
    if not directory.exists():
        directory.parent.mkdir(exist_ok=True)
        write(temporary_path := Path(tempfile.mkdtemp(dir=directory.parent)))
        temporary_path.rename(directory)
    return directory
