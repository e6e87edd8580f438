"""From tracks to counts."""
