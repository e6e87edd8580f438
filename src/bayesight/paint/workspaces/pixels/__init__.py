"""Painting classes, and watching their map."""
