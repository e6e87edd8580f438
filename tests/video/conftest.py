import itertools

import pytest

from bayesight import video
from tests.video import clips


@pytest.fixture(scope="session")
def base_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "base.mp4"
    return clips.write(path, clips.base_clip(), codec="libx264", movflags="faststart")


@pytest.fixture
def saved(tmp_path):
    names = itertools.count()
    return lambda clip, **options: clips.write(tmp_path / f"{next(names)}.nut", clip, **options)


@pytest.fixture
def counted(saved):
    def count(clip, lines=(clips.LINE,), zone=None, **settings):
        return video.count(saved(clip), lines, zone=zone, settings=video.Settings(**settings))

    return count


@pytest.fixture
def segmented(saved):
    def segment(clip, **settings):
        with video.Scan(saved(clip), video.Settings(**settings)) as scan:
            return [step.found for step in scan]

    return segment
