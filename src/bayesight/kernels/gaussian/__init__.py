"""Loops that score and fit class models."""
