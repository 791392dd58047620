"""The tools pages."""
