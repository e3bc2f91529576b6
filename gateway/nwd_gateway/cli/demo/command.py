"""`nwd-mcp demo`: queries and a clash report on a generated building."""

from typing import Annotated

import typer


def demo(
    bays: Annotated[int, typer.Option(min=1, max=60, help="The building is this many 6 m bays square.")] = 3,
    storeys: Annotated[int, typer.Option(min=1, max=60, help="It has about 9 x bays x bays elements on each.")] = 3,
    folder: Annotated[
        str | None, typer.Option(metavar="PATH", help="An empty directory for the files; a temporary one if left out.")
    ] = None,
    browse: Annotated[bool, typer.Option("--browse", help="Open the report in the browser.")] = False,
) -> None:
    """Generate a building, and query and clash it through MCP. Needs no Navisworks, and touches none."""
    from nwd_gateway.cli.demo import scenario

    report = scenario.run_demo(scenario.prepare_output_directory(folder), bays, storeys)
    if browse:
        typer.launch(str(report))
