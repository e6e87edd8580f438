"""From a scene and its labels to samples."""
