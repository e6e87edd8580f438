import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bayesight.kernels.video import motion
from bayesight.video import Settings
from bayesight.video.background import regions
from bayesight.video.background.camera import LightMeter, Steadier
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.background.mixture import PixelMixtures, Tuning, median_frame
from tests.video import clips

masks = st.builds(
    lambda seed, rows, columns, share: (
        np.random.default_rng(seed).random((rows, columns)) < share
    ).view(np.uint8),
    st.integers(0, 99),
    st.integers(1, 40),
    st.integers(1, 70),
    st.floats(0, 1),
)


@given(masks)
def test_regions_agree_with_scipy(mask):
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    boxes, areas = regions.measured(mask)
    assert boxes.tolist() == [
        [x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(labels)
    ]
    assert areas.tolist() == np.bincount(labels.ravel())[1:].tolist()
    assert regions.runs_of(mask, 0)[1] == ndimage.label(1 - mask)[1]
    assert regions.bodies(mask)[1].sum() == mask.sum()
    assert len(regions.bodies(mask)[1]) >= count


@given(masks, st.integers(1, 3), st.integers(0, 9))
def test_box_filter_agrees_with_scipy(mask, radius, threshold):
    sums = ndimage.convolve(mask.astype(int), np.ones((2 * radius + 1,) * 2, int), mode="nearest")
    np.testing.assert_array_equal(regions.box_above(mask, radius, threshold), sums > threshold)


@given(masks)
def test_hole_filling_agrees_with_scipy(mask):
    mask = np.pad(mask, ((0, 400), (0, 400)))  # so that no hole is large beside the frame
    expected = ndimage.binary_fill_holes(mask)
    regions.fill_holes(mask)
    np.testing.assert_array_equal(mask, expected)


def test_bodies_part_at_a_neck_and_keep_thin_limbs():
    mask = np.zeros((40, 80), np.uint8)
    mask[5:25, 5:25] = mask[5:25, 29:49] = mask[13:17, 25:29] = mask[25:38, 10:13] = 1
    assert regions.bodies(mask)[0].tolist() == [[5, 5, 27, 38], [27, 5, 49, 25]]


@pytest.mark.parametrize("factor", [1, 2, 3, 4])
def test_shrinking_and_colours_agree_with_opencv(factor):
    bgr = np.random.default_rng(0).integers(0, 256, (50, 67, 3), np.uint8)
    grid = WorkingGrid(67, 50, factor)
    rows, columns = grid.shape
    planes = np.empty((3, rows, columns), np.uint8)
    grid.planes_of_array(bgr, True, planes)
    small = (
        bgr[: rows * factor, : columns * factor]
        .reshape(rows, factor, columns, factor, 3)
        .mean(axis=(1, 3))
    )
    y, cr, cb = cv2.split(cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_BGR2YCrCb))
    np.testing.assert_allclose(planes, [16 + 219 * y, 16 + 224 * cb, 16 + 224 * cr], atol=1.1)


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_enlarging_agrees_with_opencv(factor):
    mask = (np.random.default_rng(0).random((20, 30)) < 0.4).view(np.uint8)
    smooth = cv2.resize(mask.astype(np.float32), None, fx=factor, fy=factor)
    large = WorkingGrid(30 * factor + 1, 20 * factor + 1, factor).full_mask(mask, None)
    np.testing.assert_array_equal(large, np.pad(smooth > 0.5, (0, 1), "edge") * 255)


def test_median_agrees_with_numpy():
    samples = np.random.default_rng(0).integers(0, 256, (31, 9, 9), np.uint8)
    np.testing.assert_array_equal(median_frame(samples), np.median(samples, axis=0))


def test_camera_motion_is_recovered_and_warping_agrees_with_opencv():
    luma = clips.textured()[..., 0].astype(np.uint8)
    true = cv2.getRotationMatrix2D((80, 60), 1.0, 1.0) + np.array([[0, 0, 7.3], [0, 0, -4.6]])
    filmed = cv2.warpAffine(luma, true, (160, 120), borderMode=cv2.BORDER_REFLECT)
    found = Steadier(luma).motion(filmed)
    np.testing.assert_allclose(found @ [80, 60, 1], true @ [80, 60, 1], atol=0.2)
    assert Steadier(luma).motion(luma) is None
    back = np.zeros_like(luma)
    motion.warp(filmed, true, back)
    expected = cv2.warpAffine(
        filmed, true, (160, 120), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    np.testing.assert_allclose(back[10:-10, 10:-10], expected[10:-10, 10:-10], atol=1)


def test_light_is_measured_past_an_object_and_not_from_one():
    picture = np.full((3, 120, 160), 128, np.uint8)
    picture[0] = clips.textured()[..., 0]
    meter, nothing = LightMeter(picture), np.zeros((120, 160), np.uint8)
    lit, covered = picture.copy(), picture.copy()
    lit[0] = np.rint(0.7 * picture[0] + 10)
    lit[0, :30] = covered[0, :80] = 200
    gain, offset = meter.change(picture, lit, nothing)[0]
    assert (gain * 100 + offset, gain * 150 + offset) == pytest.approx((80, 115), abs=2.5)
    assert meter.change(picture, covered, nothing) is None


def plain_mixture(values, rate, components):
    """One pixel's log odds, by the method as the guide states it."""
    t, state, odds = Tuning(), np.zeros((components, 6)), []
    state[0] = 0.99, *values[0], t.least_luma, t.least_chroma
    state[1:] = 0.01 / (components - 1), -1000, 0, 0, 1, 1
    for value in values[1:]:
        weight, delta = state[:, 0], value - state[:, 1:4]
        squares = np.column_stack([delta[:, 0] ** 2, (delta[:, 1:] ** 2).mean(axis=1)])
        distance = (squares / state[:, 4:]) @ [1, 2]
        cost = distance + np.log(state[:, 4] * (state[:, 5] / weight) ** 2)
        believed = (weight >= t.least_weight) | (np.arange(components) == 0)
        odds.append(
            ((cost[0] if distance[0] < t.gate else cost[believed].min()) - t.foreground_cost) / 2
        )
        k = 0 if distance[0] < t.gate else np.where(distance < t.gate, cost, np.inf).argmin()
        weight *= 1 - rate
        if distance[k] < t.gate:
            weight[k] += rate
            step = min(t.agility * rate / weight[k], 0.25)
            state[k, 1:4] += step * delta[k]
            variance = state[k, 4:] + step * (squares[k] - state[k, 4:])
            state[k, 4:] = variance.clip(
                (t.least_luma, t.least_chroma), (t.most_luma, t.most_chroma)
            )
        else:
            k = 1 + weight[1:].argmin()
            state[k] = rate, *value, t.new_luma, t.new_chroma
        if weight[k] > weight[0]:
            state[[0, k]] = state[[k, 0]]
        weight[1:] *= (1 - weight[0]) / weight[1:].sum()
    return np.clip(odds, -127 / 8, 127 / 8)


@pytest.mark.parametrize("components", [3, 5])
def test_the_mixture_kernel_agrees_with_a_plain_statement(components):
    rng = np.random.default_rng(0)
    modes = rng.integers(30, 220, (3, 3, 3, 7))
    which = rng.choice(3, (200, 1, 3, 7), p=[0.3, 0.6, 0.1])
    frames = (np.take_along_axis(modes, which, 0) + rng.normal(0, 2, (200, 3, 3, 7))).astype(
        np.uint8
    )
    settings = Settings(components=components)
    batched = PixelMixtures(frames[:1], settings).update(frames[1:], 0.02)
    singly = PixelMixtures(frames[:1], settings)
    np.testing.assert_array_equal(batched, [singly.update(f[None], 0.02)[0] for f in frames[1:]])
    for row, column in np.ndindex(3, 7):
        expected = plain_mixture(frames[:, :, row, column].astype(float), 0.02, components)
        np.testing.assert_allclose(batched[:, row, column] / 8, expected, atol=0.15)
