"""A traffic study's outputs, and a detector's boxes."""

import csv
import json
from datetime import datetime

import numpy as np
import pytest

from bayesight import video
from bayesight.errors import InputError
from bayesight.features.photo.detr import Detr
from bayesight.features.photo.weights import DETR
from bayesight.video.counting import jobs
from bayesight.video.detection.detector import Detector
from tests.video import clips
from tests.video.counting.test_certainty import SINGLES, traffic


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_movements_and_quarter_hours(run, saved, tmp_path):
    clip = clips.ground(200)
    for t, frame in enumerate(clip[20:]):
        clips.draw(frame, 2 * t - 10, 30)
        clips.draw(frame, min(2 * t - 130, 80), 60 + max(2 * t - 210, 0))
    moves, totals, events = (tmp_path / name for name in ("m.csv", "t.csv", "e.csv"))
    run(
        *("video", "count", saved(clip), "--start", "2024-05-14T07:44:56"),
        *("--line", "30,0,30,90", "--line", "130,0,130,90", "--line", "40,100,120,100"),
        *("--movements", moves, "--totals", totals, "--events", events),
    )
    made = [(r["clock_start"][11:], r["from"], r["to"]) for r in rows(moves) if r["count"] == "1"]
    assert made == [("07:44:56", "1", "2"), ("07:45:00", "1", "3")]
    assert len(rows(moves)) == 2 * 9
    assert {(r["start"], r["clock_start"]) for r in rows(totals)} == {
        ("0", "2024-05-14 07:44:56"),
        ("4", "2024-05-14 07:45:00"),
    }
    assert rows(events)[0]["clock"].startswith("2024-05-14 07:44:57.6")


def test_the_start_may_be_the_files_own(tmp_path, base_file):
    with pytest.raises(InputError, match="does not say when it was made"):
        video.count(base_file, [clips.LINE], start="file")
    with pytest.raises(InputError, match="not a start time"):
        video.count(base_file, [clips.LINE], start="2024-05-14")
    assert video.count(base_file, [], frames=(1, 1), start="23:59").clock(61) == "00:00:01"
    import av

    with av.open(tmp_path / "a.mp4", "w") as container:
        container.metadata["creation_time"] = "2024-05-14T05:30:00Z"
        stream = container.add_stream("mpeg4", 25, width=160, height=120)
        for frame in clips.ground(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    start = video.count(tmp_path / "a.mp4", [], start="file").start
    assert start == datetime.fromisoformat("2024-05-14T05:30:00+00:00")


@pytest.mark.parametrize("ids", [(7, 9), (-1, -1)])
def test_another_tools_boxes_part_a_pair_that_never_parts(run, saved, tmp_path, ids):
    clip, lines = clips.ground(110), []
    for t, frame in enumerate(clip[20:]):
        for id_, y in zip(ids, (52, 68), strict=True):
            clips.draw(frame, 2 * t - 10, y)
            lines.append(f"{t + 21},{id_},{2 * t - 18},{y - 8},16,16,0.9,-1,-1,-1")
    (tmp_path / "det.txt").write_text("\n".join(lines))
    command = "video", "count", saved(clip), "--line", "80,0,80,119", "--json"
    result = run(*command, "--detections", tmp_path / "det.txt", "--events", tmp_path / "e.csv")
    assert json.loads(result.stdout)["lines"][0]["counts"] == {"left": 0, "right": 2}
    assert sorted(int(row["y"]) for row in rows(tmp_path / "e.csv")) == pytest.approx(
        [52, 68], abs=1
    )
    if ids[0] > 0:
        assert sorted(int(row["track"]) for row in rows(tmp_path / "e.csv")) == [7, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "MOT format"),
        ("1,2,3", "MOT format"),
        ("1,1,5,5,ten,10", "Cannot read"),
        ("0,1,5,5,10,10", "its frames from 0"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,15,15", "has the columns"),
        ("frame id xc yc w h\n1 1 5 5 10 10", "has the columns"),
        ("1,1,0.2,0.2,0.1,0.1", "shares of the frame"),
        ("1,1,900,500,40,40", "outside the 160 x 120 frame"),
    ],
)
def test_wrong_boxes_are_refused(base_file, tmp_path, text, message):
    (tmp_path / "det.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        video.count(base_file, [clips.LINE], detections=tmp_path / "det.txt")


def test_boxes_that_are_out_of_step_with_the_video_are_refused(saved, tmp_path):
    path, boxes = saved(traffic(SINGLES)), tmp_path / "det.txt"

    def count(late):
        lines = ['"Frame number","Track id","bb_left","bb_top","bb_width","bb_height"']
        for id_, (y, x, speed) in enumerate(SINGLES):
            places = ((t + 1 + late, x + speed * t - 12) for t in range(240))
            lines += [f"{t},{id_},{left},{y - 7},24,14" for t, left in places if 0 <= left < 140]
        boxes.write_text("\n".join(lines), newline="\r\n")
        return video.count(path, [clips.LINE], detections=boxes).of_line()

    assert count(0) == {"left": 0, "right": 5}
    with pytest.raises(InputError, match="Few of the given boxes"):
        count(17)


class DarkBoxes(Detector):
    """Finds dark regions, and calls them buses."""

    def __init__(self, _):
        self.looks = 0

    def objects(self, *arguments):
        self.looks += 1
        return super().objects(*arguments)

    def _detect(self, picture):
        from scipy import ndimage

        dark = (picture[..., 0] > 5) & (picture[..., 0] < 100)
        found = ndimage.find_objects(ndimage.label(ndimage.binary_opening(dark, iterations=3))[0])
        boxes = np.reshape([(x.start, y.start, x.stop, y.stop) for y, x in found], (-1, 4))
        chances = np.tile([0, 0, 0.99, 0, 0, 0], (len(boxes), 1))
        return boxes / np.tile(picture.shape[1::-1], 2), chances


def test_the_detector_names_clear_traffic_without_watching_it(saved, monkeypatch):
    detector = DarkBoxes(None)
    monkeypatch.setattr(jobs, "Detector", lambda _: detector)
    counts = video.count(saved(traffic(SINGLES)), [clips.LINE], detector=True)
    assert counts.of_line(1, "bus") == counts.of_line() == {"left": 0, "right": 5}
    assert detector.looks == 0


def test_detr_finds_the_astronaut():
    pytest.importorskip("huggingface_hub")
    if not DETR.cached():
        pytest.skip("the weights have not been downloaded")
    from skimage import data

    boxes, chances = Detr(DETR.weights()).detect(data.astronaut()[::2, ::2])
    best = chances[:, 1].argmax()  # COCO's person
    assert chances[best, 1] > 0.9
    assert boxes[best] == pytest.approx([0.04, 0.03, 0.72, 1], abs=0.08)
