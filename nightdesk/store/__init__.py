"""The ledger, and the search indexes that are rebuilt from it."""
