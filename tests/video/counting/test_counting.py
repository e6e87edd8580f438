import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesight import video
from bayesight.errors import InputError
from bayesight.video.background.regions import Segmentation
from bayesight.video.counting.crossings import Crossings
from bayesight.video.tracking.tracker import Tracker
from tests.video import clips
from tests.video.counting.test_certainty import car

BLUE = (40, 60, 220)


def moving(*objects, frames=160):
    """Each object is a function from the frame index to the arguments of `draw`."""
    clip = clips.ground(frames + 30)
    for index, frame in enumerate(clip[30:]):
        for place in objects:
            clips.draw(frame, *place(index))
    return clip


@pytest.mark.parametrize("settings", [{}, {"method": "histogram"}, {"clean": False}, {"shrink": 2}])
def test_one_crossing_with_its_time_place_and_size(counted, settings):
    (crossing,) = counted(clips.base_clip(), **settings).crossings
    assert (crossing.frame, crossing.direction) == (136, "right")
    assert crossing.seconds == pytest.approx(5.4)
    assert (crossing.x, crossing.y) == pytest.approx((80, 59.5), abs=1)
    assert (crossing.width, crossing.height) == pytest.approx((16, 16), abs=4)


@pytest.mark.parametrize(("onward", "right"), [(range(79, 151, 2), 1), (range(75, 9, -2), 0)])
def test_dithering_on_the_line_counts_by_where_it_ends(counted, onward, right):
    clip = clips.with_square([*range(11, 79, 2), *[82, 77] * 10, *onward])
    assert counted(clip).of_line() == {"left": 0, "right": right}


def test_rocking_slowly_on_the_line_is_one_crossing(counted):
    rocking = np.rint(79 + 5 * np.sin(np.arange(114) / 6)).astype(int)
    clip = clips.ground(220)
    for frame, x in zip(clip[20:], [*range(-9, 79, 2), *rocking, *range(79, 200, 2)], strict=False):
        car(frame, x, 60, 0)
    assert counted(clip).of_line() == {"left": 0, "right": 1}


def test_going_over_and_coming_back_counts_both_ways(counted):
    clip = clips.with_square([*range(11, 111, 2), *range(111, 11, -2)])
    assert [c.direction for c in counted(clip).crossings] == ["right", "left"]


def test_objects_that_pass_each_other_on_the_line(counted):
    clip = moving(lambda t: (2 * t - 10, 58), lambda t: (170 - 2 * t, 62))
    assert counted(clip).of_line() == {"left": 1, "right": 1}


def test_overtaking_on_the_line(counted):
    clip = moving(lambda t: (t, 56), lambda t: (3 * t - 160, 64, BLUE))
    assert counted(clip).of_line() == {"left": 0, "right": 2}


def test_a_pair_that_parts_only_after_the_line(counted):
    def apart(t):
        return 8 + max(t - 100, 0) // 2

    clip = moving(lambda t: (t - 10, 60 - apart(t)), lambda t: (t - 10, 60 + apart(t), BLUE))
    assert counted(clip).of_line() == {"left": 0, "right": 2}


@pytest.mark.parametrize(("pole", "length"), [(2, 8), (4, 24), (14, 8), (6, 45)])
@pytest.mark.parametrize("at", [55, 80, 105])
def test_passing_behind_an_obstacle(counted, pole, length, at):
    clip = moving(lambda t: (2 * t - 50, 60, clips.RED, (length, 8)))
    clip[:, :, at - pole : at + pole] = (60, 90, 60)
    assert counted(clip).of_line() == {"left": 0, "right": 1}


@pytest.mark.parametrize("speed", [12, 25])
def test_a_fast_object(counted, speed):
    assert counted(moving(lambda t: (speed * t - 10,))).of_line() == {"left": 0, "right": 1}


def test_segments_and_zones_limit_what_counts(counted):
    clip = moving(lambda t: (2 * t - 10, 25), lambda t: (170 - 2 * t, 90))
    counts = counted(
        clip, [(80, 0, 80, 50), (80, 119, 80, 70), (60, 0, 100, 119), (0, 60, 159, 60)]
    )
    assert [list(counts.of_line(n).values()) for n in (1, 2, 3, 4)] == [
        [0, 1],
        [1, 0],
        [1, 1],
        [0, 0],
    ]
    assert counted(clip, zone=(0, 60, 160, 120)).of_line() == {"left": 1, "right": 0}
    assert counted(clip, zone=(0, 0, 160, 0, 80, 60)).of_line() == {"left": 0, "right": 1}


@pytest.mark.parametrize(
    ("frames", "right"), [((1, 135), 0), ((1, 136), 1), ((136, 136), 1), ((137, None), 0)]
)
def test_the_range_of_frames_includes_both_ends(base_file, frames, right):
    counts = video.count(base_file, [clips.LINE], frames=frames)
    assert counts.of_line()["right"] == right
    assert counts.coverage.stopped is None


@given(st.lists(st.integers(-3, 3), min_size=5, max_size=40))
def test_net_crossings_are_the_change_of_side(moves):
    places = 40 + np.cumsum([2] * 14 + [move for move in moves for _ in range(2)]).clip(-30, 110)
    tracker, watch, crossings = Tracker(), Crossings([video.Line(*clips.LINE)], 1, 180), []
    for number, x in enumerate(places, start=1):
        mask = np.zeros((120, 160), np.uint8)
        clips.draw(mask, x, colour=1)
        ended = tracker.step(Segmentation.of_mask(np.stack([mask] * 3), mask), 0.04)
        crossings += watch.step(tracker.tracks, number, number / 25) + watch.finish(ended)
    directions = [c.direction for c in crossings + watch.finish(tracker.tracks)]
    assert directions == (["right", "left"] * 40)[: len(directions)]
    assert len(directions) % 2 == (places[-1] > 80)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [(80, 0, 80, 300)]}, r"\(80, 300\), outside the 160 x 120 frame"),
        ({"lines": [(5, 5, 5, 5)]}, "two different end points"),
        ({"lines": [80, 0, 80, 119]}, "four numbers"),
        ({"zone": (0, 0, 20, 20)}, "No part of the line"),
        ({"zone": (0, 0, 20)}, "A zone is"),
        ({"frames": (0, 10)}, "count from 1"),
        ({"frames": (500, 600)}, "ended at frame 220"),
        ({"survey": True, "pixel": (160, 0)}, "outside the 160 x 120 frame"),
    ],
)
def test_refusals(base_file, options, message):
    with pytest.raises(InputError, match=message):
        video.count(base_file, **{"lines": [clips.LINE], **options})


def test_real_traffic(shared_data):
    task = json.loads((shared_data / "video" / "tasks.json").read_text())[0]
    (wanted,) = task["counts"]
    counts = video.count(shared_data / "video" / task["video"], [wanted["line"]]).of_line()
    assert sum(abs(counts[way] - n) for way, n in wanted["expected"].items()) <= 1


def test_small_objects_can_be_left_out(saved):
    path = saved(moving(lambda t: (2 * t - 10, 25), lambda t: (170 - 2 * t, 90, BLUE, (3, 3))))
    assert video.count(path, [clips.LINE]).of_line() == {"left": 1, "right": 1}
    assert video.count(path, [clips.LINE], min_area=200).of_line() == {"left": 0, "right": 1}


def test_an_object_cut_up_by_camouflage_counts_once(counted):
    def parts(half, colour):
        return lambda t: (2 * t - 30, 60, colour, half)

    def opening(t):
        return 2 * t - 30, 40, 120, (16, 10)

    clip = moving(parts((24, 24), BLUE), parts((16, 16), 120), opening, parts((7, 7), clips.RED))
    assert counted(clip).of_line() == {"left": 0, "right": 1}


def test_an_object_that_waits_out_a_red_light_on_the_line_is_counted(saved):
    clip = clips.with_square([*range(11, 77, 2), *[77] * 450, *range(77, 151, 2)], frames=660)
    steps = np.full(len(clip), 0.04)
    steps[135:580] = 0.2  # 89 seconds
    counts = video.count(saved(clip, times=np.cumsum(steps)), [clips.LINE])
    assert counts.of_line() == {"left": 0, "right": 1}


@pytest.mark.parametrize("stop", [73, 79, 83, 87])
@pytest.mark.parametrize(("step", "right"), [(2, 1), (-2, 0)], ids=["onward", "back"])
def test_an_object_that_waits_on_the_line_past_the_hold_is_not_forgotten(saved, stop, step, right):
    places = [*range(11, stop, 2), *[stop] * 330, *range(stop, 80 + 35 * step, step)]
    clip = clips.with_square(places, frames=len(places) + 40, start=30)
    steps = np.full(len(clip), 0.04)
    steps[75:385] = 0.2
    settings = video.Settings(hold=4, lead_in=1)
    counts = video.count(saved(clip, times=np.cumsum(steps)), [clips.LINE], settings=settings)
    tally = counts.of_line()
    assert tally["right"] - tally["left"] == right
    assert tally["right"] <= 1


def test_a_slip_is_refused_and_not_counted_as_zero(tmp_path):
    path = clips.write(tmp_path / "empty.nut", clips.ground(5))
    with pytest.raises(InputError, match="not as shares"):
        video.count(path, [(0, 0.5, 1, 0.5)])
    counts = video.count(path, [clips.LINE])
    with pytest.raises(InputError, match="no line 0"):
        counts.of_line(0)
    with pytest.raises(InputError, match="no class 'bus'"):
        counts.of_line(1, "bus")
