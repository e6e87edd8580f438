"""Finding, measuring, classifying and counting the objects in pictures."""

from bayesight.features.regions import FEATURES, GROUPS, measure_objects
from bayesight.objects.batch import Batch, measure
from bayesight.objects.classification import Classified, classify
from bayesight.objects.finding.finder import Finder
from bayesight.objects.finding.segment import find_objects, objects_of_mask
from bayesight.objects.model import ObjectModel
from bayesight.objects.outlines import write_outlines
from bayesight.objects.training import Examples, gather_examples, train

__all__ = [
    "FEATURES",
    "GROUPS",
    "Batch",
    "Classified",
    "Examples",
    "Finder",
    "ObjectModel",
    "classify",
    "find_objects",
    "gather_examples",
    "measure",
    "measure_objects",
    "objects_of_mask",
    "train",
    "write_outlines",
]
