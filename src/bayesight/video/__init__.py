"""Fixed-camera video: what moves, and what crosses a line."""

from bayesight.video.counting import count, paths
from bayesight.video.counts import Counts
from bayesight.video.crossings import Crossing
from bayesight.video.lines import Line, Zone
from bayesight.video.masking import Foreground, foreground
from bayesight.video.scan import Coverage, Scan
from bayesight.video.settings import Settings
from bayesight.video.subtractor import BackgroundSubtractor
from bayesight.video.survey import Survey

__all__ = [
    "BackgroundSubtractor",
    "Counts",
    "Coverage",
    "Crossing",
    "Foreground",
    "Line",
    "Scan",
    "Settings",
    "Survey",
    "Zone",
    "count",
    "foreground",
    "paths",
]
