"""Telling what moves from the background."""
