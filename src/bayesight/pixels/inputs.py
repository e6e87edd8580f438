"""The inputs of pixel jobs, which a lazy package can offer only from a module of its own."""

from bayesight.io.folders import Folder
from bayesight.io.labels import LabelFile
from bayesight.io.scenes.scene import Scene

__all__ = ["Folder", "LabelFile", "Scene"]
