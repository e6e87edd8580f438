"""From an image and labels to a map."""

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
