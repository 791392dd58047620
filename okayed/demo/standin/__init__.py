"""A rule-based stand-in for Claude, so that the demo needs no key."""
