"""Runs as a service: their control, batches, schedules and notices."""
