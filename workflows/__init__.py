"""Deterministic Temporal workflows. Start with research.py."""
