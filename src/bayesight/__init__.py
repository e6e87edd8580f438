"""Bayes' rule for pixels, objects, video and photos."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Resolved on first use, so that importing the package does not import numba or scikit-learn.
_SUBPACKAGES = (
    "evaluate",
    "maps",
    "models",
    "objects",
    "paint",
    "photos",
    "pixels",
    "tables",
    "video",
)
_EXPORTS = {
    "BayesClassifier": "estimators",
    "BayesightError": "errors",
    "BayesightWarning": "errors",
    "GaussianClassifier": "estimators",
    "MixtureClassifier": "estimators",
    "MixtureClusterer": "estimators",
}
__all__ = [*_SUBPACKAGES, *_EXPORTS]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _EXPORTS:
        return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
