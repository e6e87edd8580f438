"""What the user asked of training, checked before any pixel is read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayesight.errors import InputError
from bayesight.features.planes.request import RATIOS, Request, parse
from bayesight.learning.methods import check_method
from bayesight.models.priors import Priors
from bayesight.pixels.spatial.context import Context, stated_level
from bayesight.types import PathLike

_NO_FEATURES = (("none", ""),)


@dataclass(frozen=True)
class TrainingOptions:
    method: str
    priors: Priors
    features: Request
    level: int | None
    """Of context; None leaves it to the held-out regions."""
    components: int | None = None
    dinov2: bool | PathLike = False

    @classmethod
    def stated(
        cls,
        method: str = "auto",
        priors: Priors = "auto",
        features: str | Sequence[str] | None = None,
        context: Context | None = None,
        components: int | None = None,
        dinov2: bool | PathLike = False,
    ) -> TrainingOptions:
        check_method(method, components)
        usual = "auto" if method == "auto" else "none"
        request = parse(usual if features is None else features, ("auto", "none"))
        if request != _NO_FEATURES and "none" in dict(request):
            raise InputError("The features cannot be none and something else as well.")
        level = stated_level(usual if context is None else context)
        return cls(method, priors, request, level, components, dinov2)

    def with_bands_named(self, band_names: Sequence[str]) -> TrainingOptions:
        """So that the numbers in a ratio keep their meaning when a band is left out."""
        names = {str(n): name for n, name in enumerate(band_names, 1) if str(n) not in band_names}
        features = tuple(
            (name, "/".join(names.get(word.strip(), word) for word in detail.split("/")))
            if name in RATIOS
            else (name, detail)
            for name, detail in self.features
        )
        return replace(self, features=features)

    @property
    def textbook(self) -> bool:
        return self.method != "auto"

    @property
    def plain(self) -> bool:
        """Whether this is a named rule on the raw bands, pixel by pixel."""
        spatial = self.features != _NO_FEATURES or self.level != 0 or self.dinov2
        return self.textbook and not spatial

    @property
    def dinov2_folder(self) -> str | None:
        return None if isinstance(self.dinov2, bool) else os.fspath(self.dinov2)

    @property
    def chooses_priors(self) -> bool:
        unstated = isinstance(self.priors, str) and self.priors.strip().lower() == "auto"
        return unstated and not self.textbook
