"""Channels, units, regions, specimens, maps, and what is written for other programs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import draw

from bayesight import objects, pixels
from bayesight.io.pictures.picture import Picture
from tests.rows import LONG, ROUND, ellipses, grid_of, photograph

LABELS = grid_of([ROUND, LONG] * 5)


@pytest.fixture
def command(run, tmp_path, monkeypatch):
    """Run `bayesight objects` beside tray.png and cells.ome.tif, whose pixels are 0.5 µm."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photograph(LABELS)).save("tray.png")
    save_cells("cells.ome.tif", LABELS, 0.5)
    return lambda line, **options: run("objects", *line.split(), **options)


def save_cells(path, labels, size):
    planes = np.stack([photograph(labels, shades=[40, 220], seed=1), photograph(labels)])
    facts = {"axes": "CYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    sizes = {"PhysicalSizeX": size, "PhysicalSizeY": size}
    tifffile.imwrite(path, planes.astype(np.uint16), ome=True, metadata=facts | sizes)


def test_objects_are_found_in_one_channel_and_measured_in_all(command):
    assert "GFP, DAPI" in command("measure cells.ome.tif -o out.csv", fails=True).stderr
    command("measure cells.ome.tif --bands DAPI -o out.csv --instances found --report r.html")
    out, labels = pd.read_csv("out.csv"), tifffile.imread("found/cells.ome.tif")
    green = tifffile.imread("cells.ome.tif")[0]
    np.testing.assert_allclose(out.mean_GFP, ndimage.mean(green, labels, out.object), 1e-5)
    np.testing.assert_allclose(out.sum_GFP, ndimage.sum(green, labels, out.object), 1e-5)
    np.testing.assert_allclose(out.area, np.bincount(labels.ravel())[1:] / 4)
    assert set(out.unit) == {"µm"}
    assert Picture("found/cells.ome.tif").pixel_size == (0.5, 0.5, "µm")


@pytest.mark.parametrize(("unit", "expected"), [("nm", (0.5, 0.25, "µm")), ("s", None)])
def test_each_axis_has_its_own_unit(tmp_path, unit, expected):
    ome, imagej, blank = tmp_path / "a.ome.tif", tmp_path / "b.tif", np.zeros((8, 8), np.uint8)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": unit}
    tifffile.imwrite(ome, blank, ome=True, metadata=sizes)
    units = {"unit": "micron", "yunit": unit}
    tifffile.imwrite(imagej, blank, imagej=True, resolution=(2, 1 / 250), metadata=units)
    assert [Picture(each).pixel_size for each in (ome, imagej)] == [pytest.approx(expected)] * 2


def test_a_model_follows_each_files_pixel_size(command):
    for name, size in {"small": (7, 7), "large": (14, 14)}.items():
        save_cells(f"sorted/{name}/a.ome.tif", grid_of([size] * 6), 0.5)
    save_cells("near.ome.tif", grid_of([(14, 14)] * 6), 0.25)
    model = objects.train("sorted", finder=objects.Finder(bands="DAPI"), features="area")
    assert set(objects.classify("near.ome.tif", model).prediction.predicted) == {"small"}


@pytest.mark.parametrize("written", ["tray.tif", "tray.zip", "tray.geojson"])
def test_what_is_written_reads_back_with_the_same_measurements(command, written):
    labels = LABELS.copy()
    labels[draw.disk((20, 20), 4)] = 0
    labels[140:150, 10:20] = labels[140:150, 180:190] = 11
    tifffile.imwrite("given.tif", labels)
    line = "measure tray.png --label-image given.tif -o a.csv --instances found"
    command(f"{line} --rois imagej --rois qupath")
    command(f"measure tray.png --label-image found/{written} -o b.csv")
    a, b = (pd.read_csv(n).sort_values("x", ignore_index=True) for n in ("a.csv", "b.csv"))
    pd.testing.assert_frame_equal(a, b)
    tiled = objects.measure("tray.png", objects.Finder(label_image="found"), tile_size=32)
    np.testing.assert_array_equal(tiled.pictures[0].labels, labels)


def test_label_images_among_the_pictures_are_not_counted_again(command):
    line = "measure . --bands 1 -o out.csv --instances found --overwrite"
    assert command(line).stdout == command(line).stdout


@pytest.mark.parametrize(
    ("limit", "count"),
    [
        ("--region 0,0,119,39", 3),
        ("--region 60,20,42", 4),
        ("--region left.png", 4),
        ("--max-area 275", 5),
        ("--min-area 275 --max-area 999", 5),
    ],
)
def test_a_region_and_sizes_limit_the_count(command, limit, count):
    Image.fromarray(np.indices(LABELS.shape)[1] < 80).save("left.png")
    command(f"measure tray.png {limit} -o out.csv")
    out = pd.read_csv("out.csv")
    assert len(out) == count
    assert LABELS[out.y.round().astype(int), out.x.round().astype(int)].all()


@pytest.mark.parametrize("source", ["", "--label-image found"])
def test_regions_that_meet_share_out_the_objects_whole(command, source):
    command("measure tray.png -o all.csv --instances found")
    everything = pd.read_csv("all.csv")
    cut = round(everything.x[1]) + 2
    for name, region in ("a", f"0,0,{cut},999"), ("b", f"{cut + 1},0,999,999"):
        command(f"measure tray.png {source} --region {region} -o {name}.csv")
    halves = pd.concat([pd.read_csv("a.csv"), pd.read_csv("b.csv")])
    assert sorted(halves.area) == pytest.approx(sorted(everything.area), rel=0.05)


@pytest.mark.parametrize("given", ["map.tif", "shares.tif"])
def test_a_class_map_is_split_and_sieved(command, given):
    truth = ellipses([(50, 60, 25, 25, 0), (50, 108, 25, 25, 0), (120, 150, 20, 12, 0)])
    Image.fromarray(photograph(truth, 100, [160], noise=16)).save("noisy.png")
    model = pixels.train("noisy.png", 1 + (truth > 0), method="lda")
    pixels.classify("noisy.png", model, "map.tif", probabilities="shares.tif")
    command(f"measure noisy.png --class-map {given} --class 2 -o out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").area, np.bincount(truth.ravel())[1:], 0.08)


def test_a_map_keeps_the_pixel_size(command):
    model = pixels.train("cells.ome.tif", 1 + (LABELS > 0), method="lda")
    pixels.classify("cells.ome.tif", model, "map.tif", probabilities="shares.tif")
    assert Picture("map.tif").pixel_size == (0.5, 0.5, "µm")
    assert tifffile.imread("shares.tif").shape == (2, 160, 200)


def specimen(path, pieces, seed):
    turn, length = np.random.default_rng(seed).uniform((0, 4), (3, 5))
    places = (np.arange(pieces) - (pieces - 1) / 2) * 12
    chain = [(40 - at * np.sin(turn), 40 + at * np.cos(turn), length, 1.5, turn) for at in places]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photograph(ellipses(chain, (80, 80)), 240, [90], noise=1, seed=seed)).save(path)


@pytest.mark.parametrize("option", ["", "--dinov2"])
def test_a_specimen_in_pieces_is_one_example(command, option, block_means):
    for seed in range(12):
        name, pieces = [("short", 3), ("long", 5)][seed % 2]
        specimen(f"{'sorted' if seed < 10 else 'new'}/{name}/{seed}.png", pieces, seed)
    command(f"train sorted -o m {option}")
    command("classify new --model m -o out.csv")
    assert pd.read_csv("out.csv").predicted.tolist() == ["long", "short"]
    assert len(objects.classify("tray.png", "m", force=True).batch) == 10


def test_spots_and_mottling():
    picture, labels = np.full((60, 60, 3), 150, np.uint8), ellipses([(30, 30, 25, 25, 0)], (60, 60))
    plain = objects.measure_objects(picture, labels)
    picture[28:33, 28:33] = 150, 30, 90
    spotted = objects.measure_objects(picture, labels)
    assert [plain[name][0] for name in ("dark_spot", "light_spot", "colour_sd")] == [0, 0, 0]
    assert spotted["dark_spot"][0] == pytest.approx(spotted["intensity"][0] - 90)
    cross = np.zeros((9, 9), bool)
    cross[4, ::4] = cross[::4, 4] = True
    deep = picture[ndimage.binary_erosion(labels, cross)].astype(float)
    shares = deep / deep.sum(axis=1, keepdims=True)
    assert spotted["colour_sd"][0] == pytest.approx(np.sqrt(shares.var(axis=0).sum()), abs=1e-4)


def test_a_report_says_why_fewer_were_learned_from(command):
    places = pd.DataFrame(objects.measure_objects(LABELS, LABELS))[["x", "y"]]
    places.assign(**{"class": ["round", "long"] * 5})[:8].to_csv("marks.csv", index=False)
    command("train tray.png --labels marks.csv --method lda -o m --report r.html")
    assert "2 have no class marked" in Path("r.html").read_text("utf-8")
