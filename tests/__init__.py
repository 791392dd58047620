"""Okayed's tests."""
