"""Fixed-camera video: what moves, and what crosses a line."""

from bayesight.video.background.subtractor import BackgroundSubtractor
from bayesight.video.counting.counts import Counts
from bayesight.video.counting.crossings import Crossing
from bayesight.video.counting.jobs import count, paths
from bayesight.video.lines import Line, Zone
from bayesight.video.masking import Foreground, foreground
from bayesight.video.scan import Coverage, Scan, Step, timecode
from bayesight.video.settings import Settings
from bayesight.video.survey import PixelRecord, Survey

__all__ = [
    "BackgroundSubtractor",
    "Counts",
    "Coverage",
    "Crossing",
    "Foreground",
    "Line",
    "PixelRecord",
    "Scan",
    "Settings",
    "Step",
    "Survey",
    "Zone",
    "count",
    "foreground",
    "paths",
    "timecode",
]
