"""The steps of a run. Each commits once, so repeating one is harmless."""
