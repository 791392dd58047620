"""Every read of the gate, scoped to the viewer."""
