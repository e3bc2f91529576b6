"""`nwd-mcp install`, `rollback` and `uninstall`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from nwd_gateway.cli.configure import ClientName, DryRunOption
from nwd_host.common.errors import NwdError

if TYPE_CHECKING:
    from nwd_installer.layout import Layout


@contextmanager
def _lock_installation() -> Iterator[Layout]:
    from nwd_installer.layout import Layout

    layout = Layout.for_current_user()
    try:
        with layout.acquire_lock():
            yield layout
    except OSError as error:
        hint = "Check free space and permissions, then run the command again."
        raise NwdError("HOST_ERROR", f"The system refused a file operation: {error}.", hint) from None


def install(
    navisworks_dir: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Also serve the Navisworks in this program folder; may be repeated."),
    ] = None,
    client: Annotated[ClientName | None, typer.Option(help="Then configure this MCP client.")] = None,
    dry_run: DryRunOption = False,
) -> None:
    """Install or upgrade the Navisworks plug-in and the launcher, for this user.

    The exit status is 1 if the plug-in did not compile for some year.
    """
    from nwd_host.common.installations import read_installation
    from nwd_installer.clients.configure import ClientEntryOptions, configure_client
    from nwd_installer.install import apply_install_plan, plan_install
    from nwd_installer.payload import collect_payload
    from nwd_installer.sandbox import check_not_in_store_package

    extra_installations = [read_installation(directory) for directory in navisworks_dir or ()]
    failed = []
    with _lock_installation() as layout:
        check_not_in_store_package()
        plan = plan_install(layout, collect_payload(), extra_installations)
        typer.echo("\n".join(plan.format_lines()))
        if plan.is_up_to_date:
            typer.echo(f"nwd-mcp {plan.payload.manifest.version} is installed already. Nothing was changed.")
        elif dry_run:
            typer.echo("This was a dry run. Nothing was changed.")
        else:
            failed = apply_install_plan(plan, typer.echo)
        if client:
            configure_client(layout, client.value, ClientEntryOptions(), typer.echo, dry_run=dry_run)
        elif not dry_run:
            typer.echo(f'To connect an MCP client: "{layout.launcher}" configure CLIENT')
    raise typer.Exit(1 if failed else 0)


def rollback(dry_run: DryRunOption = False) -> None:
    """Return to the version that was installed before this one."""
    from nwd_installer.install import roll_back_release

    with _lock_installation() as layout:
        roll_back_release(layout, typer.echo, dry_run=dry_run)


def uninstall(
    purge: Annotated[
        bool, typer.Option("--purge", help="Also remove settings, baked tools, snapshots and recovery files.")
    ] = False,
    dry_run: DryRunOption = False,
) -> None:
    """Remove the plug-in, the runtimes, the launcher, and the cache, spill and log files."""
    from nwd_installer import removal
    from nwd_installer.clients.catalog import read_client_configs

    with _lock_installation() as layout:
        clients = sorted({config.client.title for config in read_client_configs() if config.entry})
        paths = removal.plan_uninstall(layout, purge=purge)
        locked_paths = [] if dry_run else removal.remove_installation(layout, paths)
    removed = [f"{'Would remove' if dry_run else 'Removed'} {path}" for path in paths if path not in locked_paths]
    typer.echo("\n".join(removed) or "Nothing was removed.")
    if not purge:
        for path in removal.list_user_data():
            typer.echo(f"Kept {path}")
    for path in locked_paths:
        typer.echo(f"Still in use; delete it once this command has ended: {path}")
    if clients:
        typer.echo(f"Remove the nwd-mcp entry from: {', '.join(clients)}.")
