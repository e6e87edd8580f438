"""From a picture to a label image of its objects."""
