"""The plug-in builds in the bundle. Navisworks locks a loaded assembly, so each build has its own directory."""

import secrets
import shutil
from collections.abc import Sequence

from nwd_host.common.installations import API_ASSEMBLY, Installation, find_installations
from nwd_installer.bundle_build import compile_bundle
from nwd_installer.layout import Layout
from nwd_installer.manifest import compute_hash, compute_hashes, find_damaged_files, list_files
from nwd_installer.python_runtime import PythonRuntime, write_runtime_file
from nwd_installer.state import Installed, Plugin


def find_served_installations(
    installed: Installed | None, extra_installations: Sequence[Installation] = ()
) -> list[Installation]:
    """Return the registered installations, those recorded in `installed`, and `extra_installations`."""
    recorded = [plugin.installation for plugin in installed.current.plugins] if installed else []
    existing = [navisworks for navisworks in recorded if (navisworks.directory / API_ASSEMBLY).is_file()]
    return sorted(
        {
            navisworks.product: navisworks for navisworks in [*find_installations(), *existing, *extra_installations]
        }.values()
    )


def is_intact(layout: Layout, plugin: Plugin) -> bool:
    """Return whether the files of `plugin` in `layout` match their recorded hashes."""
    return not find_damaged_files(layout.builds / plugin.build, plugin.files)


def is_compatible(plugin: Plugin, navisworks: Installation) -> bool:
    """Return whether `plugin` was compiled against the API assembly of `navisworks`, which an update can change."""
    return plugin.navisworks == navisworks.directory and plugin.api_hash == compute_hash(
        navisworks.directory / API_ASSEMBLY
    )


def build_plugin(layout: Layout, navisworks: Installation, runtime: str, embedding: PythonRuntime) -> Plugin:
    """Compile a plug-in for `navisworks` into `layout`. It starts the runtime `runtime` as `embedding` describes."""
    directory = layout.builds / f"{navisworks.year}-{secrets.token_hex(4)}"
    try:
        module = compile_bundle(directory, navisworks)
        write_runtime_file(directory, embedding)
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise
    return Plugin(
        year=navisworks.year,
        edition=navisworks.edition,
        navisworks=navisworks.directory,
        api_hash=compute_hash(navisworks.directory / API_ASSEMBLY),
        runtime=runtime,
        build=directory.name,
        module=module.relative_to(layout.bundle).as_posix(),
        files=compute_hashes(list_files(directory)),
    )
