"""Scenes on Dask: as cubes, or on a scheduler's workers."""
