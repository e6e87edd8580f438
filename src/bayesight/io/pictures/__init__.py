"""Ordinary picture files, as a viewer displays them."""

from bayesight.io.pictures.reading import read_picture

__all__ = ["read_picture"]
