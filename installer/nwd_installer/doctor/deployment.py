"""Checks of the components on disk: settings, Navisworks, runtime, launcher and bundle."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from nwd_host.common.errors import NwdError
from nwd_host.common.installations import YEARS, Installation
from nwd_host.common.settings import get_data_root, load_settings
from nwd_installer import plugins, runtime
from nwd_installer.bundle_build import BUNDLE_NAME
from nwd_installer.doctor.finding import Finding
from nwd_installer.launcher import read_launcher_runtime
from nwd_installer.layout import Layout
from nwd_installer.state import Installed, Release, read_package_contents

REINSTALL_HINT = "Run `nwd-mcp install`, then restart Navisworks."


def check_settings() -> Finding:
    """Check that the environment variables and config.json are valid."""
    try:
        load_settings()
    except NwdError as error:
        return Finding("settings", "broken", error.message, error.hint)
    return Finding("settings", "ok", f"The data folder is {get_data_root()}")


def check_registry(installations: Sequence[Installation]) -> Iterator[Finding]:
    """Yield a finding for each of `installations`, or a note if there is none."""
    yield from (
        Finding("registry", "ok", f"{installation.product} in {installation.directory}")
        for installation in installations
    )
    if not installations:
        fix = "IFC files need none. If one is installed, run `nwd-mcp install --navisworks-dir FOLDER`."
        yield Finding("registry", "note", f"No Navisworks Manage or Simulate {YEARS[0]} to {YEARS[-1]} was found.", fix)


def check_runtime(layout: Layout, installed: Installed) -> Iterator[Finding]:
    """Check the launcher of `layout`, and each runtime that the current release of `installed` uses."""
    current = installed.current
    for name in sorted({current.runtime, *(plugin.runtime for plugin in current.plugins)}):
        if damaged := runtime.verify_runtime(layout.runtimes / name):
            text = f"{len(damaged)} file(s) of {name} are missing or changed, such as {damaged[0]}."
            fix = "Look in your virus scanner's quarantine, then install again from the set-up ZIP or with pip."
            yield Finding("runtime", "broken", text, fix)
        else:
            yield Finding("runtime", "ok", f"{name} matches its manifest.")
    if read_launcher_runtime(layout) is None:
        yield Finding(
            "runtime", "broken", f"The launcher {layout.launcher} is missing or leads nowhere.", REINSTALL_HINT
        )


def check_bundle(
    layout: Layout, installed: Installed | None, installations: Sequence[Installation]
) -> Iterator[Finding]:
    """Check that the bundle of `layout` matches `installed`, and has a plug-in for each of `installations`."""
    if not installations:
        return
    deployed = read_package_contents(layout)
    if installed is None or not deployed:
        yield Finding("bundle", "broken", f"The bundle is missing from {layout.bundle.parent}", REINSTALL_HINT)
    elif deployed != installed.current.build_package_contents():
        yield Finding(
            "bundle", "broken", f"{layout.package_contents} is not the one that was installed.", REINSTALL_HINT
        )
    else:
        yield from (_check_plugin(layout, installed.current, navisworks) for navisworks in installations)
    for duplicate in _find_duplicate_plugins(layout, installations):
        yield Finding("bundle", "broken", f"Navisworks would also load the copy in {duplicate}", "Delete that folder.")


def _check_plugin(layout: Layout, release: Release, navisworks: Installation) -> Finding:
    plugin = release.find_plugin(navisworks)
    if plugin is None:
        problem = "has no plug-in: it was installed later, or the plug-in did not compile"
    elif not plugins.is_intact(layout, plugin):
        problem = "has a plug-in with missing or changed files"
    elif not plugins.is_compatible(plugin, navisworks):
        problem = "has a plug-in that was built for another Navisworks update"
    elif plugin.runtime != release.runtime:
        problem = f"still has the plug-in of {plugin.runtime}, because the newer one did not compile"
    else:
        return Finding("bundle", "ok", f"{navisworks.product} has a plug-in built for it.")
    return Finding("bundle", "broken", f"{navisworks.product} {problem}.", REINSTALL_HINT)


def _find_duplicate_plugins(layout: Layout, installations: Sequence[Installation]) -> list[Path]:
    candidates = [installation.directory / "Plugins" / "NwdMcp" for installation in installations]
    candidates += [other for other in layout.bundle.parent.glob("*nwd-mcp*.bundle") if other != layout.bundle]
    if program_data := os.environ.get("PROGRAMDATA"):
        candidates.append(Path(program_data, "Autodesk", "ApplicationPlugins", BUNDLE_NAME))
    return [path for path in candidates if path.is_dir()]
