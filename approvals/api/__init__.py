"""The gate's HTTP API, and what every route of the API shares."""
