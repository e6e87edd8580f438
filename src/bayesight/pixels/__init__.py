"""From an image and labels to a map."""

from importlib import import_module
from typing import Any

from bayesight.io.labels import LabelFile
from bayesight.io.raster.scene import Scene
from bayesight.pixels.assessment import Assessment, assess
from bayesight.pixels.classification import MapSummary, Prediction, classify, predict
from bayesight.pixels.clustering import Clusters, ClusterSummary, cluster, find_clusters
from bayesight.pixels.model import PixelModel
from bayesight.pixels.training import train

__all__ = [
    "Assessment",
    "ClusterSummary",
    "Clusters",
    "LabelFile",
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
    "FolderMaps": "pixels.folders.batch",
    "Features": "pixels.features",
    "Folder": "io.folders",
    "LabelledFolder": "pixels.folders.training",
    "classify_cube": "pixels.distributed.cubes",
    "classify_folder": "pixels.folders.jobs",
    "cluster_folder": "pixels.folders.jobs",
    "on_scheduler": "pixels.distributed.workers",
}


def __getattr__(name: str) -> Any:
    if name in _LATE:
        return getattr(import_module(f"bayesight.{_LATE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
