"""The evidence that a photo gives: its pixels and its camera's record."""
