"""From an image and labels to a map."""

from importlib import import_module
from typing import Any

from bayesight.io.scene import Scene
from bayesight.pixels.assessment import Assessment, assess
from bayesight.pixels.classification import MapSummary, Prediction, classify, predict
from bayesight.pixels.clustering import Clusters, ClusterSummary, cluster, find_clusters
from bayesight.pixels.model import PixelModel
from bayesight.pixels.training import train

__all__ = [
    "Assessment",
    "ClusterSummary",
    "Clusters",
    "MapSummary",
    "PixelModel",
    "Prediction",
    "Scene",
    "assess",
    "classify",
    "cluster",
    "find_clusters",
    "predict",
    "train",
]

# Resolved on first use: they are slow to import, or need an extra.
_LATE = {
    "Batch": "pixels.batch",
    "Folder": "io.folders",
    "LabelledFolder": "pixels.folders",
    "classify_cube": "pixels.cubes",
    "classify_folder": "pixels.batch_jobs",
    "cluster_folder": "pixels.batch_jobs",
    "on_scheduler": "io.workers",
}


def __getattr__(name: str) -> Any:
    if name in _LATE:
        return getattr(import_module(f"bayesight.{_LATE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
