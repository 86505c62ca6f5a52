"""The web app and the REST API, which `serve` runs."""
