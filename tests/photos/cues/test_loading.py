import struct

import numpy as np
import pytest
import tifffile
from PIL import ImageCms

from bayesight import photos
from bayesight.errors import InputError
from bayesight.photos import Photo
from tests.photos.synthetic import meadow, save


@pytest.mark.parametrize(("dtype", "white"), [("u2", 4095), ("u2", 65535), ("f4", 1)])
def test_deep_colour_looks_like_its_eight_bit_copy(tmp_path, dtype, white):
    pixels = meadow(0)
    deep = (pixels / 255 * white).astype(dtype)
    pixels[0, 0], deep[0, 0] = 255, white * (3 if dtype == "f4" else 1)  # a highlight may overshoot
    planes = np.moveaxis(deep, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    shown = np.asarray(Photo.load(tmp_path / "a.tif").image, int)
    np.testing.assert_allclose(shown, pixels, atol=1)


def test_a_colour_profile_is_obeyed_unless_it_is_damaged(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    table = 132 + 12 * struct.unpack_from(">I", srgb, 128)[0]
    names = srgb[:table].replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ")
    blue_first = names.replace(b"?XYZ", b"bXYZ") + srgb[table:]
    plain = Photo.load(save(tmp_path / "a.png", meadow(0))).thumbnail().astype(int)
    for pixels, profile in ((meadow(0)[..., ::-1], blue_first), (meadow(0), b"damaged")):
        photo = Photo.load(save(tmp_path / "b.png", pixels, icc_profile=profile))
        np.testing.assert_allclose(photo.thumbnail(), plain, atol=2)


def test_a_model_of_the_other_kind_is_refused(sorted_folder, scene_model, orientation_model):
    for judge, model in ((photos.orient, scene_model), (photos.classify, orientation_model)):
        with pytest.raises(InputError, match="Model or its file"):
            judge(sorted_folder, model)


def test_a_model_may_be_named_by_its_file(sorted_folder, scene_model, tmp_path):
    scene_model.save(path := tmp_path / "scene.model")
    by_file, by_model = (photos.classify(sorted_folder, each) for each in (path, scene_model))
    np.testing.assert_allclose(by_file.confidence, by_model.confidence)
