"""The command that lists the library's methods."""

from typing import Annotated

import typer

from textgrove.cli import render
from textgrove.cli.commands import Json, app
from textgrove.methods import listing


@app.command(epilog="Example: textgrove methods --family incremental")
def methods(
    family: Annotated[str | None, typer.Option(metavar="NAME", help="List this family alone.")] = None,
    json: Json = False,
) -> None:
    """List the library's methods, with the id that textgrove.methods.get takes."""
    rows = listing(family)
    if json:
        render.as_json(rows)
        return
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table))
