"""How well objects are found: with no examples, taught from outlines, and taught from clicks.

python -m benchmarks.objects_accuracy DATA/suite.json [SET ...] [--dinov2]
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import ndimage

from bayesight import objects
from bayesight.features.regions import renumbered
from bayesight.io.pictures import read_picture
from bayesight.objects.finding.candidates import Candidates
from benchmarks.measure import machine


def instance_sets(suite):
    """Each set's task, and its pictures: (picture, label image or count, whether it teaches)."""
    for task in json.loads(suite.read_text()):
        if task["kind"] == "instances":
            files = (suite.parent / task["truth"]).iterdir()
            truths = {f.stem: renumbered(read_picture(f))[0] for f in files}
            truths = task.get("counts", {}) | truths
            paths = sorted((suite.parent / task["images"]).iterdir())
            yield task, [(read_picture(p), truths[p.stem], p.name in task["train"]) for p in paths]


def clicks_on(labels):
    """A point on each object: at random, among the deep pixels that are nearer its middle."""
    rng, points = np.random.default_rng(0), []
    for number, box in enumerate(ndimage.find_objects(labels), start=1):
        depth = ndimage.distance_transform_edt(np.pad(labels[box] == number, 1))[1:-1, 1:-1]
        y, x = np.nonzero(depth >= 0.7 * depth.max())
        at = rng.choice(np.argsort(np.hypot(y - y.mean(), x - x.mean()))[: len(y) // 2 + 1])
        points.append((x[at] + box[1].start, y[at] + box[0].start))
    return points


def matched(labels, truth):
    return Candidates.of_labels(labels).overlaps(truth) > 0.5


def scores(found, truths):
    """F1 and the median error of a count, in percent."""
    pairs = list(zip(found, truths, strict=True))
    outlined = [(labels, truth) for labels, truth in pairs if np.ndim(truth)]
    hits = sum(matched(*pair).sum() for pair in outlined)
    errors = [abs(labels.max() / np.max(truth) - 1) for labels, truth in pairs]
    return 200 * hits / sum(a.max() + b.max() for a, b in outlined), 100 * np.median(errors)


def main(suite, names, dinov2):
    print("| Set | Otsu | No examples | LightGBM | Outlines | Count error | Clicks | Teaching, s |")
    print("| --- " * 8 + "|")
    rows, judged, covered = [], [], []
    for task, pictures in instance_sets(suite):
        if names and task["name"] not in names:
            continue
        tests, truths = zip(*((p, t) for p, t, teaches in pictures if not teaches), strict=True)
        peers, taught = task["peers"], [np.nan] * 4
        untaught = scores([objects.find_objects(each) for each in tests], truths)[0]
        if examples := [(p, t) for p, t, teaches in pictures if teaches]:
            start = time.process_time()
            lessons = [objects.Lesson(*pair) for pair in examples]
            finder = objects.teach(lessons, dinov2=dinov2, threads=1)
            seconds, found = time.process_time() - start, [finder.find(each) for each in tests]
            for own, truth in zip(found, truths, strict=True):
                covered.append(own.interval[0] <= np.max(truth) <= own.interval[1])
                if np.ndim(truth):
                    judged += zip(own.p_object, matched(own.labels, truth), strict=True)
            clicked = objects.teach([objects.Lesson(p, clicks=clicks_on(t)) for p, t in examples])
            by_clicks = scores([clicked.find(each).labels for each in tests], truths)[0]
            taught = [*scores([own.labels for own in found], truths), by_clicks, seconds]
        others = peers["otsu_watershed"], peers.get("lightgbm_watershed", np.nan)
        rows.append([others[0], untaught, others[1], *taught])
        print(f"| {task['name']} |", " | ".join(f"{x:.1f}" for x in rows[-1]), "|", flush=True)
    print("| Mean |", " | ".join(f"{x:.1f}" for x in np.nanmean(rows, axis=0)), "|")
    print(f"\nThe interval holds the true count in {sum(covered)} of {len(covered)} pictures.")
    chances, right = np.transpose(judged)
    bins = np.digitize(chances, (0.5, 0.7, 0.9))
    for own in (bins == k for k in np.unique(bins)):
        print(f"{own.sum()} objects: p {chances[own].mean():.2f}, right {right[own].mean():.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    main(Path(sys.argv[1]), {*sys.argv[2:]} - {"--dinov2"}, "--dinov2" in sys.argv)
