"""The version tree that edits create for one IFC file, and the patch between any two versions."""

import hashlib
from dataclasses import dataclass, field

from pydantic_core import to_json

from nwd_host.common.caches import Caches
from nwd_host.ifc.associations import PROPERTY_CLASSES
from nwd_host.ifc.changes import Change, Snapshots
from nwd_host.ifc.tree import get_class_lineage

_NON_GEOMETRIC_CLASSES = frozenset(
    {*PROPERTY_CLASSES, "IfcOwnerHistory", "IfcPerson", "IfcOrganization", "IfcPersonAndOrganization"}
)


@dataclass(frozen=True, eq=False)
class Version:
    content_hash: str
    geometry_hash: str
    """Unlike `content_hash`, unchanged by an edit that affects only property and quantity sets."""
    parent: Version | None = None
    change: Change | None = None
    depth: int = 0
    caches: Caches = field(default_factory=Caches, repr=False)

    def create_child(self, change: Change, schema: str) -> Version:
        """Return the version that results from applying `change` to this one, in a file of `schema`."""
        content_hash = hash_edit(self.content_hash, change.after)
        classes = {
            snapshot[0]
            for snapshots in change
            for entity_id, snapshot in snapshots.items()
            if snapshot and entity_id > 0
        }
        is_geometry_unchanged = all(
            _NON_GEOMETRIC_CLASSES.intersection(get_class_lineage(schema, name)) for name in classes
        )
        return Version(
            content_hash, self.geometry_hash if is_geometry_unchanged else content_hash, self, change, self.depth + 1
        )

    def compute_patch(self, target: Version) -> Snapshots:
        """Return the snapshots that turn a file of this version into one of the version `target`."""
        source, backward, forward = self, [], []
        while source is not target:
            deeper = source if source.depth >= target.depth else target
            assert deeper.parent and deeper.change, "versions of one file have a common ancestor"
            if deeper is source:
                backward.append(deeper.change.before)
                source = deeper.parent
            else:
                forward.append(deeper.change.after)
                target = deeper.parent
        return {
            entity_id: snapshot
            for snapshots in (*backward, *reversed(forward))
            for entity_id, snapshot in snapshots.items()
        }


def hash_edit(content_hash: str, snapshots: Snapshots) -> str:
    """Return the content hash that follows `content_hash` when `snapshots` are applied."""
    return hashlib.sha256(content_hash.encode() + to_json(snapshots)).hexdigest()
