"""Recordings in parts, and finding a frame again by its time."""

from datetime import datetime

import numpy as np
import pytest
from PIL import Image

from bayesight import BayesightWarning, video
from bayesight.errors import InputError, OutputError
from bayesight.io.video.source import VideoSource
from bayesight.video.counting.daytime import start_time
from tests.video import clips


def times(path, **options):
    return [frame.seconds for frame in VideoSource(path, **options).frames()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_parts_are_the_files_named_and_time_runs_on(tmp_path, encoding):
    folder = tmp_path / "cam #2?"
    folder.mkdir()
    clips.write(tmp_path / "a.ts", clips.ground(3), codec="libx264")  # a namesake
    for path, start, codec in [
        (folder / "a.ts", 5000, "libx264"),
        (tmp_path / "Straße 1.mkv", 9000, "ffv1"),
        (tmp_path / "it's.mp4", 0, "libx264"),
    ]:
        clips.write(path, clips.ground(10), start + np.arange(10) / 25, codec)
    lines = ["ffconcat version 1.0", "# Monday", "file a.ts", f"file {tmp_path}/Straße 1.mkv"]
    (folder / "day.txt").write_text("\r\n".join([*lines, r"file '../it'\''s.mp4'"]), encoding)
    assert times(folder / "day.txt") == pytest.approx(np.arange(30) / 25, abs=1e-3)
    (folder / "day.m3u8").write_text("#EXTM3U\n#EXTINF:0.4,\na.ts\n#EXTINF:0.4,\na.ts\n")
    assert times(folder / "day.m3u8") == pytest.approx(np.arange(20) / 25, abs=1e-3)


def test_a_crossing_at_a_join_is_counted_once(tmp_path):
    clip = clips.base_clip()
    clips.write(tmp_path / "a.ts", clip[:134], codec="libx264")
    clips.write(tmp_path / "b.mkv", clip[134:], codec="ffv1")
    (tmp_path / "day.ffconcat").write_text("file a.ts\nfile b.mkv\n")
    (crossing,) = video.count(tmp_path / "day.ffconcat", [clips.LINE]).crossings
    assert crossing.seconds == pytest.approx(5.4, abs=0.05)
    with pytest.raises(OutputError, match="also an input"):
        video.foreground(tmp_path / "day.ffconcat", tmp_path / "b.mkv", overwrite=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "file 'file:day 1/a.mkv'"),
        ("a.txt", r"file 'day 1\a.mkv'"),
        ("a.m3u8", "#EXTM3U\n#EXTINF:0,a\nday%201/a.mkv"),
        ("a.m3u", "day 1/a.mkv"),
    ],
    ids=["FFmpeg", "Windows", "VLC", "plain"],
)
def test_names_are_read_as_other_programs_write_them(tmp_path, name, text):
    (tmp_path / "day 1").mkdir()
    clips.write(tmp_path / "day 1/a.mkv", clips.ground(10), codec="ffv1")
    (tmp_path / name).write_text(text)
    assert len(times(tmp_path / name)) == 10


@pytest.mark.parametrize("quarters", [1, 2])
def test_each_part_is_turned_as_it_states(tmp_path, quarters):
    clip = clips.with_square([20, 25, 30], frames=3, start=0)
    clips.write(tmp_path / "a.mp4", clip, codec="libx264")
    stored = np.rot90(clip, -quarters, (1, 2))
    clips.write(tmp_path / "b.mp4", stored, codec="libx264", rotation=90 * quarters)
    (tmp_path / "a.txt").write_text("file a.mp4\nfile b.mp4\nfile a.mp4")
    shown = np.array([frame.rgb() for frame in VideoSource(tmp_path / "a.txt").frames()], float)
    assert np.abs(shown - np.concatenate([clip] * 3))[:, 54:66, 18:32].mean() < 10


def test_the_clock_allows_for_what_an_inpoint_skips(tmp_path):
    clips.write(tmp_path / "a.mkv", clips.ground(40), codec="ffv1")
    (tmp_path / "a.txt").write_text("file a.mkv\ninpoint 1")
    source = VideoSource(tmp_path / "a.txt")
    assert start_time("2024-05-14 7:30", source) == datetime(2024, 5, 14, 7, 30)
    source.created = "2024-05-14T07:30:00"
    assert start_time("file", source) == datetime(2024, 5, 14, 7, 30, 1)


def test_stated_times_are_obeyed(tmp_path):
    clips.write(tmp_path / "a.mkv", clips.ground(10), codec="ffv1")
    (tmp_path / "a.txt").write_text(
        "file a.mkv\noutpoint 0.1\nduration 1:00\nfile a.mkv\ninpoint 300ms"
    )
    assert times(tmp_path / "a.txt") == pytest.approx([0, 0.04, 0.08, 60, 60.04])


def test_the_faults_of_a_playlist_are_named(tmp_path):
    clips.write(tmp_path / "a.mkv", clips.ground(10), codec="ffv1")
    playlist = tmp_path / "list.txt"
    for text, message in {
        "file a.mkv\nfile typo.mkv": r"typo\.mkv, and there is no such file",
        "a.mkv": "has the line 'a.mkv'",
        "file 'a.mkv": "has the line",
        "": "names no video",
    }.items():
        playlist.write_text(text)
        with pytest.raises(InputError, match=message):
            video.count(playlist, [clips.LINE])
    (tmp_path / "bad.mkv").write_text("nothing")
    playlist.write_text("file a.mkv\nfile bad.mkv")
    with pytest.warns(BayesightWarning, match=r"playlist's bad\.mkv cannot be read"):
        coverage = video.count(playlist, [clips.LINE]).coverage
    assert coverage.frames == 10
    assert tmp_path.name not in coverage.stopped  # the report shows it
    with pytest.raises(InputError, match="or a playlist"):
        video.count(tmp_path, [clips.LINE])


@pytest.mark.parametrize("fps", [None, 10])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.txt", "folder"])
def test_footage_gives_the_frames_that_a_whole_pass_gives(tmp_path, name, fps):
    clip = np.random.default_rng(0).integers(100, 110, (600, 16, 16, 3), np.uint8)
    clip[np.arange(600), np.arange(600) % 16] = 250
    path = tmp_path / name
    if name == "folder":
        path.mkdir()
        for number, frame in enumerate(clip[:60]):
            Image.fromarray(frame).save(path / f"{number}.png")
    elif name == "a.txt":
        clips.write(tmp_path / "a.mp4", clip[:280], 7 + np.arange(280) / 25, "libx264")
        path.write_text("file a.mp4\nfile a.mp4")
    else:
        clips.write(path, clip, codec="libx264")
    whole = [(frame.seconds, frame.rgb()) for frame in VideoSource(path, fps).frames()]
    footage = video.Footage(path, fps)
    for share in 0.9, 0, 0.05, 0.6, 0.6, 0.99:
        wanted = whole[int(share * len(whole)) :][:3]
        seconds, pictures = zip(*footage.between(wanted[0][0], wanted[-1][0]), strict=True)
        assert seconds == pytest.approx([each[0] for each in wanted])
        np.testing.assert_array_equal(pictures, [each[1] for each in wanted])
