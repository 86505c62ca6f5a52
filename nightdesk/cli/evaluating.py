"""The commands that run experiments: eval and ablate."""

import typer


def register(app: typer.Typer, panel: str) -> None:
    """Add them to the application."""
