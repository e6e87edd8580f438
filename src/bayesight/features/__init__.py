"""Named feature planes computed from arrays."""
