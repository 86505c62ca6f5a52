"""The Temporal server and worker that a home runs for itself."""
