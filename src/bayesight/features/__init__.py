"""What samples are described by: planes of an image, measurements of regions, cues of photos."""

POSITION = ("x", "y", "left", "top", "right", "bottom", "angle")
"""The measurements that say where a region lies, and nothing of what it is."""
