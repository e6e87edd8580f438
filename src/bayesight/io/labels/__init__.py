"""Labels from rasters, painted pictures, masks for each class, polygons or points."""

from bayesight.io.labels.base import CONTESTED, UNLABELLED, Labels, LabelTile
from bayesight.io.labels.opening import LabelSource, open_labels, training_labels
from bayesight.io.labels.stated import LabelFile

__all__ = [
    "CONTESTED",
    "UNLABELLED",
    "LabelFile",
    "LabelSource",
    "LabelTile",
    "Labels",
    "open_labels",
    "training_labels",
]
