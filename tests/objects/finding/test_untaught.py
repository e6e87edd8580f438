import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data, draw

from bayesight import BayesightWarning
from bayesight.objects import find_objects, measure_objects
from tests.rows import LONG, ROUND, dish, ellipses, grid_of, photograph

TRAY = grid_of([ROUND, LONG] * 10)
Y, X = np.indices(TRAY.shape)


def overlap(found, truth):
    return np.sum((found > 0) & (truth > 0)) / np.sum((found > 0) | (truth > 0))


@pytest.mark.parametrize(
    "scene",
    [
        {},
        {"noise": 0},
        {"ground": 230, "shades": [60]},
        {"ground": 220, "shades": [90], "light": 0.25 + 0.75 * X / 200},
        {
            "ground": 200,
            "shades": [80],
            "light": 0.3 + 0.7 * np.exp(-(np.hypot(X - 60, Y - 50) ** 2) / 9000),
        },
        {"ground": 128, "shades": [20, 240]},
        {"ground": 20, "shades": [80, 250]},
        {"ground": (120, 120, 120), "shades": [(160, 100, 100), (100, 150, 110)]},
        {"ground": 100, "shades": [150], "noise": 12},
    ],
    ids=[
        "dark",
        "clean",
        "light",
        "ramp",
        "spot",
        "both-ways",
        "faint-and-bold",
        "hue-only",
        "noisy",
    ],
)
def test_objects_are_found_with_no_settings(scene):
    found = find_objects(photograph(TRAY, **scene))
    assert found.max() == 20
    assert overlap(found, TRAY) > 0.9


def test_the_depth_of_a_picture_changes_nothing():
    picture = photograph(TRAY)
    for other in (picture.astype(np.uint16) * 200, picture / 255):
        assert overlap(find_objects(other), find_objects(picture)) > 0.995


@pytest.mark.parametrize("change", [np.asarray, np.invert, np.rot90, lambda c: c[::2, ::2]])
def test_all_24_coins(change):
    picture = change(data.coins())
    found = measure_objects(picture, find_objects(picture))
    assert len(found["area"]) == 24
    assert found["solidity"].min() > 0.9


def test_touching_objects_are_parted_and_their_gap_is_not_filled():
    truth = ellipses(
        [(50, 60, 25, 25, 0), (50, 109, 25, 25, 0), (92, 85, 25, 25, 0), (130, 150, 40, 8, 0)]
    )
    found = find_objects(photograph(truth))
    assert found.max() == 4
    assert all(overlap(found == k, truth == k) > 0.93 for k in (1, 2, 3, 4))
    assert find_objects(photograph(truth), split=False).max() == 2


def test_a_ring_is_one_filled_object_and_specks_are_dropped():
    truth = ellipses([(80, 100, 40, 40, 0), (10, 10, 1.2, 1.2, 0)])
    ring = truth.copy()
    ring[draw.disk((80, 100), 25)] = 0
    found = find_objects(photograph(ring))
    assert found.max() == 1
    assert overlap(found, truth == 1) > 0.97
    assert find_objects(photograph(ring), min_area=1).max() == 2


def test_a_shadow_is_not_part_of_its_object():
    shadow = np.roll(TRAY > 0, (4, 4), (0, 1)) & (TRAY == 0)
    found = find_objects(photograph(TRAY, 100, [240], light=np.where(shadow, 0.6, 1)))
    assert found.max() == 20
    assert overlap(found, TRAY) > 0.9


def test_a_large_object_that_nearly_fills_the_picture():
    truth = ellipses([(80, 100, 95, 75, 0)])
    assert overlap(find_objects(photograph(truth, 240, [60])), truth) > 0.98


@pytest.mark.parametrize("shape", [(160, 200), (1, 1), (2, 50), (3, 3)])
@pytest.mark.parametrize("noise", [0, 8])
def test_an_empty_picture_has_no_objects(shape, noise):
    light = np.linspace(0.5, 1, shape[1])
    assert not find_objects(photograph(np.zeros(shape, int), 150, light=light, noise=noise)).any()


def empty_well(off_centre, depth):
    y, x = np.ogrid[-1:1:300j, -1:1:400j]
    radius2 = (y - off_centre) ** 2 + (x + off_centre) ** 2
    light = 1 - depth * (1 - np.exp(-4 * radius2 / radius2.max()))
    return photograph(np.zeros(light.shape, int), 200, light=light, noise=4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("off_centre", "depth"), [(0, 0.3), (0, 0.7), (0.3, 0.3), (0.5, 0.7)])
def test_an_empty_well_under_a_vignette_has_no_objects(off_centre, depth):
    assert not find_objects(empty_well(off_centre, depth)).any()


def test_a_fleck_in_a_dark_corner_does_not_make_the_glow_an_object():
    with pytest.warns(BayesightWarning, match="fragments"):
        assert np.count_nonzero(find_objects(empty_well(0.3, 0.7))) < 100


def with_bars(picture, ink, boxes, form="PNG"):
    image, file = Image.fromarray(picture), io.BytesIO()
    pen = ImageDraw.Draw(image)
    for box in boxes:
        pen.rectangle(box, fill=ink)
    pen.text((125, 165), "50 um", fill=ink, font_size=18)
    image.save(file, form, quality=90)
    return np.array(Image.open(file))


ROOMY = np.pad(TRAY, ((0, 45), (0, 0)))
BAR, TICKS = (110, 191, 190, 195), [(110, 187, 111, 199), (189, 187, 190, 199)]


@pytest.mark.parametrize(
    ("scene", "ink", "boxes", "form"),
    [
        ({}, "white", [BAR], "PNG"),
        ({}, "white", [BAR, *TICKS], "PNG"),
        ({"ground": 10, "shades": [30], "noise": 2}, "white", [BAR], "PNG"),
        ({"ground": (220, 210, 200), "shades": [(150, 90, 120)]}, "black", [BAR], "JPEG"),
    ],
    ids=["plain", "ticks", "faint-cells", "jpeg"],
)
def test_a_scale_bar_is_no_object(scene, ink, boxes, form):
    with pytest.warns(BayesightWarning, match="scale bar"):
        found = find_objects(with_bars(photograph(ROOMY, **scene), ink, boxes, form))
    assert found.max() == 20
    assert overlap(found, ROOMY) > 0.9


def test_rods_are_not_taken_for_scale_bars():
    rod = ROOMY.copy()
    rod[draw.ellipse(185, 100, 5, 40)] = 21
    assert find_objects(photograph(rod, shades=[300])).max() == 21
    pins = photograph(ROOMY)
    pins[180:186, 20:80] = pins[180:186, 110:170] = 255
    assert find_objects(pins).max() == 22


def test_a_saturated_object_beside_a_scale_bar_is_kept():
    picture = photograph(ROOMY)
    picture[draw.disk((178, 98), 8)] = 255
    with pytest.warns(BayesightWarning, match="scale bar"):
        assert find_objects(with_bars(picture, "white", [BAR])).max() == 21


@pytest.mark.filterwarnings("error")
def test_a_streak_in_a_nearly_white_ground_is_no_scale_bar():
    picture = photograph(ROOMY, ground=220, shades=[40], noise=1)
    picture[180:183, 60:120] = 255
    find_objects(picture)


def test_a_bar_without_lettering_is_an_object():
    picture = photograph(ROOMY)
    picture[188:194, 60:140] = 255
    assert find_objects(picture).max() == 21


def test_one_bright_speck_does_not_decide_the_rest():
    picture = photograph(TRAY, 100, [130], noise=2).astype(np.uint16) * 10
    picture[draw.disk((40, 40), 4)] = 65535
    assert find_objects(picture).max() == 21


def test_dark_bodies_with_a_darker_fringe_are_kept_beside_a_bright_one():
    labels = grid_of([ROUND] * 8)
    picture = photograph(labels, (80, 80, 80), [(25, 25, 25)], noise=1)
    picture[ndimage.binary_erosion(labels, iterations=3)] = 85, 55, 35
    picture[draw.disk((125, 150), 22)] = 250
    assert find_objects(picture).max() == 9


def test_small_objects_are_kept_beside_large_ones():
    small = [(500, 40 + 45 * n, 6, 6, 0) for n in range(15)]
    truth = ellipses([(200, 200, 90, 90, 0), (200, 550, 90, 90, 0), *small], (700, 800))
    assert find_objects(photograph(truth)).max() == 17


@pytest.mark.parametrize("side", [1, -1])
def test_what_lies_in_a_dish_is_found(side):
    picture, truth = dish(40)
    found = find_objects(picture if side > 0 else 255 - picture)
    assert found.max() == 40
    assert overlap(found, truth) > 0.75


def test_an_empty_dish_is_in_doubt():
    with pytest.warns(BayesightWarning, match="as a dish would.*objects teach"):
        find_objects(dish(0)[0])


@pytest.mark.parametrize("scene", [data.astronaut, data.chelsea, data.rocket, data.camera])
def test_the_patches_of_a_photograph_are_in_doubt(scene):
    with pytest.warns(BayesightWarning, match="fragments"):
        find_objects(scene())


@pytest.mark.filterwarnings("error")
def test_objects_need_not_be_alike_on_a_plain_background():
    shapes = [(200, 150, 110, 100, 0), (80, 400, 90, 12, 0.3), (250, 420, 40, 35, 0)]
    shapes += [(350, 300, 9, 9, 0), (350, 480, 40, 6, 0), (30, 40, 15, 10, 0)]
    assert find_objects(photograph(ellipses(shapes, (400, 560)), 30, [90, 240, 150])).max() == 6
