"""Learning models of photos."""
