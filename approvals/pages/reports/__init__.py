"""Reports and the random sample, for auditors."""
