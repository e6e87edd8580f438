"""Masks of labelled clips, with default options, beside OpenCV's stored scores.

Usage: python -m benchmarks.video_accuracy TASKS.json [--method histogram] [--streaming]
"""

import argparse
import json
from pathlib import Path

import av
import numpy as np

from bayesight import video

MOVING, LAST_BACKGROUND = 255, 50  # CDnet's codes: 0 and 50 are background, others are unscored
PEERS = {"mog2": "MOG2", "knn_post": "KNN, cleaned", "gsoc": "GSOC"}


def frames(path: Path, layout: str):
    with av.open(str(path)) as container:
        yield from (frame.to_ndarray(format=layout) for frame in container.decode(video=0))


def file_masks(path: Path, method: str):
    with video.Scan(path, video.Settings(method=method)) as scan:
        yield from (scan.grid.full_mask(step.found.mask, step.found.motion) for step in scan)


def streaming_masks(path: Path, method: str):
    return map(video.BackgroundSubtractor(method=method).apply, frames(path, "bgr24"))


def f_measure(masks, truths, first: int, last: int) -> float:
    hits = errors = 0
    for number, (mask, truth) in enumerate(zip(masks, truths, strict=True), start=1):
        if first <= number <= last:
            found, moving = mask == MOVING, truth == MOVING
            hits += np.count_nonzero(found & moving)
            errors += np.count_nonzero((~found & moving) | (found & (truth <= LAST_BACKGROUND)))
    return 2 * hits / (2 * hits + errors)


def print_masks(tasks, folder: Path, method: str, streaming: bool) -> None:
    print(f"| Clip | bayesight | {' | '.join(PEERS.values())} |\n|---|---|---|---|---|")
    table = []
    for task in (task for task in tasks if task["groundtruth"]):
        masks = (streaming_masks if streaming else file_masks)(folder / task["video"], method)
        ours = f_measure(
            masks, frames(folder / task["groundtruth"], "gray"), *task["scored_frames"]
        )
        table.append([ours, *(task["baselines"][peer] for peer in PEERS)])
        print(f"| {task['name']} | {' | '.join(f'{f:.3f}' for f in table[-1])} |", flush=True)
    print(f"| mean | {' | '.join(f'{f:.3f}' for f in np.mean(table, axis=0))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--method", default="adaptive")
    parser.add_argument("--streaming", action="store_true", help="by apply(frame)")
    arguments = parser.parse_args()
    tasks, folder = json.loads(arguments.tasks.read_text()), arguments.tasks.parent
    print_masks(tasks, folder, arguments.method, arguments.streaming)


if __name__ == "__main__":
    main()
