"""The commands that measure finished runs: calibration and metrics."""

import typer


def register(app: typer.Typer, panel: str) -> None:
    """Add them to the application."""
