"""Synthetic tables and trays of objects."""

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from skimage import draw


def fruit(count=90, seed=0):
    """Three kinds, told apart by two numbers and a category."""
    rng, kind = np.random.default_rng(seed), np.arange(count) % 3
    return pd.DataFrame(
        {
            "fruit_id": np.arange(count) + 1,
            "mass": rng.normal(np.array([150, 120, 60])[kind], 10).round(1),
            "length": rng.normal(np.array([7, 10, 5])[kind], 0.6).round(2),
            "skin": np.where(rng.random(count) < np.array([0.9, 0.1, 0.5])[kind], "red", "green"),
            "kind": np.array(["apple", "pear", "plum"])[kind],
        }
    )


def ellipses(shapes, size=(160, 200)):
    """A label image of (y, x, half length, half width, radians)."""
    labels = np.zeros(size, np.int32)
    for number, (y, x, long, short, angle) in enumerate(shapes, start=1):
        labels[draw.ellipse(y, x, short, long, size, angle)] = number
    return labels


def grid_of(sizes, seed=0):
    """Up to twenty ellipses of about these half lengths and widths, five to a row."""
    rng = np.random.default_rng(seed)
    return ellipses(
        (
            20 + 40 * (n // 5),
            20 + 40 * (n % 5),
            *(size * rng.uniform(0.92, 1.08, 2)),
            rng.uniform(0, 3),
        )
        for n, size in enumerate(np.array(sizes))
    )


def photograph(labels, ground=30, shades=(200,), light=1.0, noise=3, seed=0):
    """Objects take `shades`, grey levels or colours, in turn."""
    palette = np.array([ground, *(shades[n % len(shades)] for n in range(labels.max()))], float)
    picture = ndimage.gaussian_filter(palette[labels], 0.7, axes=(0, 1)) * light
    return np.random.default_rng(seed).normal(picture, noise).clip(0, 255).round().astype(np.uint8)


ROUND, LONG = (10, 10), (15, 5)


def save_tray(path, sizes, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = photograph(grid_of(sizes, seed), (30, 30, 40), [(210, 180, 120)], seed=seed)
    Image.fromarray(picture).save(path)
    return path


def dish(count, seed=0):
    """A dish with a bright rim and up to 49 colonies, and the colonies' label image."""
    rng = np.random.default_rng(seed)
    places = 72 + 26 * np.column_stack(np.divmod(rng.permutation(49)[:count], 7))
    truth = ellipses(
        [(*(at + rng.uniform(-4, 4, 2)), *rng.uniform(5, 7, 2), 0) for at in places], (300, 300)
    )
    reach = np.hypot(*(np.indices(truth.shape) - 150))
    parts = np.select([truth > 0, reach < 132, reach < 138], [3, 1, 2], 0)
    return photograph(parts, 20, [90, 190, 150], noise=2, seed=seed), truth
