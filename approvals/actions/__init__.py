"""Every write to the gate. Each action is one transaction with its audit event."""
