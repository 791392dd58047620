"""Score an agent on a file of cases: the real loop and gate, on a scratch database, with no tool run."""
