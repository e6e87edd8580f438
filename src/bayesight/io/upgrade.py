"""The manifests of model formats 1 and 2, rewritten as the trees that the codec reads.

Arrays keep their names. Whoever renames or removes a stored field mends its line here.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bayesight.io.codec import part_named
from bayesight.types import Array

Tree = dict[str, Any]
_GAUSSIANS = "GaussianClasses"
_BLENDED = {
    "linear": "linear discriminant",
    "quadratic": "regularised quadratic discriminant",
    "naive": "naive Bayes",
    "kernel": "kernel discriminant",
    "density": "kernel density",
}


def upgraded(old: Tree, arrays: dict[str, Array]) -> Tree:
    """What was a list and is now an array is added to `arrays`."""
    legend = {f"{key}s": [row[key] for row in old["classes"]] for key in ("id", "name", "colour")}
    return _KINDS[old["kind"]](old | {"legend": legend}, arrays)


def _classifier(old: Tree, likelihood: Tree, validation: Tree | None) -> Tree:
    if validation:
        validation["confusion"] = {"names": old["legend"]["names"], "counts": "held_out"}
    arrays = {"counts": "counts", "priors": "priors"}
    return old | arrays | {"likelihood": likelihood, "validation": validation}


def _density(arrays: Mapping[str, Array]) -> Tree | None:
    if "histograms/shares" in arrays:
        return part_named("histograms", arrays, type="HistogramClasses")
    return part_named("gaussians", arrays, type=_GAUSSIANS) if "gaussians/means" in arrays else None


def _pixels(old: Tree, arrays: dict[str, Array]) -> Tree:
    if held_out := old["validation"]:
        arrays["held_out"] = np.array(held_out["counts"], np.int64)
        held_out |= {"n_groups": held_out["groups"], "group": "region"}
    tree = _classifier(old, _density(arrays) or {}, held_out)
    tree |= {"classes": part_named("gaussians", arrays), "summary": old["explanation"]}
    tree["domain"] = {"classes": tree["classes"], "tolerance": float(arrays["familiar/tolerance"])}
    arrays["quantiles"] = arrays["familiar/percentiles"][None]
    tree["origin"] = {"exposure": {"quantiles": "quantiles"}}
    if ensemble := old.get("ensemble"):
        tree["summary"] = old["explanation"].rpartition(". ")[0] + "."  # the rest told of context
        axes = part_named("ensemble/basis", arrays)
        basis = {name: axes.pop(name) for name in ("bands", "centre", "spread")}
        ensemble |= {
            "spectra": tree["classes"],
            "basis": basis | {"axes": axes | {"edges": axes["fisher"]}},
            "members": [_member(m, each, arrays) for m, each in enumerate(ensemble["members"])],
            "calibration": part_named("ensemble/calibration", arrays) or None,
        }
    return tree


def _member(number: int, old: Tree, arrays: Mapping[str, Array]) -> Tree:
    likelihood = part_named(f"ensemble/member{number}", arrays, type=_GAUSSIANS)
    if old["freedom"]:
        likelihood = {"type": "StudentClasses", "gaussians": likelihood, "freedom": old["freedom"]}
    features = [f | {"type": "Filtered" if "kind" in f else "Ratio"} for f in old["features"]]
    return old | {"likelihood": likelihood, "features": features}


def _table(old: Tree, arrays: dict[str, Array]) -> Tree:
    likelihood = _density(arrays)
    if "known/blend" in arrays:
        blends = {"known": _blend("known/", arrays), "new": _blend("", arrays)}
        likelihood = part_named("known", arrays, type="KnownOrNew", **blends)
        likelihood |= part_named("kernel", arrays)
    elif "blend" in arrays:
        likelihood = _blend("", arrays)
    elif old["categories"] or not likelihood:
        shares = [f"categories/{j}" for j in range(len(old["categories"]))]
        likelihood = {"type": "MixedClasses", "numbers": likelihood, "categories": shares}
    held_out = {"n_groups": 0, "group": old["group"]} if "held_out" in arrays else None
    geometry = {name: part_named(name, arrays) for name in ("outline", "pooled")}
    return _classifier(old, likelihood, held_out) | {
        "schema": {"numbers": old["numbers"], "categories": dict(old["categories"])},
        "geometry": geometry | {"usual_distance": old["usual_distance"]}
        if old["numbers"]
        else None,
    }


def _blend(prefix: str, arrays: dict[str, Array]) -> Tree:
    parts = {name: part_named(prefix + name, arrays, type=_GAUSSIANS) for name in _BLENDED}
    arrays[f"{prefix}shared"] = arrays[f"{prefix}linear/covariances"][0]
    arrays["zeros"] = np.zeros(len(arrays["priors"]))
    fillers = {"means": f"{prefix}linear/means", "covariance": f"{prefix}shared"}
    for name, kind in ("kernel", "KernelDiscriminant"), ("density", "KernelDensity"):
        complete = parts[name] | {"type": kind}
        parts[name] = {"type": "Marginalised", "complete": complete, "fillers": fillers}
    weights = zip(_BLENDED, arrays[f"{prefix}blend"].tolist(), strict=True)
    terms = [{"name": _BLENDED[n], "likelihood": parts[n], "weight": w} for n, w in weights]
    return {
        "type": "Scaled",
        "scales": part_named(f"{prefix}scales", arrays),
        "likelihood": {"type": "Blend", "terms": terms, "offsets": "zeros"},
        "relevance": f"{prefix}kernel/weights",
    }


def _objects(old: Tree, arrays: dict[str, Array]) -> Tree:
    finder = {name: old[name] for name in ("ground", "split", "min_area", "bands")}
    finder["single"] = False
    recipe = {name: old[name] for name in ("pixel_size", "whole_objects")}
    return {"table": _table(old, arrays), "recipe": recipe, "finder": finder}


def _photos(old: Tree, arrays: dict[str, Array]) -> Tree:
    arrays["counts"] = np.array(old["counts"], np.int64)
    root, *cues = (node | {"table": f"tables/{node['name']}"} for node in old["nodes"])
    return old | {
        "counts": "counts",
        "priors": root["table"],
        "likelihood": {"root": root["name"], "classes": root["states"], "cues": cues},
        "ranking": [
            {"name": name, "photos": photos, "distributions": f"histograms/{name}"}
            for name, photos in old["ranking"].items()
        ],
        **{
            part: {cue: part_named(f"{part}/{cue}", arrays) for cue in old[part]}
            for part in ("classifiers", "vocabularies")
        },
    }


_KINDS: dict[str, Callable[[Tree, dict[str, Array]], Tree]] = {
    "pixels": _pixels,
    "table": _table,
    "objects": _objects,
    "scene": _photos,
    "orientation": _photos,
}
