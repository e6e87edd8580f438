"""Crossings matched one by one with labelled ones, and how often an interval holds the true total.

Usage: python -m benchmarks.video_crossings SUITE.json [NAME ...] [--detector]
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesight import video
from bayesight.video.detection.detector import Detector

THROUGHOUT = 6  # looks a second
NAMES = {"motorbike": "motorcycle"}


def matched(found: list[video.Crossing], line: dict) -> list[tuple[dict, video.Crossing]]:
    """An optional crossing, at the end of a clip or of the line, is matched last."""
    upright, tolerance = line["line"][0] == line["line"][2], line["tolerance"]
    costs = np.full((len(line["crossings"]), len(found)), 1e3)
    for i, true in enumerate(line["crossings"]):
        for j, ours in enumerate(found):
            late = abs(ours.frame - true["frame"]) / true.get("frames", tolerance["frames"])
            aside = abs((ours.y if upright else ours.x) - true["at"]) / tolerance["pixels"]
            if ours.direction == true["direction"] and max(late, aside) <= 1:
                costs[i, j] = late + aside + 10 * ("optional" in true)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return [(line["crossings"][i], found[j]) for i, j in pairs if costs[i, j] < 1e3]


def scored(counts: video.Counts, lines: list[dict]) -> Counter:
    tally = Counter()
    for number, line in enumerate(lines, start=1):
        found = [each for each in counts.crossings if each.line == number]
        pairs = matched(found, line)
        tally["true"] += sum(line["expected"].values())
        tally["found"] += sum("optional" not in true for true, _ in pairs)
        tally["false"] += len(found) - len(pairs)
        for true, ours in pairs:
            if ours.label and true.get("class", "undefined") != "undefined":
                tally["named"] += 1
                tally["rightly"] += ours.label == NAMES.get(true["class"], true["class"])
        for way, (low, high) in counts.interval(number).items():
            if true := line["expected"][way]:
                spare = sum("optional" in c and c["direction"] == way for c in line["crossings"])
                tally.update(totals=1, held=low <= true + spare and true <= high, width=high - low)
    return tally


def cost_throughout(detector: Detector, path: Path, counts: video.Counts) -> float:
    """The CPU seconds of watching each line all the time, from those of one look at it."""
    ((_, rgb),) = video.Footage(path).between(0, 0)
    side = float(np.median([np.sqrt(c.width * c.height) for c in counts.crossings]))
    start = time.process_time()
    for line in counts.lines:
        ends = np.array([[line.x1, line.y1], [line.x2, line.y2]])
        detector.objects(rgb, np.hstack([ends.min(0) - 1.3 * side, ends.max(0) + 1.3 * side]), side)
    return (time.process_time() - start) * THROUGHOUT * counts.coverage.seconds


def row(name: str, t: Counter) -> str:
    cells = t["true"], t["true"] - t["found"], t["false"], f"{t['held']} of {t['totals']}"
    return f"| {name} | {' | '.join(map(str, cells))} | {t['width']} | {t['cpu']:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--detector", action="store_true")
    given, total = parser.parse_args(), Counter()
    detector = Detector() if given.detector else None
    print("| Clip | True | Missed | False | Totals in their interval | Widths | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for task in json.loads(given.suite.read_text()):
        if task["kind"] != "crossings" or task["name"] not in (given.names or [task["name"]]):
            continue
        path, start = given.suite.parent / task["video"], time.process_time()
        counts = video.count(path, [c["line"] for c in task["counts"]], detector=given.detector)
        tally = scored(counts, task["counts"])
        tally.update(cpu=time.process_time() - start, seconds=counts.coverage.seconds)
        tally["throughout"] = cost_throughout(detector, path, counts) if detector else 0
        total.update(tally)
        print(row(task["name"], tally), flush=True)
    print(row("all", total))
    errors = total["true"] - total["found"] + total["false"]
    print(
        f"\nMissed and false: {errors / total['true']:.1%}, in {total['seconds']:.0f} s of video."
    )
    if detector:
        print(f"Named rightly: {total['rightly']} of {total['named']}.")
        print(f"The detector throughout would take {total['throughout']:.0f} CPU seconds.")


if __name__ == "__main__":
    main()
