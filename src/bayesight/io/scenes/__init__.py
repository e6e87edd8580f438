"""Scenes: the bands and dates of several rasters on one grid, under masks, read by tiles."""
