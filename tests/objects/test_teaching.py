import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from bayesight import objects
from bayesight.errors import BayesightWarning, InputError
from bayesight.features.regions import renumbered
from bayesight.objects.finding.candidates import Candidates
from tests.rows import dish, photograph
from tests.samples import FIXTURES

PICTURE, TRUTH = dish(30, seed=1)
NEW, NEW_TRUTH = dish(22, seed=2)
CENTRES = pd.DataFrame(objects.measure_objects(PICTURE, TRUTH))[["x", "y"]]


def all_are_found(labels, truth=NEW_TRUTH):
    overlaps = Candidates.of_labels(labels).overlaps(truth)
    return labels.max() == truth.max() and overlaps.min() > 0.6


@pytest.fixture(scope="module")
def finder():
    return objects.teach([objects.Lesson(PICTURE, TRUTH)])


@pytest.fixture
def command(run, tmp_path, monkeypatch, finder):
    """Run `bayesight objects` in a folder that has plates/ and a finder, f."""
    monkeypatch.chdir(tmp_path)
    Path("plates").mkdir()
    for name, picture in {"a": PICTURE, "b": NEW, "empty": dish(0)[0]}.items():
        Image.fromarray(picture).save(f"plates/{name}.png")
    finder.save("f")
    return lambda line, **options: run("objects", *line.split(), **options)


def test_outlines_teach_whatever_the_depth_turn_or_exposure(finder):
    found = finder.find(NEW)
    assert all_are_found(found.labels)
    assert found.p_object.mean() > 0.8
    assert found.interval[0] <= 22 <= found.interval[1]
    assert all_are_found(finder.find(np.rot90(NEW) * 100.0 + 7).labels, np.rot90(NEW_TRUTH))
    assert not finder.find(photograph(0 * TRUTH, 90, noise=2)).labels.any()


def test_objects_that_lie_apart_teach_to_find_a_crowd():
    def discs(pitch):
        rows, columns = np.indices((240, 240)) - 20
        near = np.hypot(rows % pitch - 7, columns % pitch - 7) < 6.5
        near &= (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < 196)
        return near * (1 + rows // pitch * (195 // pitch + 1) + columns // pitch)

    sparse, crowd = discs(60), discs(14)
    crowd = renumbered(crowd * (np.random.default_rng(0).random(400) < 0.6)[crowd])[0]
    finder = objects.teach([objects.Lesson(photograph(sparse, 90, noise=2), sparse)])
    assert all_are_found(finder.find(photograph(crowd, 90, noise=2)).labels, crowd)


def test_clicks_in_other_units_teach_nothing():
    with pytest.raises(InputError, match="in pixels"):
        objects.teach([objects.Lesson(PICTURE, clicks=CENTRES.to_numpy() / 2)])


def test_a_finder_that_misses_its_own_examples_accepts_more(finder):
    rng = np.random.default_rng(0)
    faint = (TRUTH > 0) * np.where(TRUTH % 3, 60, 4) + rng.normal(100, 8, TRUTH.shape)
    unsure = objects.teach([objects.Lesson(faint, TRUTH)])
    assert unsure.accepted < finder.accepted
    usual = replace(unsure, accepted=finder.accepted)
    assert usual.find(faint).labels.max() < unsure.find(faint).labels.max() <= 30


def test_a_picture_unlike_the_examples_is_not_surely_empty(finder):
    with pytest.warns(BayesightWarning, match="unlike the finder's examples"):
        low, high = finder.find(255 - NEW).interval
    assert low <= 22 <= high
    with warnings.catch_warnings(action="error"):
        for empty in dish(0)[0], photograph(0 * TRUTH, 90, noise=2):
            assert finder.find(empty).interval[1] <= 1


def test_a_finder_is_taken_as_its_file(command):
    assert len(objects.measure("plates/b.png", objects.Finder(taught="f"))) == 22
    with pytest.raises(InputError, match="TaughtFinder or its file"):
        objects.Finder(taught=3)


def test_clicks_teach_and_each_picture_has_a_count(command):
    Path("clicks").mkdir()
    CENTRES.round().to_csv("clicks/a.csv", index=False)
    CENTRES[:0].to_csv("clicks/empty.csv", index=False)
    assert "30 objects" in command("teach plates --examples clicks -o g --report r.html").stdout
    command("measure plates --finder g -o out.csv --counts n.csv --instances found")
    counts = pd.read_csv("n.csv")
    assert counts.total.tolist() == [30, 22, 0]
    assert ((counts.low <= counts.total) & (counts.total <= counts.high)).all()
    assert pd.read_csv("out.csv").p_object.between(0.35, 1).all()
    assert all_are_found(tifffile.imread("found/b.tif"))


def test_an_empty_well_and_adjoining_regions(command):
    Path("none.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    command("measure plates/empty.png --label-image none.geojson -o none.csv")
    assert pd.read_csv("none.csv").empty
    cut = round(CENTRES.x.median())
    for name, region in ("l", f"0,0,{cut},999"), ("r", f"{cut + 1},0,999,999"):
        command(f"measure plates/a.png --finder f --region {region} -o {name}.csv")
    assert len(pd.read_csv("l.csv")) + len(pd.read_csv("r.csv")) == 30


def test_a_few_clicks_teach_if_they_are_said_to_be_few():
    finder = objects.teach([objects.Lesson(PICTURE, clicks=CENTRES.values[:4], complete=False)])
    assert all_are_found(finder.find(NEW).labels)


def test_large_objects_are_found_in_a_shrunk_picture():
    large = [np.array(Image.fromarray(each).resize((1201, 1201))) for each in (PICTURE, NEW)]
    truths = [np.array(Image.fromarray(t).resize((1201, 1201), 0)) for t in (TRUTH, NEW_TRUTH)]
    finder = objects.teach([objects.Lesson(large[0], truths[0])])
    assert finder.factor == 2
    assert all_are_found(finder.find(large[1]).labels, truths[1])


def test_clicks_correct_a_finder(finder):
    y, x = np.argwhere(NEW_TRUTH == 1).mean(axis=0).round().astype(int)
    found = finder.find(NEW, clicks=[(150, 40)], not_objects=[(x, y)])
    assert (found.labels.max(), found.labels[y, x]) == (22, 0)
    assert found.p_object[found.labels[40, 150] - 1] == 1


@pytest.mark.parametrize("taught", [False, True])
def test_tiles_change_nothing(command, finder, taught):
    Image.fromarray(np.tile(NEW, (2, 2))).save("four.png")
    how = objects.Finder(taught=finder if taught else None)
    whole, tiled = (objects.measure("four.png", how, tile_size=size) for size in (None, 290))
    assert len(whole) == 88
    np.testing.assert_array_equal(tiled.pictures[0].labels, whole.pictures[0].labels)
    pd.testing.assert_frame_equal(pd.DataFrame(tiled.columns()), pd.DataFrame(whole.columns()))


def test_masks_may_lie_beside_their_pictures(command):
    Path("plates/empty.png").unlink()
    for name, truth in {"a": TRUTH, "b": NEW_TRUTH}.items():
        Image.fromarray(truth.astype(np.uint16)).save(f"plates/{name}_cp_masks.png")
    command("measure plates --label-image plates -o out.csv --counts n.csv")
    assert pd.read_csv("n.csv").total.tolist() == [30, 22]
    assert objects.teach("plates", "plates").examples == 52


def test_a_model_keeps_its_finder(command, run):
    CENTRES.assign(**{"class": ["odd", "even"] * 15}).to_csv("marks.csv", index=False)
    command("train plates/a.png --labels marks.csv --finder f --method lda -o m")
    printed = json.loads(command("classify plates --model m -o out.csv --json").stdout)
    assert [each["total"] for each in printed["by_picture"]] == [30, 22, 0]
    assert "p_object" in pd.read_csv("out.csv")
    assert json.loads(run("inspect", "f", "--json").stdout)["examples"] == 30


def test_an_implausible_count_is_not_handed_back(command):
    result = command("measure plates -o out.csv --counts n.csv", fails=True)
    assert "plates/empty.png: One object covers" in result.stderr
    assert pd.read_csv("n.csv").total.tolist() == [30, 22]
    assert "Objects: 1." in command("measure plates/empty.png --single -o one.csv").stdout


def test_dinov2_is_one_more_cue(block_means, tmp_path):
    objects.teach([objects.Lesson(PICTURE, TRUTH)], dinov2=True).save(tmp_path / "f")
    finder = objects.TaughtFinder.load(tmp_path / "f")
    assert finder.describe()["dinov2"]
    assert all_are_found(finder.find(NEW).labels)


@pytest.mark.parametrize(
    ("marks", "message"),
    [({}, "mark no object"), ({"clicks": [(5, 900)]}, "outside"), ({"labels": TRUTH[1:]}, "rows")],
)
def test_bad_examples_are_refused(marks, message):
    with pytest.raises(InputError, match=message):
        objects.teach([objects.Lesson(PICTURE, **marks)])


def test_a_stored_finder_gives_the_same_answers():
    stored = FIXTURES / "models" / "v3"
    model = objects.ObjectModel.load(stored / "objects-taught.model")
    expected = json.loads((stored / "objects-taught.json").read_text())
    found = model.finder.taught.find(NEW)
    assert all_are_found(found.labels)
    np.testing.assert_allclose(found.p_object, expected["p_object"], atol=0.01)
    np.testing.assert_allclose(
        model.predict(NEW, NEW_TRUTH).probabilities, expected["p"], atol=1e-4
    )
