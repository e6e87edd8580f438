"""Descriptors of a whole picture."""
