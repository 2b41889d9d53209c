"""`grouser calibrate`: fit a model's figures to measurements."""

import typer

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Fit a model's figures to measurements.")
