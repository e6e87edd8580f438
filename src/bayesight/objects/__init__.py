"""Finding, measuring, classifying and counting the objects in pictures."""

from bayesight.features.regions import FEATURES, GROUPS, measure_objects
from bayesight.objects.batch import Batch, measure
from bayesight.objects.classification import Classified, classify
from bayesight.objects.finding.finder import Finder
from bayesight.objects.finding.lessons import Lesson
from bayesight.objects.finding.masks import objects_of_mask
from bayesight.objects.finding.taught import TaughtFinder
from bayesight.objects.finding.untaught import find_objects
from bayesight.objects.instances import polygons_of, write_instances
from bayesight.objects.model import ObjectModel
from bayesight.objects.outlines import write_outlines
from bayesight.objects.teaching import teach
from bayesight.objects.training import Examples, gather_examples, train

__all__ = [
    "FEATURES",
    "GROUPS",
    "Batch",
    "Classified",
    "Examples",
    "Finder",
    "Lesson",
    "ObjectModel",
    "TaughtFinder",
    "classify",
    "find_objects",
    "gather_examples",
    "measure",
    "measure_objects",
    "objects_of_mask",
    "polygons_of",
    "teach",
    "train",
    "write_instances",
    "write_outlines",
]
