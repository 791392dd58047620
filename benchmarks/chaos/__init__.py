"""Refunds through real processes that keep dying, judged by a ledger outside the database."""
