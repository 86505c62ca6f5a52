"""One module for each service. `registry` gives them their names."""
