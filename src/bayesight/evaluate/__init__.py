"""Scoring answers against a reference."""

from bayesight.evaluate.areas import adjust_areas
from bayesight.evaluate.confusion import Confusion
from bayesight.evaluate.folds import group_folds
from bayesight.evaluate.roc import roc_curve

__all__ = ["Confusion", "adjust_areas", "group_folds", "roc_curve"]
