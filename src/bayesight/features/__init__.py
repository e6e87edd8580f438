"""What samples are described by: planes of an image, measurements of regions, cues of photos."""
