"""The web: search connectors and the page fetcher."""
