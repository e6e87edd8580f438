import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from bayesight import objects, pixels
from bayesight.legend import rgb_colour
from tests.rows import LONG, ROUND, ellipses, grid_of, photograph, save_tray
from tests.samples import FIXTURES

STORED = FIXTURES / "models" / "v1"
MIXED = [ROUND, LONG, LONG] * 4
NAMES = ["round", "long", "long"] * 4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained on five objects of each class."""
    folder = tmp_path_factory.mktemp("examples")
    save_tray(folder / "round" / "a.png", [ROUND] * 5, seed=1)
    save_tray(folder / "long" / "a.png", [LONG] * 5, seed=2)
    return objects.train(folder)


@pytest.fixture
def command(run, tmp_path, monkeypatch, model):
    """Run `bayesight objects` in a folder that has trays/mixed.png and a model, m."""
    monkeypatch.chdir(tmp_path)
    save_tray(Path("trays/mixed.png"), MIXED)
    model.save("m")
    return lambda line, **options: run("objects", *line.split(), **options)


def in_reading_order(path):
    table = pd.read_csv(path)
    return table.iloc[np.lexsort((table.x, table.y // 40))]


def test_five_examples_a_class_classify_count_and_outline(command, run, model):
    line = "classify trays --model m -o out.csv --counts n.csv --outlines drawn --json"
    assert json.loads(command(line).stdout)["counts"] == {"long": 8, "round": 4}
    out = in_reading_order("out.csv")
    assert list(out)[:7] == [
        "file",
        "object",
        "area",
        "predicted",
        "confidence",
        "p_long",
        "p_round",
    ]
    assert out.predicted.tolist() == NAMES
    assert pd.read_csv("n.csv").values.tolist() == [["trays/mixed.png", 8, 4, 0, 12]]
    drawn = np.array(Image.open("drawn/mixed.png"))
    first_cell = drawn[: len(drawn) // 4, : drawn.shape[1] // 5]
    outlined = [(first_cell == rgb_colour(c)).all(axis=2).any() for c in model.table.legend.colours]
    assert outlined == [False, True]
    assert json.loads(run("inspect", "m", "--json").stdout)["kind"] == "objects"


def test_a_stored_model_gives_the_same_answers():
    labels = ellipses([(40, 40, 10, 10, 0), (100, 100, 15, 5, 1), (100, 40, 12, 7, 0)])
    picture = np.where(labels[..., None], np.uint8([210, 180, 120]), np.uint8(30))
    found = objects.ObjectModel.load(STORED / "objects.model").predict(picture, labels)
    expected = json.loads((STORED / "objects-answers.json").read_text())
    np.testing.assert_allclose(found.posteriors, expected, atol=1e-4)


def test_bad_and_empty_pictures_are_named_and_the_rest_are_done(command):
    Path("trays/broken.jpg").write_bytes(b"not a picture")
    save_tray(Path("trays/blank.png"), [])
    result = command("classify trays --model m -o out.csv --counts n.csv", fails=True)
    assert "trays/broken.jpg is damaged" in result.stderr
    assert "No object was found in trays/blank.png" in result.stderr
    assert pd.read_csv("n.csv").total.tolist() == [0, 12]
    command("classify trays/blank.png --model m -o none.csv --report r.html")
    assert pd.read_csv("none.csv").empty
    command("measure trays/broken.jpg -o nothing.csv", fails=True)
    assert not Path("nothing.csv").exists()


def test_features_units_and_the_border_flag(command):
    Image.fromarray(photograph(ellipses([(60, 3, 20, 20, 0), (100, 100, 20, 20, 0)]))).save(
        "two.png"
    )
    command("measure two.png -o out.csv --features area,colour --pixel-size 0.1 --report r.html")
    out = pd.read_csv("out.csv")
    assert list(out) == ["file", "object", "area", "red", "green", "blue", "colour_sd", "on_border"]
    assert out.on_border.tolist() == [1, 0]
    assert out.area[1] == pytest.approx(np.pi * 2**2, rel=0.02)


def test_a_cut_object_is_not_judged_by_its_size_or_shape(model):
    labels = ellipses([(60, 0, 10, 10, 0), (100, 100, 10, 10, 0)])
    found = model.predict(photograph(labels, (30, 30, 40), [(210, 180, 120)]), labels)
    unknown = dict(zip(model.table.schema.numbers, np.isnan(found.rows).T.tolist(), strict=True))
    assert (unknown["elongation"], unknown["red"]) == ([True, False], [False, False])


def test_a_model_in_real_units_carries_over_to_another_magnification(command):
    Image.fromarray(grid_of(MIXED) > 0).resize((400, 320)).save("mask.png")
    Image.open("trays/mixed.png").resize((400, 320)).save("near.png")
    save_tray(Path("sorted/round/a.png"), [ROUND] * 8, seed=1)
    save_tray(Path("sorted/long/a.png"), [LONG] * 8, seed=2)
    command("train sorted -o sized --features area --pixel-size 0.2")
    line = "classify near.png --model sized --mask mask.png -o out.csv"
    assert "near.png (2 times)" in command(line, fails=True).stderr
    assert json.loads(command(f"{line} --pixel-size 0.1 --json").stdout)["counts"]["round"] == 4


def test_a_mask_a_label_image_or_a_class_map_replaces_segmentation(command):
    labels = grid_of(MIXED)
    Path("masks").mkdir()
    Image.fromarray(labels > 0).save("masks/mixed.png")
    tifffile.imwrite("labels.tif", (labels * 1000).astype(np.uint16))
    Image.fromarray(np.where(labels > 0, 2, 1).astype(np.uint8)).save("truth.png")
    pixels.classify(
        "trays/mixed.png", pixels.train("trays/mixed.png", "truth.png", method="lda"), "map.tif"
    )
    command("measure trays --mask masks -o a.csv")
    command("measure trays --label-image labels.tif -o b.csv")
    command("measure trays --class-map map.tif --class 2 -o c.csv")
    areas = np.bincount(labels.ravel())[1:]
    a, b, c = (in_reading_order(f"{name}.csv") for name in "abc")
    assert a.area.tolist() == b.area.tolist() == areas.tolist()
    assert b.object.tolist() == list(range(1000, 13000, 1000))
    np.testing.assert_allclose(c.area, areas, rtol=0.1)
    assert set(c.map_class) == {2}
    assert "--label-image" in command("measure trays --mask labels.tif -o d.csv", fails=True).stderr


def test_bands_of_a_raster(command):
    planes = np.stack([photograph(grid_of([ROUND] * n)).astype(np.uint16) for n in range(1, 6)], 2)
    tifffile.imwrite("stack.tif", planes, photometric="minisblack", planarconfig="contig")
    assert "--bands" in command("measure stack.tif -o out.csv", fails=True).stderr
    assert (
        json.loads(command("measure stack.tif --bands 4 -o out.csv --json").stdout)["objects"] == 4
    )


@pytest.mark.parametrize("marks", ["points.csv", "painted.png"])
def test_training_from_marks_on_one_picture(command, marks):
    places = np.array([(20 + 40 * (n % 5), 20 + 40 * (n // 5)) for n in range(10)])
    classes = [1 + (name == "long") for name in NAMES]
    pd.DataFrame({"X": places[:, 0], "Y": places[:, 1], "Class": classes[:10]}).to_csv("points.csv")
    painted = np.zeros((160, 200), np.uint8)
    painted[places[:, 1], places[:, 0]] = classes[:10]
    Image.fromarray(painted).save("painted.png")
    command(f"train trays/mixed.png --labels {marks} -o marked")
    command("classify trays --model marked -o out.csv")
    assert in_reading_order("out.csv").predicted.tolist() == classes
    same = objects.classify("trays", objects.train("trays/mixed.png", marks)).columns()
    assert list(same["predicted"]) == pd.read_csv("out.csv", dtype=str).predicted.tolist()


def test_outlines_never_replace_the_pictures(command):
    before = Path("trays/mixed.png").read_bytes()
    result = command("measure trays -o out.csv --outlines trays --overwrite", fails=True)
    assert "also an input" in result.stderr
    assert Path("trays/mixed.png").read_bytes() == before
    assert not Path("out.csv").exists()


def test_the_training_report_compares_methods_and_shows_a_gallery(command):
    for seed, (name, size) in enumerate({"round": ROUND, "long": LONG}.items()):
        save_tray(Path("sorted", name, f"{name}.png"), [size] * 3, seed)
    command("train sorted -o other --features size --method rda --report r.html")
    page = Path("r.html").read_text()
    assert all(f"<td>{method}:" in page for method in ("mindist", "lda", "qda", "rda", "auto"))
    assert "long.png, object 3: the evidence for long against round" in page
    line = "classify trays --model m -o out.csv --report c.html --explain mixed.png:13"
    assert "0 objects match" in command(line, fails=True).stderr


def test_outlines_drawn_among_the_pictures_are_not_counted_again(command):
    line = "measure trays -o out.csv --outlines trays/drawn --overwrite --json"
    assert [json.loads(command(line).stdout)["objects"] for _ in range(2)] == [12, 12]


@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_16_bit_colour_is_measured_at_its_own_depth(command, layout):
    deep = np.array(Image.open("trays/mixed.png")).astype(np.uint16) * 16
    stored = deep if layout == "contig" else np.moveaxis(deep, 2, 0)
    tifffile.imwrite("deep.tif", stored, photometric="rgb", planarconfig=layout)
    own, plain = (objects.measure(file).columns() for file in ("deep.tif", "trays"))
    np.testing.assert_allclose(own["intensity"], 16 * plain["intensity"], rtol=0.01)
    np.testing.assert_allclose(own["red"], plain["red"], rtol=0.01)


def test_further_pages_are_refused_but_a_preview_is_not(command):
    page = Image.open("trays/mixed.png").convert("L")
    page.save("trays/stack.tif", save_all=True, append_images=[page])
    page.save("trays/preview.tif", save_all=True, append_images=[page.reduce(4)])
    printed = json.loads(command("measure trays -o out.csv --json", fails=True).stdout)
    assert (printed["objects"], list(printed["skipped"])) == (24, ["trays/stack.tif"])
    assert "Objects: 12." in command("measure trays/stack.tif --bands 2 -o page.csv").stdout


def test_points_without_classes_are_refused(command):
    Path("points.csv").write_text("x,y,class\n5,5,\n9,9,\n")
    result = command("train trays/mixed.png --labels points.csv -o new", fails=True)
    assert "is empty for every feature" in result.stderr


def test_a_black_on_white_mask_gives_the_same_objects(command):
    found = objects.find_objects(np.array(Image.open("trays/mixed.png"))) > 0
    for name, mask in (("white", found), ("black", ~found)):
        Image.fromarray(mask).save(f"{name}.png")
        command(f"measure trays --mask {name}.png -o {name}.csv")
    assert Path("black.csv").read_text() == Path("white.csv").read_text()


def test_objects_that_fit_no_class_are_traced_to_their_picture(command):
    Path("trays/other").mkdir()
    Image.open("trays/mixed.png").reduce(2).save("trays/other/mixed.png")
    result = command("classify trays --model m -o out.csv --force --report r.html")
    assert "See other/mixed.png." in result.stderr
    assert "other/mixed.png: 12 found" in Path("r.html").read_text("utf-8")


def test_another_magnification_is_refused_if_it_changes_answers(command):
    small, large = (7, 7), (11, 10)
    for seed, (name, size) in enumerate({"small": small, "large": large}.items()):
        save_tray(Path("sorted", name, "a.png"), [size] * 5, seed)
    command("train sorted -o sized --features size,shape")
    for name, size in (("small", small), ("large", large)):  # one class alone is no sign
        save_tray(Path("lots", f"{name}.png"), [size] * 10, seed=3)
    assert "magnification" not in command("classify lots --model sized -o a.csv").stderr
    mixed = save_tray(Path("lots/near.png"), [small, large] * 5, seed=4)
    Image.open(mixed).resize((400, 320)).save(mixed)
    line = "classify lots --model sized -o b.csv"
    assert "lots/near.png (" in command(line, fails=True).stderr
    assert not Path("b.csv").exists()
    assert "another magnification" in command(f"{line} --force").stderr


def test_a_missing_mask_is_not_replaced_by_its_namesake(command):
    save_tray(Path("sorted/round/1.png"), [ROUND] * 5)
    save_tray(Path("sorted/long/1.png"), [LONG] * 5)
    Path("masks/round").mkdir(parents=True)
    Image.fromarray(grid_of([ROUND] * 5) > 0).save("masks/round/1.png")
    printed = command("measure sorted --mask masks -o out.csv --json", fails=True).stdout
    assert list(json.loads(printed)["skipped"]) == ["sorted/long/1.png"]


def test_a_mask_given_as_a_label_image_is_refused(command):
    Image.fromarray(grid_of(MIXED) > 0).save("mask.png")
    result = command("measure trays --label-image mask.png -o out.csv", fails=True)
    assert "Use --mask" in result.stderr


def test_points_in_other_units_or_with_no_class_column_are_explained(command):
    x, y = np.array([(20 + 40 * (n % 5), 20 + 40 * (n // 5)) for n in range(12)]).T
    pd.DataFrame({"X": x / 3, "Y": y / 3, "Counter": NAMES}).to_csv("points.csv")
    line = "train trays/mixed.png --labels points.csv -o new"
    assert "--field" in command(line, fails=True).stderr
    assert "in pixels" in command(f"{line} --field Counter", fails=True).stderr


def test_measured_objects_are_not_clustered_by_where_they_lay(command, run):
    command("measure trays -o measured.csv --features position,area")
    line = "table cluster measured.csv -k 2 -o out.csv --overwrite --json"
    assert json.loads(run(*line.split()).stdout)["features"] == ["area"]
    assert json.loads(run(*line.split(), "--use", "x,y").stdout)["features"] == ["x", "y"]


def test_small_matrices_get_one_blas_thread(tmp_path):
    save_tray(tmp_path / "round" / "a.png", [ROUND] * 6)
    save_tray(tmp_path / "long" / "a.png", [LONG] * 6)
    seen = {}

    def progress(task, done, total):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        seen[task] = max(pool["num_threads"] for pool in pools)

    with threadpool_limits(2, "blas"):
        objects.train(tmp_path, progress=progress)
    assert seen["Measuring"] == seen["Cross-validating"] == 1
