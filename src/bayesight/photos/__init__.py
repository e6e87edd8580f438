"""Photos: a Bayesian network over camera metadata and content, for scene and orientation."""

from bayesight.photos.examples import Training
from bayesight.photos.loading import Photo
from bayesight.photos.orientation import OrientationModel, Rotations, orient
from bayesight.photos.orientation_training import train_orientation
from bayesight.photos.scene import SceneModel, Tags, classify
from bayesight.photos.scene_training import train_scene
from bayesight.photos.training import train
from bayesight.photos.turning import Changes, apply_rotations, undo_rotations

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
]
