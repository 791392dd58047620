"""One workload on Okayed and on its peers, side by side."""
