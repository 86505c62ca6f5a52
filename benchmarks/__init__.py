"""Measurements. Run one from the checkout, as in `.venv/bin/python -m benchmarks.recovery`."""
