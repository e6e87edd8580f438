"""Gaussian mixtures and k-means. This package loads the compiler."""

from bayesight.models.mixture.clusters import Mixture, fit_kmeans, fit_mixture

__all__ = ["Mixture", "fit_kmeans", "fit_mixture"]
