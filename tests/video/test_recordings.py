"""Files as cameras, recorders and phones save them."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest

from bayesight import BayesightWarning, video
from bayesight.io.video.clock import Clock, without_strays
from bayesight.io.video.source import VideoSource
from bayesight.video.background.grid import WorkingGrid
from tests.video import clips


def read(path, **options):
    source = VideoSource(path, **options)
    return source, [frame.seconds for frame in source.frames()]


def record(path, codec, *lengths, sound=None, layout=None, **fields):
    """A video stream of each length, and 4 seconds of sound in the codec `sound`."""
    fields = {"width": 160, "height": 120, "pix_fmt": "yuv420p", **fields}
    with av.open(path, "w", layout) as container:
        streams = [container.add_stream(codec, 25, **fields) for _ in lengths]
        audio = sound and container.add_stream(sound, 44100, layout="mono", bit_rate=32000)
        for stream, length in zip(streams, lengths, strict=True):
            for frame in clips.ground(length):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            container.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 4 * 44100), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 44100, 0
            container.mux(audio.encode(silence) + audio.encode())
    return path


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([7, 7.1, 3600, 7.3, 7.4], [0, 0.1, 0.2, 0.3, 0.4]),
        ([7, 7.1, 0, 7.3, 7.4], [0, 0.1, 0.2, 0.3, 0.4]),
        ([7, 7.1, 60, 60.1, 60.2], [0, 0.1, 53, 53.1, 53.2]),
        ([7, 7.1, 0, 0.1, 0.3], [0, 0.1, 0.2, 0.3, 0.5]),
        ([7, 7.1, 1.7e9, 1.7e9 + 0.1], [0, 0.1, 0.2, 0.3]),
        ([7, 7, 7, 7.3, None, 7.5], [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        ([0, 10, 20, 30], [0, 10, 20, 30]),
    ],
    ids=["stray ahead", "stray behind", "pause", "set back", "set", "repeated", "time lapse"],
)
def test_times_from_timestamps(stamps, times):
    clock = Clock()
    ticks = [clock.tick(stamp, 0.1) for _, stamp in without_strays(enumerate(stamps))]
    assert ticks == pytest.approx(times, abs=1e-5)


@pytest.mark.parametrize("starts", [(5000, 0), (2**33 // 90000,)], ids=["set back", "wrapped"])
def test_the_clock_of_a_transport_stream_may_start_again(tmp_path, starts):
    parts = (
        clips.write(tmp_path / "a.ts", clips.ground(50), start + np.arange(50) / 25, "libx264")
        for start in starts
    )
    (tmp_path / "all.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    source, times = read(tmp_path / "all.ts")
    assert times == pytest.approx(np.arange(50 * len(starts)) / 25, abs=1e-3)
    assert source.cut_short is None


@pytest.mark.parametrize(
    ("name", "codec", "sound"), [("a.wmv", "wmv2", "wmav2"), ("a.flv", "flv", "aac")]
)
def test_longer_sound_is_no_sign_of_a_cut_and_hides_none(tmp_path, name, codec, sound):
    path = record(tmp_path / name, codec, 50, sound=sound)
    source, times = read(path)
    assert (len(times), source.cut_short) == (50, None)
    if name == "a.flv":
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
        assert "cut short" in read(path)[0].cut_short


def test_a_cut_is_told_in_a_file_that_starts_late(tmp_path):
    times = 50 + np.arange(50) / 25
    path = clips.write(tmp_path / "a.mp4", clips.ground(50), times, "libx264", movflags="faststart")
    assert read(path)[0].cut_short is None
    with av.open(path) as container:
        end = list(container.demux())[25].pos
    path.write_bytes(path.read_bytes()[:end])
    assert "should last 2.0 s" in read(path)[0].cut_short


def test_a_saved_multipart_stream_is_whole(tmp_path):
    path = record(tmp_path / "a.mjpg", "mjpeg", 5, layout="mpjpeg", pix_fmt="yuvj420p")
    source, times = read(path)
    assert (len(times), source.cut_short, source.rate_assumed) == (5, None, True)


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
def test_a_thumbnail_is_passed_over_and_a_second_video_is_told(tmp_path, name):
    path = record(tmp_path / name, "mpeg4", 1, 6, 9)
    with pytest.warns(BayesightWarning, match="holds 2 videos"):
        assert video.count(path, [clips.LINE]).coverage.frames == 6


def test_a_change_of_resolution_keeps_the_line_in_its_place(tmp_path):
    clip = clips.base_clip()[80:180]
    first = clips.write(tmp_path / "a.h264", clip[:40], codec="libx264")
    second = clips.write(tmp_path / "b.h264", clip[40:].repeat(2, 1).repeat(2, 2), codec="libx264")
    first.write_bytes(first.read_bytes() + second.read_bytes())
    (crossing,) = video.count(first, [clips.LINE]).crossings
    assert crossing.frame in (56, 57)
    assert crossing.y == pytest.approx(59.5, abs=1)


def test_pixels_that_are_not_square_are_told_and_the_film_keeps_its_shape(tmp_path):
    path = record(tmp_path / "a.mp4", "mpeg4", 5, sample_aspect_ratio=Fraction(2))
    with pytest.warns(BayesightWarning, match="160 x 120 to the shape of 320 x 120"):
        counts = video.count(path, [clips.LINE], annotated=tmp_path / "film.mp4")
    assert (counts.to_json()["width"], counts.to_json()["pixel_aspect"]) == (160, 2)
    with av.open(tmp_path / "film.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == 2


def test_an_annotated_video_bears_a_pause_of_days(tmp_path):
    times = np.array([0, 0.04, 0.08, 200_000, 200_000.04, 200_000.08])
    path = clips.write(tmp_path / "a.mkv", clips.ground(6), times, "ffv1")
    with pytest.warns(BayesightWarning, match="skips some time before frame 4"):
        video.count(path, [clips.LINE], annotated=tmp_path / "film.mp4")
    assert read(tmp_path / "film.mp4")[1] == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize(("code", "red", "blue"), [(1, 0.2126, 0.0722), (9, 0.2627, 0.0593)])
def test_the_background_has_the_colours_of_the_video(tmp_path, code, red, blue):
    r, g, b = clips.RED
    luma = red * r + (1 - red - blue) * g + blue * b
    cb, cr = (b - luma) / (2 - 2 * blue), (r - luma) / (2 - 2 * red)
    levels = np.rint([16 + luma * 219 / 255, 128 + cb * 224 / 255, 128 + cr * 224 / 255])
    planes = np.tile(levels.astype(np.uint8)[:, None, None], (1, 16, 16))
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=16, height=16, pix_fmt="yuv444p")
        stream.codec_context.colorspace = code
        for _ in range(2):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")))
        container.mux(stream.encode())
    frame = next(VideoSource(tmp_path / "a.mkv").frames())
    grid = WorkingGrid.of(16, 16, 1, frame.luma_weights)
    assert grid.full_picture(grid.planes(frame))[8, 8].tolist() == pytest.approx(clips.RED, abs=2)


def test_a_tail_that_gives_no_pictures_is_told(tmp_path):
    path = clips.write(tmp_path / "a.ts", clips.ground(60), codec="libx264")
    data = path.read_bytes()
    with av.open(path) as container:
        start = list(container.demux())[10].pos
    # The headers of its slices now name a set of parameters that is not there.
    tail = re.sub(b"(\0\0\1[\x01\x21\x41])..", b"\\1\xc0\x80", data[start:], flags=re.DOTALL)
    path.write_bytes(data[:start] + tail)
    source, times = read(path)
    assert 8 <= len(times) <= 10
    assert source.cut_short == "the rest cannot be decoded"


def test_dv_has_its_true_rate(tmp_path):
    source, times = read(record(tmp_path / "a.dv", "dvvideo", 3, width=720, height=576))
    assert (source.rate, source.length, times) == (25, 3, pytest.approx([0, 0.04, 0.08]))
