"""The demo: a small shop whose support agent refunds orders through the gate."""
