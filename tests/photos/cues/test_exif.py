import numpy as np
import pytest
from PIL.TiffImagePlugin import IFDRational
from scipy.stats import entropy

from bayesight import photos
from bayesight.models import BayesianNetwork, Node
from bayesight.photos.cues.exif import CUES
from bayesight.photos.cues.metadata import metadata_evidence, metadata_nodes, rank_cues
from tests.photos.synthetic import exposure, meadow, save, tags

NAMES = [cue.name for cue in CUES]


def read(folder, exif, suffix="jpg"):
    photo = photos.Photo.load(save(folder / f"a.{suffix}", meadow(0), exif))
    return {name: v for name, v in zip(NAMES, photo.exif, strict=True) if not np.isnan(v)}


@pytest.mark.parametrize(("values", "fired"), [((0, 16, 24, 32), 0), ((1, 9, 25, 65, 89), 1)])
def test_flash_is_a_bit_field(tmp_path, values, fired):
    assert [read(tmp_path, tags(Flash=value)) for value in values] == [{"flash": fired}] * len(
        values
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_sunny_sixteen_is_light_value_fifteen_in_every_format(tmp_path, suffix):
    if suffix == "heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    exif = tags(ExposureTime=IFDRational(1, 512), FNumber=IFDRational(16), ISOSpeedRatings=400)
    assert read(tmp_path, exif, suffix) == {"light value": 15, "exposure time": -9}


def test_apex_values_stand_in_for_absent_ones(tmp_path):
    exif = tags(
        ShutterSpeedValue=7.0, ApertureValue=3.0, ISOSpeedRatings=(200, 0), SubjectDistance=4.0
    )
    assert read(tmp_path, exif) == {"light value": 9, "exposure time": -7, "subject distance": 2}


def test_placeholders_count_as_missing(tmp_path, scene_model):
    nothing = IFDRational(0, 0)
    exif = tags(6, ExposureTime=IFDRational(1, 0), FNumber=nothing, DigitalZoomRatio=nothing)
    exif.get_ifd(0x8769).update({0x9203: 0.0, 0x9206: 0.0, 0x8827: 0})
    assert read(tmp_path, None) == read(tmp_path, exif) == {}
    save(tmp_path / "a.jpg", np.rot90(meadow(0)), exif)
    save(tmp_path / "b.jpg", meadow(1))
    save(tmp_path / "c.jpg", meadow(2), exposure(12))
    answers = photos.classify(tmp_path, scene_model)
    assert answers.predicted == ["meadow"] * 3
    assert np.isfinite([*answers.probabilities.T, *answers.moves.values()]).all()


def measurements(**columns):
    table = np.full((200, len(CUES)), np.nan)
    for name, values in columns.items():
        table[:, NAMES.index(name.replace("_", " "))] = values
    return table


LABELS = np.arange(200) % 2
NOISE = np.random.default_rng(0).normal(size=(3, 200))
LIGHT = 7 + 4 * LABELS + 2 * NOISE[0]


def log_odds(exif, case):
    network = BayesianNetwork([Node("c", "ab", [0.5, 0.5]), *metadata_nodes("c", exif, LABELS, 2)])
    evidence = {cue: v for cue, v in metadata_evidence(case).items() if cue in network.nodes}
    return np.diff(network.log_joint("c", evidence))[0, 0]


def test_cues_are_ranked_and_selected_by_divergence():
    exif = measurements(
        light_value=LIGHT, brightness=LABELS * 2 + NOISE[1], subject_distance=NOISE[2]
    )
    ranking = [each for each in rank_cues(exif, LABELS, 2) if each.photos]
    assert [(each.cue.name, each.selected) for each in ranking] == [
        ("light value", True),
        ("brightness", True),
        ("subject distance", False),
    ]
    p, q = ranking[0].distributions
    assert ranking[0].divergence == pytest.approx((entropy(p, q, 2) + entropy(q, p, 2)) / 2)


def test_a_cue_that_repeats_another_is_not_counted_twice_but_can_replace_it():
    exif = measurements(light_value=LIGHT, brightness=LIGHT - 5 + 0.3 * NOISE[1])
    weaker, stronger = sorted(
        log_odds(exif, case) for case in (measurements(light_value=11), measurements(brightness=6))
    )
    assert weaker > 1
    assert log_odds(exif, measurements(light_value=11, brightness=6)) == pytest.approx(stronger)


def test_a_linked_cue_keeps_what_it_alone_knows_of_the_class():
    light = 9 + 2 * NOISE[0] + 3 * LABELS
    exif = measurements(light_value=light, exposure_time=4 - light + 0.3 * NOISE[1])
    assert metadata_nodes("c", exif, LABELS, 2)[1].parents in [("light value",), ("exposure time",)]
    exif[:, NAMES.index("exposure time")] -= 3 * LABELS
    assert metadata_nodes("c", exif, LABELS, 2)[1].parents == ("c", "exposure time")


def test_having_exif_is_not_evidence():
    exif = measurements(light_value=np.where(LABELS, LIGHT, np.nan))
    assert not any(each.selected for each in rank_cues(exif, LABELS, 2))
    assert log_odds(measurements(light_value=LIGHT), measurements()) == pytest.approx(0, abs=1e-12)
