"""Speed and memory on 1080p H.264, beside OpenCV's MOG2.

Usage: python -m benchmarks.video_speed CLIP [--only file|model|memory]

Of a CLIP of another size, the first 600 frames are enlarged to 1920 x 1080 and used.
"""

import argparse
import itertools
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av

from benchmarks.measure import BAYESIGHT, PEER, machine, usage

WIDTH, HEIGHT = 1920, 1080
LINE = "0,720,1919,720"
ENLARGED_FRAMES = 600
MODEL_FRAMES, WARM_UP, BATCH = 96, 32, 16


def as_1080p(clip: Path, target: Path) -> Path:
    with av.open(str(clip)) as source:
        if (source.streams.video[0].width, source.streams.video[0].height) == (WIDTH, HEIGHT):
            return clip
        with av.open(str(target), "w") as out:
            stream = out.add_stream("libx264", 30, {"preset": "veryfast", "crf": "21"})
            stream.width, stream.height, stream.thread_type = WIDTH, HEIGHT, "AUTO"
            for index, small in zip(range(ENLARGED_FRAMES), source.decode(video=0), strict=False):
                frame = small.reformat(WIDTH, HEIGHT)
                frame.pts, frame.time_base, frame.pict_type = index, Fraction(1, 30), 0
                out.mux(stream.encode(frame))
            out.mux(stream.encode())
    return target


def looped(clip: Path, target: Path, seconds: float) -> Path:
    with av.open(str(target), "w") as out:
        stream, start, tick = None, 0, 0
        while start * tick < seconds:
            with av.open(str(clip)) as source:
                original = source.streams.video[0]
                stream, tick = stream or out.add_stream_from_template(original), original.time_base
                for packet in (packet for packet in source.demux(original) if packet.size):
                    packet.pts, packet.dts = packet.pts + start, packet.dts + start
                    packet.stream = stream
                    out.mux(packet)
                start += original.duration
    return target


def counting(clip: Path, *options: str) -> list[object]:
    return [*BAYESIGHT, "video", "count", clip, "--line", LINE, *options]


def print_file(clip: Path) -> None:
    with av.open(str(clip)) as source:
        frames = source.streams.video[0].frames
    usage(counting(clip, "--frames", ":1"))  # compiles
    ours = usage(counting(clip))
    theirs, bare = (
        usage([*PEER, "mog2", clip, function])
        for function in ("connectedComponentsWithStats", "connectedComponents")
    )
    print(f"| File to counts, {frames} frames | Frames/s | CPU seconds | Peak MB | Ratio |")
    print("|---|---|---|---|---|")
    for name, used in {
        "OpenCV: decode, MOG2, median, components with boxes": theirs,
        "OpenCV, without boxes": bare,
        "bayesight": ours,
    }.items():
        cells = f"{frames / used.seconds:.0f} | {used.cpu_seconds:.1f} | {used.megabytes:.0f}"
        print(f"| {name} | {cells} | {theirs.seconds / used.seconds:.1f} |")


def print_model(clip: Path) -> None:
    import cv2

    from bayesight.video import BackgroundSubtractor

    cv2.setNumThreads(1)
    with av.open(str(clip)) as source:
        middle = source.streams.video[0].frames // 2
        decoded = itertools.islice(source.decode(video=0), middle, middle + WARM_UP + MODEL_FRAMES)
        frames = [frame.to_ndarray(format="bgr24") for frame in decoded]

    def rate(apply, items) -> float:
        warm = len(items) * WARM_UP // len(frames)
        for index, item in enumerate(items):
            if index == warm:
                start = time.process_time()
            apply(item)
        return MODEL_FRAMES / (time.process_time() - start)

    batches = [frames[at : at + BATCH] for at in range(0, len(frames), BATCH)]
    alone = {"shrink": 1, "clean": False}
    peer = rate(cv2.createBackgroundSubtractorMOG2().apply, frames)
    print("\n| BGR frames to masks, one thread | Frames/s | Ratio |\n|---|---|---|")
    for name, speed in {
        "MOG2": peer,
        "model alone, full size, `apply_batch`": rate(
            BackgroundSubtractor(**alone).apply_batch, batches
        ),
        "model alone, full size, `apply`": rate(BackgroundSubtractor(**alone).apply, frames),
        "everything, full size, `apply`": rate(BackgroundSubtractor(shrink=1).apply, frames),
        "defaults, `apply`": rate(BackgroundSubtractor().apply, frames),
    }.items():
        print(f"| {name} | {speed:.0f} | {speed / peer:.1f} |")


def print_memory(clip: Path, folder: Path, minutes: float) -> None:
    print("\n| Minutes of video | Peak MB | Seconds |\n|---|---|---|")
    for length in 1, minutes:
        used = usage(counting(looped(clip, folder / "long.mp4", 60 * length)))
        print(f"| {length:g} | {used.megabytes:.0f} | {used.seconds:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--only", choices=["file", "model", "memory"])
    parser.add_argument("--minutes", type=float, default=3, help="the length of the memory run")
    arguments = parser.parse_args()
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        clip = as_1080p(arguments.clip, Path(folder, "clip.mp4"))
        if arguments.only in (None, "file"):
            print_file(clip)
        if arguments.only in (None, "memory"):
            print_memory(clip, Path(folder), arguments.minutes)
        if arguments.only in (None, "model"):  # last: a child's peak includes this process's
            print_model(clip)


if __name__ == "__main__":
    main()
