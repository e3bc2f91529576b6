"""Install, upgrade and rollback. A release is written beside the current one, then activated atomically."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nwd_host.common.errors import NwdError
from nwd_host.common.installations import YEARS, Installation
from nwd_installer import plugins, runtime
from nwd_installer.launcher import read_launcher_runtime, write_launcher
from nwd_installer.layout import Layout
from nwd_installer.payload import Payload
from nwd_installer.removal import remove_unused
from nwd_installer.state import Installed, Plugin, Release, read_installed, read_package_contents, switch_release

Reporter = Callable[[str], None]

_RESTART_NOTE = "Navisworks and MCP clients that are open keep the version they have until they are restarted."


@dataclass(frozen=True)
class InstallPlan:
    layout: Layout
    payload: Payload
    installed: Installed | None
    files: list[str]
    """The files of the runtime that must be written."""
    reused_plugins: list[Plugin]
    to_compile: list[Installation]

    @property
    def runtime(self) -> str:
        return self.payload.manifest.runtime_name

    @property
    def is_up_to_date(self) -> bool:
        release = self.build_release(self.reused_plugins)
        return (
            not (self.files or self.to_compile)
            and self.installed is not None
            and self.installed.current == release
            and read_package_contents(self.layout) == release.build_package_contents()
            and read_launcher_runtime(self.layout) is not None
        )

    def build_release(self, built: Sequence[Plugin]) -> Release:
        """Return the record of the planned release, with the plug-ins `built`."""
        ordered = tuple(sorted(built, key=lambda plugin: plugin.installation))
        return Release(version=self.payload.manifest.version, runtime=self.runtime, plugins=ordered)

    def format_lines(self) -> Iterator[str]:
        """Yield the description of the plan, one step per line."""
        action = f"write {len(self.files)} files to" if self.files else "keep"
        yield f"Runtime: {action} {self.layout.runtimes / self.runtime}"
        yield from (f"{plugin.installation.product}: keep its plug-in" for plugin in self.reused_plugins)
        yield from (
            f"{navisworks.product}: compile the plug-in against {navisworks.directory}"
            for navisworks in self.to_compile
        )
        if self.reused_plugins or self.to_compile:
            yield f"Bundle: {self.layout.bundle}"
        else:
            yield (
                f"No Navisworks {YEARS[0]} to {YEARS[-1]} was found, so there is no plug-in; IFC files need none. "
                "If one is installed, name its folder with --navisworks-dir."
            )
        yield f"Launcher: {self.layout.launcher}"
        if self.installed and self.installed.current.runtime != self.runtime:
            yield f"Kept for rollback: {self.installed.current.runtime}"


def plan_install(layout: Layout, payload: Payload, extra_installations: Sequence[Installation] = ()) -> InstallPlan:
    """Plan installing `payload` at `layout`, for the known and `extra_installations`. Nothing is written."""
    installed = read_installed(layout)
    name = payload.manifest.runtime_name
    reused_plugins, to_compile = [], []
    for navisworks in plugins.find_served_installations(installed, extra_installations):
        plugin = installed.current.find_plugin(navisworks) if installed else None
        if (
            plugin
            and plugin.runtime == name
            and plugins.is_compatible(plugin, navisworks)
            and plugins.is_intact(layout, plugin)
        ):
            reused_plugins.append(plugin)
        else:
            to_compile.append(navisworks)
    return InstallPlan(
        layout,
        payload,
        installed,
        runtime.list_files_to_write(layout.runtimes / name, payload),
        reused_plugins,
        to_compile,
    )


def apply_install_plan(plan: InstallPlan, report: Reporter) -> list[Installation]:
    """Execute `plan`, with progress messages to `report`. Return the installations that failed to compile."""
    layout, installed = plan.layout, plan.installed
    try:
        if plan.files:
            runtime.write_files(layout.runtimes / plan.runtime, plan.payload, plan.files)
        if plan.files or not installed or installed.current.runtime != plan.runtime:
            report("Checking that the runtime starts...")
            runtime.check_runtime_starts(layout.runtimes / plan.runtime)
        built, failed = _compile_plugins(plan, report)
        release = plan.build_release(
            [
                *plan.reused_plugins,
                *built,
                *_select_fallback_plugins(plan, failed, any_built=bool(plan.reused_plugins or built)),
            ]
        )
        # Repairing a version, or adding a year to it, must not discard the rollback target.
        previous = installed and (
            installed.previous if installed.current.runtime == plan.runtime else installed.current
        )
        switch_release(layout, installed, Installed(current=release, previous=previous))
        write_launcher(layout, plan.runtime)
    finally:
        remove_unused(layout)
    report(f"Installed nwd-mcp {release.version}. {_RESTART_NOTE}")
    return failed


def _compile_plugins(plan: InstallPlan, report: Reporter) -> tuple[list[Plugin], list[Installation]]:
    built: list[Plugin] = []
    failed: list[Installation] = []
    if plan.to_compile:
        embedding = runtime.describe_embedded_runtime(plan.layout.runtimes / plan.runtime)
        for navisworks in plan.to_compile:
            try:
                built.append(plugins.build_plugin(plan.layout, navisworks, plan.runtime, embedding))
                report(f"{navisworks.product}: compiled.")
            except NwdError as error:
                failed.append(navisworks)
                report(f"{navisworks.product}: FAILED. {error.message}\n{error.hint}")
    return built, failed


def _select_fallback_plugins(plan: InstallPlan, failed: Sequence[Installation], *, any_built: bool) -> list[Plugin]:
    """Return the existing plug-ins of the `failed` years. Abort an upgrade in which no year compiled."""
    existing_plugins = [
        plugin for navisworks in failed if plan.installed and (plugin := plan.installed.current.find_plugin(navisworks))
    ]
    if not any_built and any(plugin.runtime != plan.runtime for plugin in existing_plugins):
        raise NwdError("HOST_ERROR", "The plug-in compiled for no year.", "The installed version stays as it was.")
    return [plugin for plugin in existing_plugins if plugins.is_intact(plan.layout, plugin)]


def roll_back_release(layout: Layout, report: Reporter, *, dry_run: bool = False) -> None:
    """Swap the current and previous releases at `layout`, so that a second rollback undoes the first.

    `report` receives the progress messages. With `dry_run`, nothing is changed.
    """
    installed = read_installed(layout)
    if installed is None or installed.previous is None:
        raise NwdError("NOT_FOUND", "There is no earlier version to return to.", "Install it from its set-up ZIP.")
    release = installed.previous
    damaged = runtime.verify_runtime(layout.runtimes / release.runtime)
    damaged += [plugin.module for plugin in release.plugins if not plugins.is_intact(layout, plugin)]
    if damaged:
        message = f"Version {release.version} has missing or changed files ({damaged[0]}), so nothing was changed."
        raise NwdError("INVALID_FILE", message, "Install it from its set-up ZIP.")
    if dry_run:
        report(f"Would return from {installed.current.runtime} to {release.runtime}.")
        return
    switch_release(layout, installed, Installed(current=release, previous=installed.current))
    write_launcher(layout, release.runtime)
    report(f"Returned to nwd-mcp {release.version}. {_RESTART_NOTE}")
    for navisworks in plugins.find_served_installations(installed):
        plugin = release.find_plugin(navisworks)
        if plugin is None or not plugins.is_compatible(plugin, navisworks):
            report(f'{navisworks.product} is new or updated since then. Run "{layout.launcher}" install')
