"""Bayes' rule for pixels, objects, video and photos."""

import lazy_loader

__version__ = "0.3.0"

# Resolved on first use, so that importing the package does not import numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    ["evaluate", "maps", "models", "objects", "paint", "photos", "pixels", "tables", "video"],
    {
        "errors": ["BayesightError", "BayesightWarning"],
        "estimators": [
            "BayesClassifier",
            "GaussianClassifier",
            "MixtureClassifier",
            "MixtureClusterer",
        ],
    },
)
