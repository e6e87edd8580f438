import numpy as np
import pytest

from bayesight import photos
from tests.photos.synthetic import meadow, room, save, tags


@pytest.mark.parametrize("draw", [meadow, room])
def test_each_rotation_is_undone_clockwise(orientation_model, tmp_path, draw):
    for turns in range(4):
        save(tmp_path / f"{turns}.png", np.rot90(draw(99), turns))
    answers = photos.orient(tmp_path, orientation_model, priors="equal")
    assert answers.degrees.tolist() == [0, 90, 180, 270]
    assert np.ptp(answers.confidence) < 0.01


def test_the_picture_is_judged_as_displayed(orientation_model, tmp_path):
    save(tmp_path / "a.jpg", np.rot90(meadow(99)), tags(6))
    save(tmp_path / "b.jpg", meadow(99), tags(6))
    assert photos.orient(tmp_path, orientation_model).degrees.tolist() == [0, 270]


def test_doubt_leaves_a_photo_alone(orientation_model, tmp_path):
    file = save(tmp_path / "a.png", np.rot90(meadow(99), 2))
    answers = photos.orient(file, orientation_model, abstain_below=1)
    assert answers.degrees.tolist() == [0]
    assert answers.confidence[0] == answers.probabilities[0, 0] < 0.5


@pytest.mark.parametrize("level", [0, 130, 255])
def test_a_blank_page_has_no_up(tmp_path, level):
    file = save(tmp_path / "a.png", np.full((90, 64, 3), level, np.uint8))
    assert photos.orient(file).degrees.tolist() == [0]
    np.testing.assert_allclose(photos.orient(file, priors="equal").probabilities, 0.25, atol=0.01)


def test_held_out_figures_show_when_there_is_nothing_to_learn(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(30):
        save(tmp_path / f"{n}.png", rng.integers(0, 256, (32, 32, 3), np.uint8))
    with pytest.warns(UserWarning, match="Only 30 photos"):
        figures = photos.train_orientation(tmp_path, threads=1).model.validation
    assert figures["accuracy"] < 0.5
    assert figures["upright photos turned"] == 0
