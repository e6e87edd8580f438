"""Fixed-camera video: what moves, and what crosses a line."""

from bayesight.video.background.subtractor import BackgroundSubtractor
from bayesight.video.counting.counts import Counts
from bayesight.video.counting.crossings import Crossing
from bayesight.video.counting.jobs import count, paths
from bayesight.video.counting.lines import Line, Zone
from bayesight.video.masking import Foreground, foreground
from bayesight.video.scan import Coverage, Scan
from bayesight.video.settings import Settings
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
