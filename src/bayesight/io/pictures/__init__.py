"""Ordinary picture files, as a viewer displays them."""

from bayesight.io.pictures.picture import read_picture

__all__ = ["read_picture"]
