import numpy as np
import pytest
from scipy import ndimage

from bayesight import BayesightWarning
from tests.video import clips

ONE_RIGHT = {"left": 0, "right": 1}
NONE = {"left": 0, "right": 0}


def square(found, x, y=60):
    return found.mask[y - 8 : y + 8, x - 8 : x + 8].mean()


def test_mask_is_the_square_and_nothing_else(segmented):
    results = segmented(clips.base_clip())
    assert not any(found.mask.any() for found in results[:100] + results[170:])
    for found, x in zip(results[100:], range(11, 151, 2), strict=False):
        assert square(found, x) > 0.95
        assert found.mask.sum() <= 21 * 21


@pytest.mark.parametrize("lead_in", [20, 0])
def test_an_object_there_from_the_start_leaves_no_ghost(segmented, counted, lead_in):
    clip = clips.base_clip(frames=300)
    for frame in clip[:100]:
        clips.draw(frame, 11)
    assert not any(square(found, 11) for found in segmented(clip, lead_in=lead_in)[135:])
    assert counted(clip, lead_in=lead_in).of_line() == ONE_RIGHT


def halting_clip():
    return clips.with_square([*range(11, 51, 2), *[51] * 500, *range(51, 151, 2)], frames=720)


@pytest.mark.parametrize("settings", [{}, {"hold": 4}, {"freeze_after": 100}])
def test_a_halted_object_crosses_once(counted, settings):
    (crossing,) = counted(halting_clip(), **settings).crossings
    assert (crossing.frame, crossing.direction) == (636, "right")


@pytest.mark.parametrize("settings", [{}, {"hold": 1, "freeze_after": 100}])
def test_a_halted_object_stays_foreground(segmented, settings):
    results = segmented(halting_clip(), **settings)
    assert not any(found.mask.any() for found in results[:100])
    assert all(square(found, 51) > 0.95 for found in results[120:621])


def test_a_halted_object_becomes_background_after_the_hold_and_leaves_no_ghost(segmented):
    results = segmented(halting_clip(), hold=4)
    assert square(results[120 + 85], 51) > 0.95
    assert not any(found.mask.any() for found in results[120 + 115 : 620])
    assert not any(square(found, 51) for found in results[632:])


@pytest.mark.parametrize("picture", [120.0, clips.textured()], ids=["flat", "textured"])
@pytest.mark.parametrize("light", [lambda v: v + 60, lambda v: v * 0.55], ids=["added", "dimmed"])
def test_a_jump_in_the_light_is_not_an_object(counted, segmented, picture, light):
    with_square, empty = clips.base_clip(picture=picture), clips.ground(picture=picture)
    for clip in with_square, empty:
        clip[50:] = light(clip[50:].astype(np.float32)).clip(0, 255)
    counts = counted(with_square)
    assert counts.of_line() == ONE_RIGHT
    assert counts.coverage.lighting_changes == [51]
    assert not any(found.mask.any() for found in segmented(empty))


def test_a_new_scene_is_learned_anew_and_reported(counted):
    clip = clips.base_clip(picture=clips.textured(1))
    clip[:40] = clips.ground(40, picture=clips.textured(2)) // np.uint8([1, 2, 3])
    with pytest.warns(BayesightWarning, match="learned anew"):
        assert counted(clip, lead_in=1).of_line() == ONE_RIGHT


def shadowed_clip(**options):
    clip = clips.base_clip(**options)
    for frame, x in zip(clip[100:], range(11, 151, 2), strict=False):
        frame[82:98, x - 8 : x + 8] = frame[82:98, x - 8 : x + 8] * 0.6
    return clip


@pytest.mark.parametrize("picture", [120.0, clips.textured()], ids=["flat", "textured"])
def test_a_shadow_is_set_apart(segmented, counted, picture):
    clip = shadowed_clip(picture=picture)
    results = list(zip(segmented(clip)[100:], range(11, 151, 2), strict=False))
    assert np.mean([square(found, x) for found, x in results]) > 0.95
    assert np.mean([square(found, x, 90) for found, x in results]) < 0.02
    assert counted(clip).of_line() == ONE_RIGHT
    assert counted(clip, shadows=False).of_line()["right"] == 2


@pytest.mark.parametrize("grey", [20, 60, 80, 100, 150, 240])
def test_a_plain_grey_object_with_nothing_to_cast_it_is_no_shadow(counted, grey):
    clip = clips.ground()
    for frame, x in zip(clip[100:], range(11, 151, 2), strict=False):
        clips.draw(frame, x, colour=grey)
    assert counted(clip).of_line() == ONE_RIGHT


def test_camera_shake_is_cancelled(segmented, counted):
    shifts = np.random.default_rng(0).integers(-5, 6, (220, 2))
    clip = [
        ndimage.shift(frame, (*shift, 0), order=0, mode="mirror")
        for frame, shift in zip(clips.base_clip(picture=clips.textured()), shifts, strict=True)
    ]
    results = segmented(clip)
    assert np.mean([found.mask.mean() for found in results[:100]]) < 1e-3
    assert np.mean([found.mask.sum() for found in results[105:165]]) > 230
    assert counted(clip).of_line() == ONE_RIGHT


def test_snow_is_not_counted(counted):
    clip, rng = clips.base_clip(), np.random.default_rng(0)
    flakes = rng.integers(0, 160, (60, 2))
    for frame in clip:
        flakes += np.array([1, 4])
        for x, y in flakes % 160:
            frame[y : y + 2, x : x + 2] = 235
    counts = counted(clip, [clips.LINE, (0, 100, 159, 100)])
    assert (counts.of_line(1), counts.of_line(2)) == (ONE_RIGHT, {"up": 0, "down": 0})


def test_a_flickering_patch_is_background(segmented):
    clip = clips.ground()
    clip[np.random.default_rng(0).random(220) < 0.3, 40:80, 40:80] = (60, 140, 200)
    assert not any(found.mask.any() for found in segmented(clip)[100:])


def test_the_ground_under_a_long_parked_object_is_remembered(segmented):
    results = segmented(halting_clip(), hold=2, memory=1)
    assert not results[610].mask.any()
    assert not any(square(found, 51) for found in results[630:])


def test_a_parked_object_that_has_left_does_not_hide_the_next(segmented):
    clip = halting_clip()
    clips.draw(clip[650], 51)
    assert square(segmented(clip, hold=2)[650], 51) > 0.95
