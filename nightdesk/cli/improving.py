"""The commands that improve the instructions of roles."""

import typer


def register(app: typer.Typer, panel: str) -> None:
    """Add them to the application."""
