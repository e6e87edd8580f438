"""Rasters and scenes, read by windows through GDAL."""
