"""Folders of images: one model from them all, and a map for each."""
