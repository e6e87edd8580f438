import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from bayesight import video
from bayesight.errors import MismatchError
from tests.video import clips

LINE = ("--line", "80,0,80,119")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_count_with_every_output(run, base_file, tmp_path):
    source = shutil.copy(base_file, tmp_path / "<b>road.mp4")
    events, totals, film, report = (tmp_path / n for n in ("e.csv", "t.csv", "a.mp4", "r.html"))
    result = run(
        *("video", "count", source, *LINE, "--line", "0,20,159,20", "--json", "--interval", 4),
        *("--events", events, "--totals", totals, "--annotated", film, "--report", report),
        *("--pixel", "70,61"),
    )
    answer = json.loads(result.stdout)
    assert [line["counts"] for line in answer["lines"]] == [
        {"left": 0, "right": 1},
        {"up": 0, "down": 0},
    ]
    assert (answer["frames"], answer["complete"]) == (220, True)
    (event,) = rows(events)
    assert [event[k] for k in ("time", "timecode", "frame", "line", "direction")] == [
        "5.4",
        "0:00:05.400",
        "136",
        "1",
        "right",
    ]
    assert len(rows(totals)) == len(answer["totals"]) == 3 * 2 * 2
    assert [list(row.values()) for row in rows(totals) if row["count"] != "0"] == [
        ["4", "8", "1", "right", "1", "1", "1"]
    ]
    frames = clips.read(film, "rgb24").astype(int)
    assert frames.shape == (220, 120, 160, 3)
    assert frames[0, 110, 80, 0] - frames[0, 110, 80, 2] > 60  # the yellow line
    page = report.read_text()
    assert "&lt;b&gt;road.mp4" in page
    assert "0:00:05.4 (136)" in page
    assert "pixel (70, 61)" in page
    assert page.count("<img") == 7


def test_count_prints_a_table_and_writes_nothing_unasked(run, base_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = run("video", "count", base_file, *LINE).stdout
    assert [line.split()[2:] for line in table.splitlines()[1:]] == [
        ["left", "0", "0", "to", "0"],
        ["right", "1", "1", "to", "1"],
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["adaptive", "histogram"])
def test_foreground_with_every_output(run, base_file, tmp_path, method):
    masks, picture, boxes, crops, report = (
        tmp_path / n for n in ("m.mkv", "b.png", "b.csv", "crops", "r.html")
    )
    run(
        *("video", "foreground", base_file, "-o", masks, "--method", method, "--boxes", boxes),
        *("--background", picture, "--crops", crops, "--report", report),
    )
    frames = clips.read(masks)
    assert frames.shape == (220, 120, 160)
    assert np.unique(frames).tolist() == [0, 255]
    assert np.flatnonzero(frames.any(axis=(1, 2))).tolist() == list(range(100, 170))
    np.testing.assert_allclose(Image.open(picture), 120, atol=8)
    (box,) = (row for row in rows(boxes) if row["frame"] == "136")
    assert [int(box[k]) for k in ("x", "y", "width", "height")] == pytest.approx(
        [73, 52, 16, 16], abs=4
    )
    assert len(list(crops.iterdir())) == len(rows(boxes)) == 70
    crop = Image.open(crops / "frame0000136_region1.png")
    assert crop.getpixel((8, 8)) == pytest.approx(clips.RED, abs=10)
    assert "background" in report.read_text()


def test_overwriting_crops_spares_other_files(run, base_file, tmp_path):
    (tmp_path / "mine.png").touch()
    command = "video", "foreground", base_file, "--crops", tmp_path, "--stop-after"
    run(*command, 105, "-o", tmp_path / "a.mkv")
    assert "already holds crops" in run(*command, 102, "-o", tmp_path / "b.mkv", fails=True).stderr
    run(*command, 102, "-o", tmp_path / "a.mkv", "--overwrite")
    crops = ["frame0000101_region1.png", "frame0000102_region1.png"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.mkv", *crops, "mine.png"]
    assert len(clips.read(tmp_path / "a.mkv")) == 102


def test_the_suggested_line_counts_the_traffic(run, base_file, tmp_path):
    answer = json.loads(run("video", "paths", base_file, "-o", tmp_path / "p.png", "--json").stdout)
    assert answer["paths"] == 1
    assert Image.open(tmp_path / "p.png").width > 600
    line = ",".join(map(str, answer["suggested_line"]))
    counts = json.loads(run("video", "count", base_file, "--line", line, "--json").stdout)
    assert counts["lines"][0]["counts"] == {"left": 0, "right": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("count", "--line", "1,2,3"), "is not X1,Y1,X2,Y2"),
        (("count", "--line", "80,0,80,nan"), "two different end points"),
        (("count", "--line", "200,0,200,119", "--events", "e.csv"), "outside the 160 x 120 frame"),
        (("count", *LINE, "--frames", "10"), "is not FIRST:LAST"),
        (("count", *LINE, "--hold", "0"), "hold must be above 0"),
        (("count", *LINE, "--shrink", "16"), "under 8 pixels"),
        (("count", *LINE, "--annotated", "a.gif"), "End the name in .mp4"),
        (("count", *LINE, "--events", "e.csv", "--totals", "e.csv"), "two outputs"),
        (("foreground", "-o", "masks.mp4"), "End the name in .mkv"),
    ],
)
def test_refusals_leave_nothing(run, base_file, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in run("video", arguments[0], base_file, *arguments[1:], fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_counting_per_class_with_a_model_trained_on_crops(run, tmp_path):
    def traffic(kinds, seed, zoom=1):
        clip, rng = clips.ground(30 + 16 * len(kinds) + 30), np.random.default_rng(seed)
        for k, kind in enumerate(kinds):
            half = np.array({"car": (8, 6), "bus": (20, 8)}[kind]) + rng.integers(-1, 2, 2)
            colour = rng.permutation([30, 100, 220])
            for t, frame in enumerate(clip[30 + 16 * k :]):
                clips.draw(frame, 6 * t - 20, 30 + 50 * (k % 2), colour, half)
        return clips.write(tmp_path / f"{seed}.nut", np.repeat(clip, zoom, 1).repeat(zoom, 2))

    kinds = ["car", "bus", "car"] * 4
    run("video", "count", traffic(kinds, 0), *LINE, "--crops", tmp_path / "crops")
    for kind, crop in zip(kinds, sorted((tmp_path / "crops").glob("*.png")), strict=True):
        (tmp_path / "sorted" / kind).mkdir(parents=True, exist_ok=True)
        crop.rename(tmp_path / "sorted" / kind / crop.name)
    model, events = tmp_path / "kinds.model", tmp_path / "events.csv"
    run("objects", "train", tmp_path / "sorted", "--mask", tmp_path / "crops/masks", "-o", model)

    kinds = ["bus", "bus", "car", "bus", "car"]
    result = run(
        "video", "count", traffic(kinds, 1), *LINE, "--model", model, "--events", events, "--json"
    )
    (line,) = json.loads(result.stdout)["lines"]
    assert line["classes"] == {"bus": {"left": 0, "right": 3}, "car": {"left": 0, "right": 2}}
    assert line["counts"] == {"left": 0, "right": 5}
    assert [row["class"] for row in rows(events)] == kinds

    doubled, line = traffic(kinds, 1, zoom=2), [(160, 0, 160, 239)]
    with pytest.raises(MismatchError, match="times the size of the model's examples"):
        video.count(doubled, line, model=model)
    result = run("video", "count", doubled, "--line", "160,0,160,239", "--model", model, "--force")
    assert "times the size" in result.stderr
