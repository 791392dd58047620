"""The gate: policy, requests, decisions and the audit log."""
