"""Draw docs/images/objects.png, from the Data Science Bowl's nuclei (CC0).

python -m scripts.objects_picture DATA/suite.json
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bayesight import objects
from benchmarks.objects_accuracy import clicks_on, instance_sets

TARGET = Path(__file__).parents[1] / "docs" / "images" / "objects.png"


def main(suite):
    pictures = next(p for task, p in instance_sets(suite) if task["name"] == "dsb-fluo-nuclei")
    lessons = [objects.Lesson(p, clicks=clicks_on(t)) for p, t, teaches in pictures if teaches]
    new, truth, _ = pictures[3]
    found = objects.teach(lessons).find(new)
    figure = Figure(figsize=(9, 4.9), dpi=100, layout="constrained")
    left, right = figure.subplots(1, 2)
    for ax, picture in (left, lessons[0].picture), (right, new):
        ax.imshow(picture, cmap="gray")
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xticks=[], yticks=[])
    left.plot(*np.transpose(lessons[0].clicks), "+", color="#ff3fa4", markersize=8)
    left.set_title("One of two pictures, with a click on each nucleus")
    for number, polygons in objects.polygons_of(found.labels).items():
        colour = "#22e07a" if found.p_object[number - 1] >= 0.8 else "#ffb000"
        for rings in polygons:
            right.plot(*np.transpose(rings[0]) - 0.5, color=colour, linewidth=1)
    count, (low, high) = found.labels.max(), found.interval
    right.set_title(f"A new picture: {count} found ({low} to {high}); truly {truth.max()}")
    figure.savefig(TARGET, metadata={"Software": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
