"""Clicking a few objects to have the rest outlined, named and counted."""
