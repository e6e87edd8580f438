"""Putting photos upright on disk, without loss."""
