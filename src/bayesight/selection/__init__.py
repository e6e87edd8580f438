"""Choosing and checking models on held-out groups."""
