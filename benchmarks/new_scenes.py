"""How a saved pixel model fares on scenes in other light, and on scenes that only look that way.

Usage: python -m benchmarks.new_scenes DATA_FOLDER [--methods auto,qda] [--seed N] [--only NAME]

Each test image of the folder's tasks.json is shown in several views (whole, cropped, nearly all one
class, with changed land cover), each in its own light and in changed light. A map is right if it
agrees on 90% of the pixels with the model's map of the same view in its own light. Then models of
single micrographs map the other real ones, and are right if 80% of the true labels agree.
A refusal is wrong if the map of the values as they are would have been right.
"""

import argparse
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.errors import MismatchError
from bayesight.io.raster.grid import Window
from bayesight.pixels.mapping.mapper import Mapper
from benchmarks.accuracy import label_ids

SCORED_SIDE = 128
AGREEMENT = 0.9
ACCURATE = 0.8
OUTCOMES = ("right", "refused", "wrong", "wrongly refused")


def as_array(files: list[Path]) -> np.ndarray:
    scene = pixels.Scene(files)
    tile = scene.read(scene.grid.window)
    return tile.rows(np.arange(tile.values[0].size)).reshape(*scene.grid.shape, -1).astype("f4")


def crop(shape: tuple[int, ...], sides: np.ndarray, rng: np.random.Generator) -> tuple[slice, ...]:
    starts = rng.integers(np.subtract(shape[:2], sides) + 1)
    return tuple(slice(start, start + side) for start, side in zip(starts, sides, strict=True))


def views(
    image: np.ndarray, mapped: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Other mixes of classes, all in the image's own light."""
    shape = np.array(mapped.shape)
    yield "whole", image
    for divisor in (2, 2, 3, 3, 5, 5):
        part = image[crop(mapped.shape, shape // divisor, rng)]
        if np.isfinite(part).mean() > 0.5:
            yield "crop", part
    ids, counts = np.unique(mapped[mapped > 0], return_counts=True)
    first, second = ids[np.argsort(-counts)[:2]]
    for own in (first, second):
        kept = (mapped == own) | (np.arange(shape[0]) < shape[0] // 50)[:, None]
        yield "one class", np.where(kept[..., None], image, np.nan)
    changed = image.copy()
    cleared = (mapped == first) & (np.arange(shape[1]) < 0.7 * shape[1])
    changed[cleared] = np.resize(image[mapped == second], changed[cleared].shape)
    yield "changed cover", changed
    season = 1 + rng.uniform(-0.1, 0.1, image.shape[2])
    yield "changed cover", np.where((mapped == first)[..., None], image * smooth(season), image)
    cloudy = image.copy()
    cloud = cloudy[crop(mapped.shape, shape * 2 // 5, rng)]
    cloud[:] = 0.3 * cloud + np.nanpercentile(image, 99, axis=(0, 1))
    yield "changed cover", cloudy


def smooth(spectrum: np.ndarray) -> np.ndarray:
    """Neighbouring bands of a spectrometer change together."""
    knots = min(len(spectrum), 12)
    return np.interp(np.linspace(0, knots - 1, len(spectrum)), range(knots), spectrum[:knots])


def lights(
    view: np.ndarray, image: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    bands, spread = image.shape[2], np.nanstd(image, axis=(0, 1))

    def each(most: float) -> np.ndarray:
        return smooth(rng.uniform(-most, most, bands))

    yield "gain of 3%", view * rng.choice([0.97, 1.03])
    yield "gain of 15%", view * rng.choice([0.85, 1.15])
    yield "half or double gain", view * rng.choice([0.5, 2])
    yield "haze", 0.9 * view + spread * np.linspace(1.5, 0.5, bands)
    yield "each band its own", view * (1 + each(0.1)) + spread * each(0.5)
    yield "overexposed", np.minimum(1.7 * view, np.nanmax(image, axis=(0, 1)))


def tasks(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """A name, the training image, its labels, and the test image."""
    for task in json.loads((folder / "tasks.json").read_text()):
        if task["kind"] == "pixels":
            train, test = ([folder / f for f in task[k]] for k in ("train_image", "test_image"))
            marks = folder / task["train_labels"]
            labels = label_ids(marks, pixels.Scene(train), task["label_field"])
            yield task["name"], as_array(train), labels, as_array(test)


def mapped(image: np.ndarray, model: pixels.PixelModel, side: int, **options) -> np.ndarray | None:
    """The middle of the map, or None if the image is refused."""
    scene = pixels.Scene(image)
    try:
        mapper = Mapper(scene, model, ["classes"], **options)
    except MismatchError:
        return None
    top, left = (length // 2 for length in scene.grid.shape)
    return mapper(Window(top, left, top, left).grown(side // 2, scene.grid.window)).layers[
        "classes"
    ]


def as_given(image: np.ndarray, model: pixels.PixelModel, side: int) -> np.ndarray:
    return mapped(image, model, side, look=False)


def outcome(image: np.ndarray, model: pixels.PixelModel, wanted: np.ndarray) -> str:
    def is_right(found: np.ndarray) -> bool:
        return np.mean((found == wanted)[wanted > 0]) >= AGREEMENT

    if (found := mapped(image, model, SCORED_SIDE)) is not None:
        return "right" if is_right(found) else "wrong"
    return "wrongly refused" if is_right(as_given(image, model, SCORED_SIDE)) else "refused"


def synthetic(
    image: np.ndarray, model: pixels.PixelModel, rng: np.random.Generator
) -> Iterator[tuple[str, str]]:
    """The kind of each case, and its outcome."""
    seen = set()
    for kind, view in views(image, as_given(image, model, 2 * max(image.shape)), rng):
        wanted = as_given(view, model, SCORED_SIDE)
        if not wanted.any():
            continue
        yield f"own light, {kind}", outcome(view, model, wanted)
        if kind in seen:
            continue
        seen.add(kind)
        for name, lit in lights(view, image, rng):
            mix = "same mix" if kind == "whole" else "other mix"
            yield f"{name}, {mix}", outcome(lit, model, wanted)
        # Here the best map is that of the other bands, and with one band there is none.
        dead = np.arange(view.shape[2]) == rng.integers(view.shape[2])
        if len(dead) > 1:
            wanted = as_given(np.where(dead, np.nan, view), model, SCORED_SIDE)
        yield "dead band", outcome(view * ~dead, model, wanted)


def pieces(folder: Path, part: str, side: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The original images of a mosaic, each with its labels."""
    image, labels = (as_array([folder / f"{part}_{name}.png"]) for name in ("image", "labels"))
    places = [
        np.s_[top : top + side, left : left + side]
        for top in range(0, image.shape[0], side)
        for left in range(0, image.shape[1], side)
    ]
    return [(image[place], labels[place][..., 0].astype("u1")) for place in places]


def real(folder: Path, method: str) -> Iterator[tuple[str, str, float, float]]:
    """The kind of each case, its outcome, and its accuracy as given and as mapped."""
    for name, side in ("white-blood-cells", 120), ("isbi2012-em", 512):
        place = folder / "scenes" / name
        everything = [place / f"train_{each}.png" for each in ("image", "labels")]
        whole = as_array(everything[:1]), everything[1]
        for number, (image, labels) in enumerate([whole, *pieces(place, "train", side)[:5]]):
            model = pixels.train(image, labels, method=method)
            kind = f"{name}, trained on {'one image' if number else 'the mosaic'}"
            for other, truth in pieces(place, "test", side):
                before = np.mean(as_given(other, model, side) == truth)
                if (found := mapped(other, model, side)) is None:
                    yield (
                        kind,
                        "wrongly refused" if before >= ACCURATE else "refused",
                        before,
                        np.nan,
                    )
                else:
                    after = np.mean(found == truth)
                    yield kind, "right" if after >= ACCURATE else "wrong", before, after


def print_counts(title: str, counts: dict[str, Counter]) -> None:
    print(f"\n| {title} | {' | '.join(OUTCOMES)} |\n|{'---|' * (len(OUTCOMES) + 1)}")
    for kind, own in [*sorted(counts.items()), ("All", sum(counts.values(), Counter()))]:
        print(f"| {kind} | {' | '.join(str(own[each]) for each in OUTCOMES)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", default="auto,qda")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for the tasks' names, or 'real'")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for method in given.methods.split(","):
        by_kind, by_task = defaultdict(Counter), defaultdict(Counter)
        for name, train, labels, test in tasks(given.folder):
            if re.search(given.only, name):
                model = pixels.train(train, labels, method=method)
                rng = np.random.default_rng([given.seed, *name.encode()])
                for kind, result in synthetic(test, model, rng):
                    by_kind[kind][result] += 1
                    by_task[name][result] += 1
        print_counts(f"{method}, by change", by_kind)
        print_counts(f"{method}, by task", by_task)
        if re.search(given.only, "real"):
            cases, counts = list(real(given.folder, method)), defaultdict(Counter)
            for kind, result, *_ in cases:
                counts[kind][result] += 1
            print_counts(f"{method}, real images", counts)
            gains = np.array([after - before for *_, before, after in cases])
            print(
                f"\nCorrecting made {np.sum(gains > 0.02)} maps better by 2 points and "
                f"{np.sum(gains < -0.02)} worse; the mean change is {100 * np.nanmean(gains):+.1f}."
            )


if __name__ == "__main__":
    main()
