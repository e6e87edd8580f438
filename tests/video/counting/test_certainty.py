"""Counts where tracks fail, and how sure they are."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from bayesight import video
from bayesight.kernels.video import flow, motion
from bayesight.video.background.mixture import open_ground
from tests.video import clips


def car(frame, x, y, seed, half=(12, 7)):
    """A textured box with cut corners."""
    pattern = np.random.default_rng(seed).integers(10, 90, (half[1] + 1, half[0] + 1))
    rows, columns = np.mgrid[-half[1] : half[1], -half[0] : half[0]]
    inside = (abs(rows / half[1]) ** 3 + abs(columns / half[0]) ** 3 < 1.1) & (x + columns >= 0)
    inside &= x + columns < frame.shape[1]
    values = pattern[(rows + half[1]) // 2, (columns + half[0]) // 2]
    frame[y + rows[inside], x + columns[inside]] = values[inside, None]


def traffic(cars, frames=260):
    """Each car is its lane, its place in the first frame, and its speed."""
    clip = clips.ground(frames)
    for t, frame in enumerate(clip):
        for seed, (y, x, speed) in enumerate(cars):
            car(frame, x + speed * t, y, seed)
    return clip


SINGLES = [(30, -20 - 70 * k, 2) for k in range(5)]


def test_a_queue_that_is_one_region_is_counted_car_by_car(counted):
    counts = counted(traffic([*SINGLES, *((80, -120 - 28 * k, 2) for k in range(6))]))
    queue = [c.frame for c in counts.crossings if c.y > 60]
    assert queue == pytest.approx([101 + 14 * k for k in range(6)], abs=4)
    assert counts.of_line() == {"left": 0, "right": 11}
    low, high = counts.interval()["right"]
    assert low <= 11 <= high


def test_clear_traffic_is_sure_and_a_wrong_way_car_counts(counted):
    counts = counted(traffic([*SINGLES, (30, 1000, -3)], 340))
    assert counts.of_line() == {"left": 1, "right": 5}
    assert counts.interval() == {"left": (1, 1), "right": (5, 5)}
    assert not counts.crowded


def test_two_that_stay_abreast_are_within_the_interval(saved):
    clip = traffic(SINGLES)
    for t, frame in enumerate(clip):
        for y in 70, 88:
            clips.draw(frame, 2 * t - 350, y, half=(12, 7))
    low, high = video.count(saved(clip), [clips.LINE]).interval()["right"]
    assert 6 <= low <= 7 <= high <= 8


def test_a_crowd_with_no_gaps_is_within_the_interval(saved):
    crowd = [(y, 170 - 26 * k + y % 5 * 3, 2) for k in range(28) for y in (64, 77, 90, 103)]
    path, settings = saved(traffic(SINGLES + crowd)), video.Settings(steady=False)
    low, high = video.count(path, [clips.LINE], settings=settings).interval()["right"]
    assert low <= 5 + 80 <= high
    beside = video.count(path, [clips.LINE], zone=(0, 0, 159, 45), settings=settings)
    assert beside.interval()["right"] == (5, 5)


def test_tracks_are_numbered_alike_whatever_other_lines_are_counted(saved):
    cars = [*SINGLES, *((80, -20 - 28 * k, 2) for k in range(4))]
    path = saved(traffic(cars), times=np.arange(260) / 3.125)
    alone, both = (video.count(path, [clips.LINE, *more]) for more in ([], [(40, 0, 40, 119)]))
    assert min(c.track for c in both.crossings) < 0
    assert [c.track for c in alone.crossings if c.track > 0] == [
        c.track for c in both.crossings if c.line == 1 and c.track > 0
    ]


def test_the_glare_ahead_of_a_car_is_not_counted(counted):
    clip, (rows, columns) = traffic(SINGLES), np.mgrid[:120, :160]
    for t, frame in enumerate(clip):
        for y, x, speed in SINGLES:
            glow = 70 * np.exp(-((columns - x - speed * t - 36) ** 2 + (rows - y) ** 2) / 150)
            frame += glow.astype(np.uint8)[..., None]
    assert [c.frame for c in counted(clip).crossings] == pytest.approx(
        [51 + 35 * k for k in range(5)], abs=5
    )


@pytest.mark.parametrize("side", [8, 12])
def test_small_objects_in_a_shrunk_frame_are_found(counted, side):
    clip = np.repeat(clips.ground(45), 3, axis=1).repeat(3, axis=2)
    for t, frame in enumerate(clip[10:]):
        for k in range(3):
            clips.draw(frame, 100 + 9 * t - 30 * k, 70 + 101 * k, 230, (side // 2, side // 2))
    assert counted(clip, [(240, 0, 240, 359)], shrink=4).of_line() == {"left": 0, "right": 3}


def test_a_long_video_is_judged_in_rounds_with_nothing_lost_at_the_joins(saved):
    clip = traffic([(30 + 50 * (k % 2), -20 - 28 * k, 4) for k in range(40)], 330)
    counts = video.count(saved(clip, times=np.arange(330) / 3.125), [clips.LINE], survey=True)
    assert [c.frame for c in counts.crossings] == pytest.approx(26 + 7 * np.arange(40), abs=1)
    assert all(c.thumbnail is not None for c in counts.crossings)
    assert counts.slit_scans[0].picture.shape == (120, 330, 3)


@pytest.mark.parametrize("turn", [0, 0.03, -0.2])
def test_the_warp_is_scipys(turn):
    image = clips.textured()[..., 0].astype(np.uint8)
    shake = np.array([[1 + turn / 2, turn, 3.3], [-turn, 1, -1.6]])
    out = np.zeros_like(image)
    motion.warp(image, shake, out)
    expected = ndimage.affine_transform(
        image.T.astype(float), shake[:, :2], shake[:, 2], order=1, cval=np.nan
    ).T
    assert np.nanmax(abs(out - expected)) < 0.7


def test_the_ground_is_found_where_it_shows_a_third_of_the_time():
    rng = np.random.default_rng(0)
    samples = rng.integers(20, 110, (30, 3, 16, 16)).astype(np.uint8)
    samples[::3] = np.rint(150 + 2 * rng.normal(size=(10, 3, 16, 16)))
    mean, variance = open_ground(samples)
    np.testing.assert_allclose(mean, 150, atol=4)
    assert variance.mean() == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize("shift", [(0.3, 0), (-2.5, 1), (11, -6)])
def test_the_flow_is_the_shift(shift):
    before = clips.textured()[..., 0]
    now = ndimage.shift(before, shift, mode="wrap")
    bands = [np.rint(each[40 : 41 + 2 * flow.MARGIN]).astype(np.uint8) for each in (before, now)]
    out = np.empty((4, 160 - 2 * flow.MARGIN), np.float32)
    flow.flow(*bands, np.ones_like(out[0]), out)
    assert np.median(out[:2], axis=1) == pytest.approx(shift, abs=0.15)


def test_checking_by_eye_closes_the_interval(counted):
    counts = counted(clips.base_clip())
    (crossing,) = counts.crossings
    candidates = [replace(crossing, p_crossing=p) for p in (0.6, 0.7, 0.3)]
    unsure = counts.revised(candidates, [video.Crowding(1, 5, 6, (0, 1.0))])
    assert (unsure.of_line()["right"], len(unsure.doubtful)) == (2, 1)
    assert unsure.interval()["right"][1] > 3
    checked = unsure.revised([replace(crossing, p_crossing=p) for p in (1, 0, 0)], [])
    assert checked.interval() == {"left": (0, 0), "right": (1, 1)}
