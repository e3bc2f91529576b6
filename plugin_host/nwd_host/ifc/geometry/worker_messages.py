"""The messages between the host and the meshing worker."""

from pathlib import Path
from typing import Literal, NamedTuple

from nwd_host.ifc.geometry.recipe import Recipe, StepSolid

IDLE_TIMEOUT_S = 90.0
"""The worker exits after this long without a request."""


class StepText(NamedTuple):
    """An IFC file, for the kernels that parse it themselves."""

    text: bytes
    max_entity_id: int
    meters_per_unit: float


class MeshRequest(NamedTuple):
    recipes: dict[int, Recipe | None]
    """By the product's STEP id. OpenCASCADE meshes a product without a recipe as a whole."""
    source: StepText | None
    """None if no recipe refers to the file."""
    use_ifclite: bool
    use_reference: bool
    """If true, each outcome is sent separately and in order, which identifies the product that causes a crash. If
    false, the products that need OpenCASCADE are omitted."""
    timeout_s: float
    """The worker exits after this long without a result."""


class TessellationRequest(NamedTuple):
    """The solids that ifclite can tessellate while the host plans the recipes."""

    source: StepText | None
    """None if there are no solids."""
    solids: list[StepSolid]
    timeout_s: float
    """As in `MeshRequest`."""


class PrefetchRequest(NamedTuple):
    """Input and output are files, so that no process blocks on a full pipe while the host parses its next model.

    The worker deletes the two input files.
    """

    tessellation_path: Path
    """A pickled `TessellationRequest`."""
    recipes_path: Path
    """Pickled recipes by STEP id. The file is complete when the host sends "planned"."""
    cache_path: Path


Signal = Literal["ready", "finished"]
"""The worker's messages other than batches."""
