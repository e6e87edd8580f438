import numpy as np
import pytest

from bayesight import photos
from bayesight.errors import InputError
from bayesight.io.files import find_pictures
from bayesight.io.pictures import read_picture
from bayesight.photos.model import BUILT_IN
from bayesight.photos.rebuild import CREDITS, rebuild
from tests.photos.synthetic import save, sorted_photos


@pytest.fixture(scope="module")
def real_photos(shared_data):
    return find_pictures(shared_data / "photos" / "sun" / "test")[::5]


def test_real_photos_are_tagged(real_photos):
    tags = photos.classify(real_photos, threads=1)
    assert np.mean(np.array(tags.predicted) == [file.parent.name for file in real_photos]) > 0.84


def test_real_photos_are_put_upright_or_left_alone(real_photos, tmp_path):
    for number, file in enumerate(real_photos):
        save(tmp_path / f"{number:03}.bmp", np.rot90(read_picture(file), number))
    answers, truth = photos.orient(tmp_path, threads=1), np.arange(len(real_photos)) % 4 * 90
    assert np.mean(answers.degrees[truth > 0] == truth[truth > 0]) > 0.35
    assert np.sum(answers.degrees[truth == 0] > 0) <= 1


def test_one_photo_gets_one_answer_in_every_format(shared_data):
    pytest.importorskip("pillow_heif")
    folder = shared_data / "photos" / "formats"
    tags = photos.classify([file for file in find_pictures(folder) if file.parent == folder])
    assert tags.predicted == ["indoor" if "indoor" in f.name else "outdoor" for f in tags.files]
    turns = photos.orient(folder / "orientation", priors="equal")
    assert len(set(turns.degrees[:8])) == len(set(turns.degrees[8:])) == 1


def test_the_credits_are_those_of_the_photos_learned_from():
    credited = len((BUILT_IN / CREDITS).read_text("utf-8").splitlines()) - 1
    for dinov2 in (False, True):
        assert photos.SceneModel.built_in(dinov2).counts.sum() == credited
        assert photos.OrientationModel.built_in(dinov2).counts[0] == credited


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
def test_rebuilding_takes_only_licensed_photos(tmp_path):
    folder, into = sorted_photos(tmp_path / "photos", count=4), tmp_path / "models"
    lines = [
        "file,licence",
        *(f"{file.relative_to(folder)},CC0-1.0" for file in find_pictures(folder)),
    ]
    (folder / CREDITS).write_text("\n".join(lines[:-1]))
    with pytest.raises(InputError, match=r"no licence for .*03\.jpg"):
        rebuild(folder, into, variants=(False,))
    (folder / CREDITS).write_text("\n".join(lines))
    rebuild(folder, into, variants=(False,))
    assert photos.SceneModel.load(into / "scene.model").legend.names == ("meadow", "room")
    assert photos.OrientationModel.load(into / "orientation.model").counts[0] == 8
