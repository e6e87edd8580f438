"""Scoring answers against a reference."""
