"""One raster, from a file or an array, read by windows through GDAL."""
