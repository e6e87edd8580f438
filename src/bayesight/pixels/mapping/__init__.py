"""From a model and a scene to layers, tile by tile."""
