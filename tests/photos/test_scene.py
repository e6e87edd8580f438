import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from bayesight import photos
from bayesight.errors import BayesightWarning, InputError, ModelFileError
from bayesight.models import posteriors
from bayesight.photos.training.examples import capped
from tests.photos.synthetic import exposure, meadow, room, save
from tests.samples import FIXTURES

STORED = FIXTURES / "models" / "v1"


@pytest.fixture
def pair(tmp_path):
    return [save(tmp_path / "a.png", meadow(99), exposure(13)), save(tmp_path / "b.png", room(99))]


def test_new_photos_are_tagged_alike_after_saving(scene_model, pair, tmp_path):
    tags = photos.classify(pair, scene_model)
    assert tags.predicted == ["meadow", "room"]
    scene_model.save(tmp_path / "m")
    again = photos.classify(pair, photos.SceneModel.load(tmp_path / "m"), threads=1)
    np.testing.assert_allclose(again.probabilities, tags.probabilities)
    with pytest.raises(ModelFileError, match="kind 'scene'"):
        photos.OrientationModel.load(tmp_path / "m")


def test_a_model_of_photos_is_a_classifier_like_the_others(scene_training, pair):
    model, tags = scene_training.model, photos.classify(pair, scene_training.model)
    rows = model.likelihood.rows(tags.findings.evidence, 2)
    found = posteriors(model.likelihood.log_likelihood(rows), model.priors)
    np.testing.assert_allclose(found, model.network.posteriors("class", tags.findings.evidence))
    right = scene_training.probabilities.argmax(axis=1) == scene_training.labels
    assert model.held_out.accuracy == right.mean()


def test_exposure_depends_on_flash_in_the_network(scene_model):
    assert scene_model.cues == ["flash", "light value", "exposure time", "colour", "texture"]
    assert scene_model.network["exposure time"].parents == ("flash", "light value")


def test_moves_add_up_to_the_final_odds_and_absent_cues_move_nothing(scene_model, pair):
    tags = photos.classify(pair, scene_model, priors="meadow=0.2")
    odds = np.log2(tags.confidence / (1 - tags.confidence))
    np.testing.assert_allclose(sum(tags.moves.values()), odds, atol=1e-4)
    np.testing.assert_allclose(tags.moves["prior"], [-2, 2])
    assert tags.moves["light value"][0] > 1
    assert tags.moves["light value"][1] == 0
    assert any(reason.startswith("light value LV 13 (+") for reason in tags.reasons(0))


def test_priors_costs_abstention_and_cues(scene_model, pair):
    def tag(**settings):
        return photos.classify(pair, scene_model, **settings).predicted

    assert tag(priors={"meadow": 0}) == ["room", "room"]
    assert tag(costs="meadow=1e9") == ["meadow", "meadow"]
    assert tag(cues="metadata", abstain_below=0.6) == ["meadow", None]
    with pytest.raises(InputError, match=r"This model has .*texture"):
        tag(cues="gps")


def test_colour_is_absent_from_a_grey_photo_at_any_depth(scene_model, tmp_path):
    grey = np.asarray(Image.fromarray(meadow(99)).convert("L"))
    save(tmp_path / "8.png", grey)
    save(tmp_path / "16.png", grey.astype(np.uint16) * 257)
    save(tmp_path / "float.tif", grey.astype(np.float32) / 255)
    tags = photos.classify(tmp_path, scene_model)
    assert tags.predicted == ["meadow"] * 3
    assert not tags.moves["colour"].any()
    assert np.ptp(tags.confidence) == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (2000, 3)])
def test_any_shape_gets_a_finite_answer(scene_model, tmp_path, shape):
    file = save(tmp_path / "a.png", np.full((*shape, 3), (9, 99, 9), np.uint8))
    assert photos.classify(file, scene_model).probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_damaged_file_is_named_and_the_batch_goes_on(scene_model, pair, tmp_path, suffix):
    cut = save(tmp_path / f"0cut.{suffix}", meadow(0))
    cut.write_bytes(cut.read_bytes()[:-300])
    with pytest.warns(BayesightWarning, match=f"0cut.{suffix} is damaged"):
        tags = photos.classify(tmp_path, scene_model)
    assert (tags.files, list(tags.findings.skipped)) == (pair, [cut])


def test_three_small_classes_one_told_only_by_its_exif(tmp_path):
    for n in range(10):
        save(tmp_path / "day" / f"{n}.jpg", meadow(n), exposure(14))
        save(tmp_path / "night" / f"{n}.jpg", meadow(n + 50), exposure(3))
        save(tmp_path / "room" / f"{n}.jpg", room(n), exposure(7))
    with pytest.warns(BayesightWarning, match="Under 20 photos of day, night, room"):
        figures = photos.train_scene(tmp_path, threads=1).model.validation["all photos"]
    assert figures["content"]["recall"][2] == 1
    assert figures["content"]["accuracy"] < 0.9 < figures["both"]["accuracy"]


def test_a_class_without_enough_readable_photos_is_refused(sorted_folder, tmp_path):
    shutil.copytree(sorted_folder / "room", tmp_path / "room")
    save(tmp_path / "lonely" / "a.jpg", meadow(0))
    with pytest.raises(InputError, match="lonely has 1"):
        photos.train_scene(tmp_path)


def test_large_classes_are_thinned_first():
    assert capped([range(100), range(4), range(20)], 24) == [
        list(range(0, 100, 10)),
        [0, 1, 2, 3],
        list(range(0, 20, 2)),
    ]


def test_a_model_holds_nothing_personal(scene_model, sorted_folder, tmp_path):
    scene_model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"meadow" in content
    for secret in ("Private Owner", "SERIAL77", "SECRET-DATUM", ".jpg", sorted_folder.name):
        assert secret.encode() not in content


def test_models_of_the_first_format_give_the_same_answers(pair):
    tags = photos.classify(pair, photos.SceneModel.load(STORED / "scene.model"))
    turns = photos.orient(pair, photos.OrientationModel.load(STORED / "orientation.model"))
    np.testing.assert_allclose(sum(tags.moves.values()), [7.91, 4.74], atol=0.02)
    np.testing.assert_allclose(sum(turns.moves.values()), [9.36, 8.43], atol=0.02)


def test_a_model_of_the_third_format_gives_the_same_answers(pair):
    model = photos.SceneModel.load(FIXTURES / "models" / "v3" / "scene.model")
    found = sum(photos.classify(pair, model).moves.values())
    np.testing.assert_allclose(found, [7.91, 4.74], atol=0.02)
    assert model.held_out.counts.sum() == model.counts.sum()
