"""Gathers the subcommands, and turns their errors into one line."""

import typer

from fruitprom_ros.cli import train

app = typer.Typer(
    help="Fruit detection with honest maturity uncertainty.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(train.train)
app.command("x")(train.train)

app()
