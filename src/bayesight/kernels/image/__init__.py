"""Loops over planes, masks and label images."""
