"""Named feature planes of an image."""
