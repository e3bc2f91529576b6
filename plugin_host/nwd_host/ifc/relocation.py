"""Finding a document's models again after their directory was moved while it was open."""

import os
from pathlib import Path

from nwd_host.common.file_stamp import read_file_stamp
from nwd_host.common.native_paths import resolve_path
from nwd_host.ifc.model import IfcModel


def find_moved_file(model: IfcModel, old_project: Path | None, new_project: Path) -> Path | None:
    """Return the new path of `model` if it moved with its project from `old_project` to `new_project`, else None."""
    if model.path.exists():
        return None
    if old_project and not old_project.exists() and old_project.anchor.lower() == model.path.anchor.lower():
        candidate = resolve_path(new_project.parent / os.path.relpath(model.path, old_project.parent))
        if candidate.is_file():
            return candidate
    # Without a project path, only the same name, size and modification time identify the file.
    parts = model.path.parts
    candidates = (base.joinpath(*parts[start:]) for base in new_project.parents for start in range(1, len(parts)))
    return next((path for path in candidates if model.stamp and read_file_stamp(path) == model.stamp), None)
