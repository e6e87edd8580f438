"""The class models of a table as named arrays. Loading raises ValueError on anything unsound."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesight.io.modelfile import nested, within
from bayesight.models import GaussianClasses
from bayesight.models.histogram import HistogramClasses
from bayesight.models.mixed import MixedClasses
from bayesight.models.scales import Scales
from bayesight.types import Array

if TYPE_CHECKING:
    from bayesight.models.blend import Blend
    from bayesight.models.repeats import KnownOrNew

_Arrays = Mapping[str, Array]


def filed(**parts: Any) -> dict[str, Array]:
    """The fields of dataclasses of arrays, each under its part's name."""
    arrays: dict[str, Array] = {}
    for name, part in parts.items():
        arrays |= nested(name, {field.name: getattr(part, field.name) for field in fields(part)})
    return arrays


def arrays_of(classes: MixedClasses | Blend | KnownOrNew) -> dict[str, Array]:
    if not isinstance(classes, MixedClasses):
        parts = {field.name: getattr(classes, field.name) for field in fields(classes)}
        if "known" in parts:
            known, new = arrays_of(parts.pop("known")), arrays_of(parts.pop("new"))
            return new | nested("known", known | parts)
        return {"blend": parts.pop("weights"), **filed(**parts)}
    arrays = {f"categories/{j}": shares for j, shares in enumerate(classes.categories)}
    if isinstance(classes.numbers, GaussianClasses):
        return arrays | filed(gaussians=classes.numbers)
    return arrays | (filed(histograms=classes.numbers) if classes.numbers else {})


def classes_from(
    arrays: _Arrays, n_classes: int, n_numbers: int, levels: Sequence[int]
) -> MixedClasses | Blend | KnownOrNew:
    if "blend" in arrays:
        sizes = n_classes, n_numbers, n_numbers + len(levels)
        blend, known = _blend(arrays, *sizes), within("known", arrays)
        return _known_or_new(known, _blend(known, *sizes), blend) if known else blend
    numbers: GaussianClasses | HistogramClasses | None = None
    if "histograms/shares" in arrays:
        numbers = HistogramClasses.from_arrays(within("histograms", arrays))
        _require((numbers.n_classes, numbers.n_features) == (n_classes, n_numbers))
    elif n_numbers:
        numbers = gaussians("gaussians", arrays, n_classes, n_numbers)
    categories = [_part(arrays, f"categories/{j}", (n, n_classes)) for j, n in enumerate(levels)]
    _require(all((shares > 0).all() for shares in categories))
    return MixedClasses(numbers, categories)


def gaussians(name: str, arrays: _Arrays, n_classes: int, n_features: int) -> GaussianClasses:
    classes = GaussianClasses.from_arrays(within(name, arrays))
    _require((classes.n_classes, classes.n_features) == (n_classes, n_features))
    _require(bool(classes.used.any()))
    return classes


def _blend(arrays: _Arrays, n_classes: int, n_numbers: int, n_columns: int) -> Blend:
    """The compiled loops trust these shapes and indices."""
    from bayesight.models.blend import MEMBERS, Blend
    from bayesight.models.similarity import KernelDensity, KernelDiscriminant

    knots = n_numbers, arrays["scales/knots"].shape[1]
    scales = Scales(
        _part(arrays, "scales/knots", knots),
        _part(arrays, "scales/heights", knots),
        _part(arrays, "scales/slopes", (n_numbers,)),
        _part(arrays, "scales/indicators", (len(arrays["scales/indicators"]), 2), np.int64),
    )
    size, count = len(scales.sources), len(arrays["kernel/examples"])
    kernel = KernelDiscriminant(
        _part(arrays, "kernel/weights", (size,)),
        _part(arrays, "kernel/examples", (count, size), np.float32),
        _part(arrays, "kernel/slopes", (count, n_classes), np.float32),
        _part(arrays, "kernel/intercepts", (n_classes,)),
    )
    density = KernelDensity(
        _part(arrays, "density/metric", (size, size)),
        _part(arrays, "density/examples", (count, size), np.float32),
        _part(arrays, "density/owners", (count,), np.int64),
        _part(arrays, "density/power", (1,)),
    )
    _require(np.array_equal(np.unique(density.owners), np.arange(n_classes)))
    _require(bool(np.isin(scales.sources, np.arange(n_columns)).all()))
    linear, quadratic, naive = (
        gaussians(name, arrays, n_classes, size) for name in ("linear", "quadratic", "naive")
    )
    weights = _part(arrays, "blend", (len(MEMBERS),))
    return Blend(scales, linear, quadratic, naive, kernel, density, weights)


def _known_or_new(arrays: _Arrays, known: Blend, new: Blend) -> KnownOrNew:
    from bayesight.models.repeats import KnownOrNew

    shares = _part(arrays, "shares", (new.n_classes,))
    _require(bool((shares > 0).all()))
    return KnownOrNew(known, new, shares, _part(arrays, "odds", (2,)))


def _part(arrays: _Arrays, name: str, shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    array = arrays[name]
    _require(array.shape == shape and array.dtype == dtype and bool(np.isfinite(array).all()))
    return np.ascontiguousarray(array)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("its parts do not agree")
