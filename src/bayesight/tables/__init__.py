"""From a table of measurements to classes, projections and clusters."""

from bayesight.io.tables.tablefile import TableFile
from bayesight.tables.audit import Audit
from bayesight.tables.classification import Prediction, Tally, classify, predict
from bayesight.tables.clustering import Clustering, cluster
from bayesight.tables.model import TableModel
from bayesight.tables.projection import project, projected_means, write_projection
from bayesight.tables.schema import Schema
from bayesight.tables.training import fit_model, train

__all__ = [
    "Audit",
    "Clustering",
    "Prediction",
    "Schema",
    "TableFile",
    "TableModel",
    "Tally",
    "classify",
    "cluster",
    "fit_model",
    "predict",
    "project",
    "projected_means",
    "train",
    "write_projection",
]
