"""Fixed-camera video: what moves, and what crosses a line."""

from bayesight.video.background.subtractor import BackgroundSubtractor
from bayesight.video.counting.counts import Counts, Movement, Total
from bayesight.video.counting.events import Crossing, Crowding, SlitScan
from bayesight.video.counting.jobs import MOST_LINES, count, paths
from bayesight.video.coverage import Coverage, timecode
from bayesight.video.footage import Footage
from bayesight.video.lines import Line, Zone, check_line
from bayesight.video.masking import Foreground, foreground
from bayesight.video.scan import Scan, Step
from bayesight.video.settings import Settings
from bayesight.video.survey import PixelRecord, Survey

__all__ = [
    "MOST_LINES",
    "BackgroundSubtractor",
    "Counts",
    "Coverage",
    "Crossing",
    "Crowding",
    "Footage",
    "Foreground",
    "Line",
    "Movement",
    "PixelRecord",
    "Scan",
    "Settings",
    "SlitScan",
    "Step",
    "Survey",
    "Total",
    "Zone",
    "check_line",
    "count",
    "foreground",
    "paths",
    "timecode",
]
