"""The builds of the gateway and of the connected plug-in."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import nwd_gateway
from nwd_gateway.session.target import Target
from nwd_host.contract.build import Build, ReadBuild, hash_sources, read_host_build


@cache
def get_gateway_build() -> Build:
    """Return this gateway's build, with the hash of its own sources."""
    return read_host_build().model_copy(update={"file_hash": hash_sources(Path(nwd_gateway.__file__).parent)})


def read_plugin_build(target: Target) -> Build | None:
    """Return the build of `target`, or None if it cannot report one. This blocks on an unresponsive host."""
    return target.call(ReadBuild()) if ReadBuild.__name__ in target.connection.primitive_names else None


def is_same_build(plugin_version: str, plugin: Build | None) -> bool | None:
    """Return whether `plugin` has the files that this gateway was shipped with, or None if that is unknown.

    Without `plugin`, only a different `plugin_version` is conclusive.
    """
    shipped = read_host_build()
    if plugin is None:
        return None if plugin_version == shipped.version else False
    return (plugin.version, plugin.file_hash) == (shipped.version, shipped.file_hash)


def compute_tool_fingerprint(names: Iterable[str]) -> str:
    """Return the SHA-256 of the sorted `names` joined by line feeds, which any client can compute from its list."""
    return hashlib.sha256("\n".join(sorted(names)).encode()).hexdigest()
