import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import rasterio.warp
from rasterio import Affine

from bayesight import BayesightWarning, pixels
from bayesight.errors import InputError, MismatchError, OutputError
from bayesight.features.planes.canvas import MOST_SCALE
from bayesight.io.folders import Folder
from bayesight.pixels.folders.preview import preview_batch
from bayesight.pixels.mapping.map_setup import MapOptions
from tests.pixels.fields import fields, hidden
from tests.scenes import TRANSFORM, UTM, box, read_raster, write_raster, write_shapes

SHAPES = {"a": (60, 80), "b": (100, 60), "deep/a": (80, 80), "deep/c": (61, 63)}


def put(path, array, *arguments, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_raster(path, array, *arguments, **profile)


@pytest.fixture
def made(tmp_path, monkeypatch):
    """Images and their labels in the working folder."""
    monkeypatch.chdir(tmp_path)
    scenes = {name: fields(shape, seed) for seed, (name, shape) in enumerate(SHAPES.items())}
    for name, (image, _, labels) in scenes.items():
        put(tmp_path / f"images/{name}.tif", image)
        put(tmp_path / f"labels/{name}.png", labels)
    return scenes


@pytest.fixture
def model(made):
    return pixels.train("images", "labels", method="qda")


def statuses(batch):
    return {outcome.member.name: outcome.status for outcome in batch.outcomes}


def test_the_model_has_the_moments_of_all_labelled_pixels(made, model):
    for k in range(3):
        rows = np.concatenate([image[labels == k + 1] for image, _, labels in made.values()])
        assert model.counts[k] == len(rows)
        np.testing.assert_allclose(model.classes.means[k], rows.mean(axis=0))
        np.testing.assert_allclose(model.classes.covariances[k], np.cov(rows.T), rtol=1e-6)


def test_the_default_learns_from_a_folder_and_maps_each_image_as_if_alone(made, run, tmp_path):
    result = run(
        *("pixels", "classify", "images", "--labels", "labels", "-o", "maps", "--json"),
        *("--confidence", "sure", "--report", "report.html"),
    )
    summary = json.loads(result.stdout)
    assert summary["written"] == 4
    assert "holding out whole images" in result.stderr
    model = pixels.train("images", "labels")
    for name, (image, truth, _) in made.items():
        alone = pixels.predict(image, model)
        np.testing.assert_array_equal(read_raster(f"maps/{name}.tif"), alone.classes)
        np.testing.assert_array_equal(read_raster(f"sure/{name}.tif"), alone.confidence)
        assert np.mean(alone.classes == truth) > 0.9
    assert "deep/c" in (tmp_path / "report.html").read_text()


def test_the_widest_features_and_context_do_not_reach_the_next_image(made):
    widest = [f"{name}:{MOST_SCALE}" for name in ("smooth", "gradient", "texture")]
    model = pixels.train("images", "labels", method="lda", features=widest, context=4)
    folder = pixels.LabelledFolder("images", "labels")
    together = pixels.predict(folder.scene, model).probabilities
    for name, (top, left, bottom, right) in zip(
        folder.sheet.names, folder.sheet.slots, strict=True
    ):
        alone = pixels.predict(name, model).probabilities
        np.testing.assert_array_equal(together[top:bottom, left:right], alone)


def test_validation_holds_out_whole_images(tmp_path):
    """Each image's classes have colours of their own: only a model that saw it can know them."""
    rng = np.random.default_rng(0)
    for number in range(10):
        _, truth, labels = fields((60, 60), number)
        image = rng.normal(0, 10, (3, 40))[truth - 1] + rng.normal(size=(60, 60, 40))
        put(tmp_path / f"images/{number}.tif", image.astype(np.float32))
        put(tmp_path / f"labels/{number}.tif", labels)
    model = pixels.train(tmp_path / "images", tmp_path / "labels", method="lda")
    assert model.validation.confusion.accuracy < 0.6
    assert "each image held out whole (10 in all)" in model.validation.summary()


@pytest.mark.parametrize(
    ("images", "labels", "partner"),
    [
        ("i/A1.TIF", "l", "l/a1_mask.png"),
        ("i/img_01.tif", "l", "l/mask-01.tif"),
        ("i/site/x.tif", "l", "l/x.tif.png"),
        ("i/x.tif", "i", "i/x_labels.png"),
        ("i/images/x.tif", "i", "i/masks/x.png"),
        ("i/x.tif", "i/done", "i/done/x.png"),
        ("i/x.tif", "l", "l/x/water.png"),
    ],
)
def test_names_as_people_give_them(tmp_path, images, labels, partner):
    for name in (images, partner, "i/other.tif", "i/.hidden.tif", "i/notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    folder, partners = Folder(tmp_path / "i").paired(tmp_path / labels)
    assert {each.path for each in folder.members} == {tmp_path / images, tmp_path / "i/other.tif"}
    assert list(partners.values()) == [tmp_path / partner.removesuffix("/water.png")]


def test_doubtful_pairs_are_refused_and_spare_labels_named(made, tmp_path):
    spare = put(tmp_path / "labels/z.png", made["a"][2])
    with pytest.warns(BayesightWarning, match="z.png"):
        pixels.train("images", "labels", method="lda")
    spare.rename("labels/a.tif")
    with pytest.raises(InputError, match="Cannot tell"):
        pixels.train("images", "labels", method="lda")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="Nothing in empty is named after"):
        pixels.train("images", "empty")


def test_named_classes_are_joined_by_name_and_bands_by_description(tmp_path):
    image, boxes = fields((40, 40))[0], [box(0, 0, 10, 10), box(0, 20, 10, 40)]
    put(tmp_path / "i/a.tif", image, ("x", "y", "z"))
    put(tmp_path / "i/b.tif", image[..., ::-1], ("z", "y", "x"))
    (tmp_path / "l").mkdir()
    write_shapes(tmp_path / "l/a.gpkg", boxes, label=["crop", "Water"])
    write_shapes(tmp_path / "l/b.gpkg", boxes, label=["wood", "water"])
    labels = pixels.LabelFile(tmp_path / "l", spellings="join")
    model = pixels.train(tmp_path / "i", labels, method="lda")
    assert dict(zip(model.legend.names, model.counts, strict=True)) == {
        "Water": 400,
        "crop": 100,
        "wood": 100,
    }
    np.testing.assert_allclose(model.classes.means[1], model.classes.means[2])

    put(tmp_path / "i/b.tif", image[..., :2])
    with pytest.raises(MismatchError, match=r"b\.tif does not have the bands of .*a\.tif"):
        pixels.train(tmp_path / "i", tmp_path / "l")


def test_one_file_of_polygons_labels_scenes_of_band_files(tmp_path, run):
    image = fields((40, 120))[0]
    for number in range(3):
        place = Affine(10, 0, TRANSFORM.c + 400 * number, 0, -10, TRANSFORM.f)
        for band in range(3):
            part = image[:, 40 * number : 40 * number + 40, band]
            put(tmp_path / f"i/s{number}/T{number}_B0{band + 2}.tif", part, transform=place)
    boxes = [box(0, 0, 20, 20), box(0, 30, 20, 50), box(20, 60, 40, 80)]
    shapes = write_shapes(tmp_path / "i/fields.gpkg", boxes, label=[1, 2, 2])
    command = [
        "pixels",
        "classify",
        tmp_path / "i",
        "--labels",
        shapes,
        "--method",
        "qda",
        "--json",
    ]
    summary = json.loads(run(*command, "--by-folder", "-o", tmp_path / "maps").stdout)
    assert summary["bands"] == ["B2", "B3", "B4"]
    whole = pixels.train(put(tmp_path / "whole.tif", image), shapes, method="qda")
    assert summary["held_out"]["regions"] == whole.validation.n_groups
    maps = np.hstack([read_raster(tmp_path / f"maps/s{number}.tif") for number in range(3)])
    np.testing.assert_array_equal(maps, pixels.predict(image, whole).classes)
    assert "--by-folder" in run(*command, "--no-adapt", "-o", tmp_path / "singly").stderr


def test_a_suspect_region_is_placed_in_its_own_image(made, tmp_path):
    labels = made["deep/c"][2].copy()
    labels[25:36, 45:56] = labels[30, 50] % 3 + 1
    put(tmp_path / "labels/deep/c.png", labels)
    suspect = pixels.train("images", "labels", method="qda", context=2).evidence.suspects[0]
    assert f"row 30, column 50 of {os.path.join('images', 'deep', 'c.tif')}" in str(suspect)  # noqa: PTH118


def test_bad_files_are_named_and_the_rest_are_mapped(made, model, run, tmp_path):
    model.save("m")
    (tmp_path / "images/0-text.tif").write_text("not an image")
    os.truncate(put(tmp_path / "images/1-cut.tif", made["a"][0]), 9000)
    put(tmp_path / "images/2-grey.tif", made["a"][0][..., 0])
    put(tmp_path / "images/3-units.tif", made["a"][0] / 1e4)
    result = run("pixels", "classify", "images", "--model", "m", "-o", "maps", "--json", fails=True)
    summary = json.loads(result.stdout)
    assert (summary["written"], summary["failed"]) == (4, 4)
    for name in ("0-text", "1-cut", "2-grey", "3-units"):
        assert f"{name}.tif failed" in result.stderr
    assert len([file for file in (tmp_path / "maps").rglob("*") if file.is_file()]) == 4


@pytest.mark.parametrize(("value", "declared"), [(-1, -1), (np.nan, None), (-9999, None)])
def test_an_empty_tile_gets_an_empty_map(made, model, run, tmp_path, value, declared):
    model.save("m")
    put(tmp_path / "images/0.tif", np.full_like(made["a"][0], value, "f4"), nodata=declared)
    outputs = "-o", "maps", "--confidence", "sure", "--report", "r.html"
    assert (
        "0.tif: Every pixel" in run("pixels", "classify", "images", "--model", "m", *outputs).stderr
    )
    assert not read_raster("maps/0.tif").any()
    assert np.isnan(read_raster("sure/0.tif")).all()
    assert read_raster("maps/a.tif").all()


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_batch_resumes(made, model, tmp_path):
    model.save("m")
    script = """if True:
        import os
        from bayesight import pixels
        from bayesight.pixels.folders import batch
        batch._SMALL_BYTES = 0
        def die(task, done, total):
            if task.startswith("Mapping image 3") and done == 2:
                os.kill(os.getpid(), 9)
        pixels.classify_folder("images", "m", "maps", confidence="c", tile_size=16, progress=die)
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert hidden(tmp_path)
    (tmp_path / "c/b.tif").unlink()
    batch = pixels.classify_folder("images", "m", "maps", confidence="c")
    assert list(statuses(batch).values()) == ["kept", "written", "written", "written"]
    assert not hidden(tmp_path)
    for name, (image, _, _) in made.items():
        assert np.array_equal(read_raster(f"maps/{name}.tif"), pixels.predict(image, model).classes)


def test_a_map_from_another_model_image_or_option_is_never_kept(made, model, tmp_path):
    pixels.classify_folder("images", model, "images/maps", cog=True)
    again = pixels.classify_folder("images", model, "images/maps", cog=True)
    assert statuses(again) == dict.fromkeys(SHAPES, "kept")
    other = pixels.train("images", "labels", method="lda")
    for images, trained, options in (
        ("images", other, {}),
        ("images", model, {"reject": 0.1}),
        (Folder("images", nodata=1000), model, {}),
    ):
        with pytest.raises(OutputError, match="overwrite"):
            pixels.classify_folder(images, trained, "images/maps", cog=True, **options)
    put(tmp_path / "images/b.tif", made["a"][0])
    with pytest.raises(OutputError, match=r"options: [^,]*b\.tif\. "):
        pixels.classify_folder("images", model, "images/maps", cog=True)
    redone = pixels.classify_folder("images", other, "images/maps", overwrite=True)
    assert statuses(redone) == dict.fromkeys(SHAPES, "written")


@pytest.mark.parametrize(
    "output", ["images", "labels", ".", "map.tif", "absent/maps", "images/deep"]
)
def test_outputs_that_would_harm_or_mislead_are_refused(made, run, tmp_path, output):
    (tmp_path / "labels/a.png").rename("labels/a.tif")
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    command = ["pixels", "classify", "images", "--labels", "labels", "--method", "lda"]
    run(*command, "-o", output, "--overwrite", fails=True)
    assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before


def test_earlier_maps_and_painting_projects_are_not_images(made, model, tmp_path):
    pixels.classify_folder("images", model, "images/maps", confidence="images/sure")
    put(tmp_path / "images/a.tif.paint/export-1/map.tif", made["a"][2])
    (tmp_path / "images/a.tif.paint/strokes.sqlite").touch()
    assert [member.name for member in Folder("images").members] == list(SHAPES)
    assert len(Folder("images/sure").members) == len(SHAPES)


def test_namesakes_get_a_map_each_and_masks_are_paired(made, model, tmp_path):
    put(tmp_path / "images/a.png", made["b"][0])
    for name, shape in {"a.tif": SHAPES["a"], "a.png": SHAPES["b"], "b": SHAPES["b"]}.items():
        put(tmp_path / f"clouds/{name}.png", np.eye(*shape, dtype=np.uint8))
    with pytest.warns(BayesightWarning, match="failed"):
        batch = pixels.classify_folder(
            Folder("images", mask="clouds", invert_mask=True), model, "o"
        )
    assert [each.member.name for each in batch.having("written")] == ["a.png", "a.tif", "b"]
    assert np.array_equal(read_raster("o/a.tif.tif") == 0, np.eye(*SHAPES["a"]))


def test_a_call_for_one_image_points_a_folder_to_its_own(model):
    with pytest.raises(InputError, match="classify_folder"):
        pixels.classify("images", model, "map.tif")


def test_clusters_mean_the_same_in_every_map(made, run, tmp_path):
    put(tmp_path / "images/crop.tif", made["a"][0][:20, :20])
    command = ["pixels", "cluster", "images", "-k", 3, "-o", "maps"]
    assert "Mapped 5 of 5" in run(*command, "--report", "clusters.html").stdout
    np.testing.assert_array_equal(read_raster("maps/crop.tif"), read_raster("maps/a.tif")[:20, :20])
    assert "kept 5" in run(*command).stdout


def test_a_truncated_image_does_not_stop_the_clustering(made, run, tmp_path):
    os.truncate(put(tmp_path / "images/cut.tif", made["a"][0]), 9000)
    result = run("pixels", "cluster", "images", "-k", 3, "-o", "maps", fails=True)
    assert "Mapped 4 of 5" in result.stdout
    assert "No map for images/cut.tif" in result.stderr


def test_an_image_with_other_bands_does_not_stop_the_clustering(made, run, tmp_path):
    run("pixels", "cluster", "images", "-k", 3, "-o", "clean")
    put(tmp_path / "images/0-first.tif", made["a"][0][..., 0])
    result = run("pixels", "cluster", "images", "-k", 3, "-o", "maps", fails=True)
    assert "No map for images/0-first.tif." in result.stderr
    for name in made:
        np.testing.assert_array_equal(*(read_raster(f"{f}/{name}.tif") for f in ("clean", "maps")))


@pytest.fixture
def swath(made, tmp_path):
    """The images, of which most end in zeros that they do not declare."""
    for name in ("a", "b", "deep/a"):
        made[name][0][:, 10:] = 0
        put(tmp_path / f"images/{name}.tif", made[name][0])
    return made


def test_undeclared_fill_is_not_learned(swath):
    with pytest.warns(BayesightWarning, match=r"filled out .*b\.tif \(0\)"):
        model = pixels.train("images", "labels", method="qda")
    for k in range(3):
        rows = np.concatenate([image[labels == k + 1] for image, _, labels in swath.values()])
        assert 2 * np.count_nonzero(rows[:, 0]) < len(rows)
        np.testing.assert_allclose(model.classes.means[k], rows[rows[:, 0] > 0].mean(axis=0))


@pytest.mark.filterwarnings("ignore::bayesight.BayesightWarning")
def test_fill_that_is_labelled_as_a_class_is_learned(swath, tmp_path):
    for name, (image, _, labels) in swath.items():
        put(tmp_path / f"labels/{name}.png", np.where(image[..., 0], labels, 4))
    assert pixels.train("images", "labels", method="lda").legend.ids == (1, 2, 3, 4)


def test_undeclared_fill_is_no_cluster_unless_asked(swath, tmp_path):
    put(tmp_path / "images/a.tif", np.where(swath["a"][0], swath["a"][0].astype(np.int16), -9999))
    with pytest.warns(BayesightWarning):
        found, _ = pixels.cluster_folder("images", "maps", 3)
    assert found.mixture.means.min() > 800
    for name, (image, _, _) in swath.items():
        np.testing.assert_array_equal(read_raster(f"maps/{name}.tif") == 0, image[..., 0] == 0)
    with pytest.warns(BayesightWarning):
        found, _ = pixels.cluster_folder(Folder("images", nodata=np.nan), "all", 3)
    assert found.mixture.means.min() == pytest.approx(-9999)


def test_a_first_image_with_fewer_bands_does_not_narrow_the_model_unseen(tmp_path, run):
    image, _, labels = fields((40, 40))
    for name, count in {"a": 1, "b": 3, "c": 3}.items():
        put(tmp_path / f"i/{name}.tif", image[..., :count], ("x", "y", "z")[:count])
        put(tmp_path / f"l/{name}.tif", labels)
    boxes = [box(0, 0, 20, 20), box(0, 20, 20, 40)]
    shapes = write_shapes(tmp_path / "fields.gpkg", boxes, label=[1, 2], area=[0.4, 0.5])
    command = ["pixels", "train", tmp_path / "i", "--method", "lda", "--json", "--labels"]
    result = run(*command, shapes, "-o", tmp_path / "m")
    assert json.loads(result.stdout)["bands"] == ["x", "y", "z"]
    assert "a.tif" in result.stderr
    assert result.stderr.count("its field") == 1
    assert "Only the bands of" in run(*command, tmp_path / "l", "-o", tmp_path / "n").stderr


@pytest.mark.filterwarnings("ignore:.*crs.* was not provided")
def test_labels_with_no_crs_are_not_laid_on_two_zones(tmp_path):
    image, boxes = fields((40, 40))[0], [box(0, 0, 20, 20), box(0, 20, 20, 40)]
    for zone in (33, 34):
        put(tmp_path / f"i/{zone}.tif", image, crs=f"EPSG:326{zone}")
    shapes = write_shapes(tmp_path / "bare.shp", boxes, crs=None, label=[1, 2])
    with pytest.raises(MismatchError, match="states no CRS"):
        pixels.train(tmp_path / "i", shapes, method="lda")

    x, y = rasterio.warp.transform(UTM, "EPSG:32634", [500_200], [4_999_800])
    same_ground = Affine(10, 0, x[0] - 200, 0, -10, y[0] + 200)
    put(tmp_path / "i/34.tif", image, crs="EPSG:32634", transform=same_ground)
    shapes = write_shapes(tmp_path / "placed.gpkg", boxes, label=[1, 2])
    assert pixels.train(tmp_path / "i", shapes, method="lda").counts.min() > 700


@pytest.mark.filterwarnings("ignore::bayesight.BayesightWarning")
def test_a_report_shows_the_maps_that_were_written(made, tmp_path):
    model = pixels.train("images", "labels")
    put(tmp_path / "images/a.tif", made["a"][0] * 1.5)
    batch = pixels.classify_folder("images", model, "maps")
    assert "brighter or darker" in batch.describe()["images"][0]["warnings"][0]
    summary = preview_batch(batch, model, MapOptions())
    shown = summary.preview.layers["classes"]
    np.testing.assert_array_equal(shown[:60, :80], read_raster("maps/a.tif"))
    assert summary.tally.tolist() == np.sum([each.tally for each in batch.outcomes], 0).tolist()
    assert np.count_nonzero(shown) == summary.tally.sum()
