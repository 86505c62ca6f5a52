"""Thin Temporal activities: load by id, call the library, return ids."""
