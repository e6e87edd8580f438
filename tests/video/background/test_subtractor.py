import cv2
import numpy as np
import pytest

from bayesight.errors import InputError
from bayesight.video import BackgroundSubtractor
from tests.video import clips


@pytest.mark.parametrize("options", [{}, {"clean": False}, {"shrink": 2}, {"method": "histogram"}])
@pytest.mark.parametrize("grey", [False, True])
def test_it_stands_in_for_mog2(options, grey):
    clip = clips.ground(130)
    for frame, x in zip(clip[110:], range(20, 140, 6), strict=True):
        clips.draw(frame, x, colour=(200, 250, 220))
    clip = clip[..., 1] if grey else clip
    ours, theirs = BackgroundSubtractor(500, **options), cv2.createBackgroundSubtractorMOG2(500)
    for frame in clip:
        mask, expected = ours.apply(frame), theirs.apply(frame)
        assert (mask.shape, mask.dtype) == (expected.shape, expected.dtype)
    assert (mask == 255)[expected == 255].mean() > 0.9
    assert (mask != expected).mean() < 0.01
    np.testing.assert_allclose(ours.getBackgroundImage(), theirs.getBackgroundImage(), atol=8)


@pytest.mark.parametrize("rgb", [False, True])
def test_the_background_keeps_its_colours(rgb):
    subtractor = BackgroundSubtractor(rgb=rgb)
    assert subtractor.getBackgroundImage() is None
    subtractor.apply(np.full((33, 45, 3), (200, 90, 30), np.uint8))
    np.testing.assert_allclose(subtractor.getBackgroundImage()[5, 5], (200, 90, 30), atol=2)


@pytest.mark.parametrize(("detect", "value"), [(True, 127), (False, 255)])
def test_shadows_are_grey(detect, value):
    clip, subtractor = clips.ground(21), BackgroundSubtractor(detectShadows=detect)
    subtractor.prime(clip[:20])
    clips.draw(clip[20], 80)
    clips.draw(clip[20], 80, 90, colour=72)
    assert subtractor.apply(clip[20])[[60, 90, 10], 80].tolist() == [255, value, 0]


def test_learning_rates():
    clip, subtractor = clips.ground(100), BackgroundSubtractor(hold=1)
    subtractor.apply_batch(clip[:20])
    clips.draw(clip[20], 80)
    assert all(subtractor.apply(clip[20], learningRate=0)[60, 80] for _ in range(80))
    subtractor.apply(clip[20], learningRate=1)
    out = np.ones((120, 160), np.uint8)
    assert subtractor.apply(clip[20], out) is out
    assert not out.any()


@pytest.mark.parametrize("options", [{}, {"clean": False}])
def test_a_batch_gives_the_masks_of_single_frames(options):
    clip = clips.base_clip()[:140]
    singly, batched = (BackgroundSubtractor(100, **options) for _ in range(2))
    np.testing.assert_array_equal(
        batched.apply_batch(clip)[100:], list(map(singly.apply, clip))[100:]
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (np.zeros((60, 80, 3), np.uint8), r"\(60, 80, 3\) and those before had \(120, 160, 3\)"),
        (np.zeros((120, 160, 3)), "not float64"),
        (None, "must be uint8"),
    ],
)
def test_bad_frames(frame, message):
    subtractor = BackgroundSubtractor()
    subtractor.apply(clips.ground(1)[0])
    with pytest.raises(InputError, match=message):
        subtractor.apply(frame)
