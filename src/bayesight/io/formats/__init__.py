"""What a picture file says of itself, and its decoding by Pillow. Nothing here needs GDAL."""
