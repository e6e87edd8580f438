import pytest

from bayesight import photos
from tests.photos.synthetic import sorted_photos


@pytest.fixture(scope="session")
def sorted_folder(tmp_path_factory):
    return sorted_photos(tmp_path_factory.mktemp("sorted"))


@pytest.fixture(scope="session")
def scene_training(sorted_folder):
    return photos.train_scene(sorted_folder, threads=1)


@pytest.fixture(scope="session")
def scene_model(scene_training):
    return scene_training.model


@pytest.fixture(scope="session")
def orientation_model(sorted_folder):
    with pytest.warns(UserWarning, match="Only 40 photos"):
        return photos.train(sorted_folder, orientation=True, threads=1)
