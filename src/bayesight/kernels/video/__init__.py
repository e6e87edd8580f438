"""Loops of the background models."""
