"""`nwd-mcp selftest`."""

import time
from collections import Counter
from typing import Annotated

import typer

from nwd_gateway.cli.launch_options import LaunchOptions, TargetOption
from nwd_host.common.errors import NwdError


def selftest(
    context: typer.Context,
    target: TargetOption = None,
    report: Annotated[str | None, typer.Option(metavar="FILE", help="A new .json file; else in logs/.")] = None,
    close: Annotated[bool, typer.Option("--close", help="End by closing Navisworks, to see that it exits.")] = False,
    open_document: Annotated[
        bool, typer.Option("--open-document", help="Instead, check answers on the open model; changes nothing.")
    ] = False,
) -> None:
    """Try every toolset on a scratch document in the running Navisworks, or else on the IFC host.

    It refuses to start over unsaved work, and opens your document again at the end. The report holds timings
    and no value of your model. The exit status is 1 if a check failed.
    """
    from nwd_gateway.cli.selftest.runner import check_open_document, run_selftest
    from nwd_gateway.storage.user_files import resolve_output_file
    from nwd_host.common.atomic_file import replace_atomically
    from nwd_host.common.settings import ensure_data_directory

    if open_document and close:
        raise NwdError("INVALID_ARGUMENT", "--open-document and --close are mutually exclusive.")
    default_path = ensure_data_directory("logs") / f"selftest-{time.strftime('%Y%m%d-%H%M%S')}.json"
    path = resolve_output_file(report, (".json",), overwrite=False) if report else default_path
    settings = context.obj.merge(LaunchOptions(target)).load_settings()
    outcome = (
        check_open_document(settings, typer.echo) if open_document else run_selftest(settings, typer.echo, close=close)
    )
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(outcome.model_dump_json(indent=1), encoding="utf-8")
    counts = Counter(result.outcome for result in outcome.results)
    typer.echo(f"\n{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    if outcome.stopped:
        typer.echo(f"Stopped early. {outcome.stopped}")
    typer.echo(f"The report is {path}")
    raise typer.Exit(int(outcome.failed))
