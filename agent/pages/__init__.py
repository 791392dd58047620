"""The run pages."""
