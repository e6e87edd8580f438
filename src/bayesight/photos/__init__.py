"""Photos: a Bayesian network over camera metadata and content, for scene and orientation."""

from bayesight.photos.changes import Changes, apply_rotations, undo_rotations, write_keywords
from bayesight.photos.cues.loading import Photo
from bayesight.photos.orientation import OrientationModel, Rotations, orient
from bayesight.photos.scene import SceneModel, Tags, classify
from bayesight.photos.training.examples import Training
from bayesight.photos.training.jobs import train
from bayesight.photos.training.orientation import train_orientation
from bayesight.photos.training.scene import train_scene

__all__ = [
    "Changes",
    "OrientationModel",
    "Photo",
    "Rotations",
    "SceneModel",
    "Tags",
    "Training",
    "apply_rotations",
    "classify",
    "orient",
    "train",
    "train_orientation",
    "train_scene",
    "undo_rotations",
    "write_keywords",
]
