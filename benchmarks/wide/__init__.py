"""How every page, API route and command grows with the data: `make bench ARGS=--help`."""

EVENTS, WAITING, RUNS, PEOPLE = 2000, 20, 20, 5
"""The usual size, which each scale multiplies."""
