"""What is done to a finished map: sieve, merge, polygons, a sample to check it by, and change."""

from bayesight.maps.changes import Change, change
from bayesight.maps.merging import merge
from bayesight.maps.output import Classes
from bayesight.maps.sampling import SampleDesign, sample
from bayesight.maps.sieving import Sieved, sieve
from bayesight.maps.vectorising import Polygons, polygons

__all__ = [
    "Change",
    "Classes",
    "Polygons",
    "SampleDesign",
    "Sieved",
    "change",
    "merge",
    "polygons",
    "sample",
    "sieve",
]
