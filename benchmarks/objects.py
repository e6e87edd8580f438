"""Counts on coins and blood smears, and measuring speed beside scikit-image.

python -m benchmarks.objects DATA
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage import data, draw
from skimage.measure import regionprops_table

from bayesight.io.pictures import read_picture
from bayesight.objects import find_objects, measure_objects
from benchmarks.measure import fastest, machine

PLAIN = ["area", "centroid", "bbox", "intensity_mean"]
SHARED = [
    *PLAIN,
    *("perimeter_crofton", "equivalent_diameter_area", "axis_major_length", "axis_minor_length"),
    *("orientation", "solidity", "feret_diameter_max", "intensity_std"),
]


def speed():
    rng, labels = np.random.default_rng(0), np.zeros((3000, 3000), np.int32)
    for n in range(10_000):
        centre, radii = 15 + 30 * np.array(divmod(n, 100)), rng.uniform(5, 12, 2)
        labels[draw.ellipse(*centre, *radii, rotation=rng.uniform(0, 3))] = n + 1
    picture = (rng.integers(20, 50, (3000, 3000, 3)) + 150 * (labels > 0)[..., None]).astype(
        np.uint8
    )
    own = fastest(lambda: measure_objects(picture, labels))
    times = {
        "`measure_objects`, every feature": own,
        "`regionprops_table`, the features that both have": fastest(
            lambda: regionprops_table(labels, picture, SHARED), 1
        ),
        "`regionprops_table`, only area, centre, box and mean": fastest(
            lambda: regionprops_table(labels, picture, PLAIN), 2
        ),
        f"`find_objects`, which finds {find_objects(picture).max():,}": fastest(
            lambda: find_objects(picture), 1
        ),
    }
    print("| 10,000 objects in 3,000 x 3,000 RGB | CPU seconds | Ratio |\n| --- | --- | --- |")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.2f} | {seconds / own:.1f} |")


def matches(found, boxes):
    """How many objects pair off with boxes that they overlap by half (intersection over union)."""
    own = np.column_stack([found[side] for side in ("left", "top", "right", "bottom")])[:, None]
    sides = np.minimum(own[..., 2:], boxes[:, 2:]) - np.maximum(own[..., :2], boxes[:, :2])
    shared = sides.clip(min=0).prod(axis=2)
    own_area, box_area = ((b[..., 2:] - b[..., :2]).prod(axis=-1) for b in (own, boxes))
    good = shared / (own_area + box_area - shared) >= 0.5
    return good[linear_sum_assignment(good, maximize=True)].sum()


def smears(folder):
    rows = {}
    for path in sorted(folder.glob("*.jpg")):
        marks = ElementTree.parse(path.with_suffix(".xml")).iterfind("object/bndbox")
        boxes = np.array(
            [[int(m.findtext(k)) for k in ("xmin", "ymin", "xmax", "ymax")] for m in marks]
        )
        picture = read_picture(path)
        found = measure_objects(picture, find_objects(picture))
        rows[path.stem] = [
            len(boxes),
            len(found["area"]),
            np.sum(found["border"] > 0),
            matches(found, boxes),
        ]
    rows["all"] = np.sum([*rows.values()], axis=0)
    print(
        "| Smear | Boxes | Found | Of those, on the border | Matching a box |\n"
        + "| --- " * 5
        + "|"
    )
    for name, counts in rows.items():
        print(f"| {name} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    print(machine())
    print(f"Coins: {find_objects(data.coins()).max()} of 24\n")
    smears(Path(sys.argv[1], "objects", "bccd-blood-smears"))
    print()
    speed()
