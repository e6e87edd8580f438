import signal
import wave

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from bayesight import BayesightWarning, video
from bayesight.errors import InputError
from bayesight.io.video.frames import ordered_frames
from bayesight.io.video.source import VideoSource
from tests.video import clips


def only_crossing(source, line=clips.LINE, **options):
    (crossing,) = video.count(source, [line], **options).crossings
    return crossing


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.mkv", "ffv1", "bgr0"),
        ("a.mkv", "ffv1", "gray"),
        ("a.mkv", "ffv1", "yuv422p10le"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.avi", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p"),
        ("at 12:30 100%d.mov", "libx264", "yuv420p"),
    ],
)
def test_containers_and_pixel_formats(tmp_path, name, codec, layout):
    clip = clips.base_clip()[80:180]
    counts = video.count(
        clips.write(tmp_path / name, clip, codec=codec, layout=layout), [clips.LINE]
    )
    (crossing,) = counts.crossings
    assert crossing.frame in (56, 57)
    assert crossing.seconds == pytest.approx(2.2, abs=0.09)
    assert (counts.coverage.frames, counts.coverage.stopped) == (100, None)


def test_a_bare_stream_has_the_rate_that_it_states(tmp_path):
    for name, codec, layout in ("a.h264", "libx264", "yuv420p"), ("a.mjpeg", "mjpeg", "yuvj420p"):
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(codec, rate=10, width=160, height=120, pix_fmt=layout)
            for frame in clips.base_clip()[80:180]:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            container.mux(stream.encode())
    assert only_crossing(tmp_path / "a.h264").seconds == pytest.approx(5.5, abs=0.11)
    assert only_crossing(tmp_path / "a.mjpeg", fps=10).seconds == pytest.approx(5.5, abs=0.11)
    with pytest.warns(BayesightWarning, match="states no frame rate"):
        only_crossing(tmp_path / "a.mjpeg")


@pytest.mark.parametrize(
    ("black", "gain", "suffix"),
    [(0, 1, ".tif"), (0, 16, ".pgm"), (0, 257, ".tif"), (29000, 3, ".tif")],  # the last is thermal
)
def test_sixteen_bit_frames_need_not_fill_their_range(tmp_path, black, gain, suffix):
    for number, frame in enumerate(clips.base_clip()[80:180, ..., 0]):
        Image.fromarray(black + frame.astype(np.uint16) * gain).save(tmp_path / f"{number}{suffix}")
    assert only_crossing(tmp_path).frame == 56


def test_twelve_bit_colour_frames(tmp_path):
    for number, frame in enumerate(clips.base_clip()[80:180]):
        tifffile.imwrite(tmp_path / f"{number}.tif", frame * np.uint16(16), photometric="rgb")
    assert only_crossing(tmp_path).frame == 56


def test_sixteen_bit_frames_may_outgrow_the_first(tmp_path):
    for number, frame in enumerate(clips.base_clip()[80:180, ..., 0]):
        Image.fromarray(frame.astype(np.uint16) * (16 if number else 1)).save(
            tmp_path / f"{number}.tif"
        )
    assert only_crossing(tmp_path).frame == 56


@pytest.mark.parametrize(
    "names",
    [
        "t0.0 t0.04 t0.12 t0.2 t1 t10.5",
        "clip1.9 clip1.10 clip2.1",
        "2024.1.9 2024.1.11 2024.2.1",
        "9_ff3 10_a 11_4c",
    ],
)
def test_frames_are_ordered_by_their_numbers(tmp_path, names):
    for name in [*names.split(), "background"]:
        (tmp_path / f"{name}.png").touch()
    with pytest.warns(BayesightWarning, match=r"no frame number: .*background\.png"):
        assert [file.stem for file in ordered_frames(tmp_path)] == names.split()


@pytest.mark.parametrize("other", ["gt1.png", "in1.png", "in1_mask.png"])
def test_two_series_of_frames_are_refused(tmp_path, other):
    for name in "in1.jpg", "in2.jpg", other:
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="one numbered series"):
        VideoSource(tmp_path)


def test_no_output_replaces_a_frame(tmp_path, run):
    for number, frame in enumerate(clips.ground(3)):
        Image.fromarray(frame).save(last := tmp_path / f"{number}.png")
    masks = "foreground", "-o", tmp_path / "m.mkv"
    for command in (
        ("paths", "-o", last),
        (*masks, "--background", last),
        (*masks, "--crops", tmp_path),
    ):
        result = run("video", *command, tmp_path, "--overwrite", fails=True)
        assert "is also an input" in result.stderr


def test_variable_frame_rate(tmp_path):
    times = [0.04 * f if f <= 100 else 4 + 0.2 * (f - 100) for f in range(220)]
    path = clips.write(tmp_path / "a.mp4", clips.base_clip(), times, codec="libx264")
    assert only_crossing(path).seconds == pytest.approx(11.0, abs=0.21)
    assert only_crossing(path, fps=10).seconds == pytest.approx(13.5, abs=0.11)
    video.foreground(path, tmp_path / "masks.mkv")
    assert [f.seconds for f in VideoSource(tmp_path / "masks.mkv").frames()] == pytest.approx(times)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("shrink", [1, 3])
def test_rotation_follows_the_displayed_picture(tmp_path, turns, shrink):
    clip = np.roll(clips.base_clip()[80:180], -30, axis=1)
    stored = np.rot90(clip, turns, axes=(1, 2))
    path = clips.write(tmp_path / "a.mp4", stored, codec="libx264", rotation=-90 * turns)
    crossing = only_crossing(path, (80, 0, 80, 60), settings=video.Settings(shrink=shrink))
    assert (crossing.direction, crossing.y) == ("right", pytest.approx(29.5, abs=2))
    assert abs(list(VideoSource(path).frames())[50].rgb().astype(int) - clip[50]).mean() < 3


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for number, frame in enumerate(clips.base_clip()[80:180, :119, :159], start=1):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.BMP")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "._frame1.BMP").touch()
    crossing = only_crossing(tmp_path, fps=10)
    assert (crossing.frame, crossing.seconds) == (56, pytest.approx(5.5))

    Image.new("RGB", (80, 60)).save(tmp_path / "frame101.png")
    with pytest.raises(InputError, match="from 159 x 119 to 80 x 60 at frame 101"):
        only_crossing(tmp_path)
    assert only_crossing(tmp_path, frames=(1, 100)).frame == 56

    (tmp_path / "frame101.png").write_bytes(b"\x89PNG")
    with pytest.warns(BayesightWarning, match=r"Stopped after frame 100 .*frame101\.png"):
        assert only_crossing(tmp_path).frame == 56

    (tmp_path / "frame101.png").unlink()
    for number in 30, 31:
        (tmp_path / f"frame{number}.BMP").write_bytes(b"")
    with pytest.warns(BayesightWarning, match="damaged near frame 30, 31"):
        assert only_crossing(tmp_path).frame == 56


def test_lost_data_that_the_container_hides_is_told(tmp_path):
    clip = clips.base_clip()[80:180]
    holed = clips.write(tmp_path / "a.mkv", clip, codec="ffv1")
    data = holed.read_bytes()
    holed.write_bytes(data[: len(data) // 10] + data[len(data) // 4 :])
    with pytest.warns(BayesightWarning) as notes:
        assert only_crossing(holed).seconds == pytest.approx(2.2, abs=0.05)
    assert "skips some time" in str(notes[-1].message)
    cut = clips.write(tmp_path / "a.ts", clip, codec="libx264")
    cut.write_bytes(cut.read_bytes()[:-2001])
    with pytest.warns(BayesightWarning) as notes:
        assert not video.count(cut, [clips.LINE]).to_json()["complete"]
    assert "cut short" in str(notes[0].message)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_damaged_tail_keeps_the_results(tmp_path, name):
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = clips.write(
        tmp_path / name, clips.base_clip(), codec="mjpeg", layout="yuvj420p", **options
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6])
    with pytest.warns(BayesightWarning) as notes:
        counts = video.count(path, [clips.LINE])
    assert f"Stopped after frame {counts.coverage.frames} " in str(notes[0].message)
    assert 160 < counts.coverage.frames < 200
    assert (counts.of_line()["right"], counts.to_json()["complete"]) == (1, False)


@pytest.fixture
def interruptible():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_keeps_the_results(base_file, tmp_path, threads):
    def press(task, done, total):
        if (task, done) == ("Frames", 150):
            signal.raise_signal(signal.SIGINT)

    options = {"progress": press, "threads": threads, "settings": video.Settings(lead_in=1)}
    with pytest.warns(BayesightWarning, match=r"Stopped after frame 1[56]\d .* interrupted"):
        assert only_crossing(base_file, **options).frame == 136
    with pytest.warns(BayesightWarning, match="interrupted"):
        result = video.foreground(base_file, tmp_path / "masks.mkv", **options)
    assert len(clips.read(tmp_path / "masks.mkv")) == result.coverage.frames < 170
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_sources_without_video(tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    (tmp_path / "notes.txt").write_text("Cars went by all day.\n" * 500)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    Image.new("RGB", (160, 120)).save(tmp_path / "one.png")
    for name, message in {
        "sound.wav": "holds no video",
        "notes.txt": "A playlist is",
        "empty.mp4": "not a video",
        "folder": "No pictures",
        "one.png": "holds one picture",
        "absent.mp4": "does not exist",
    }.items():
        with pytest.raises(InputError, match=message):
            video.foreground(tmp_path / name, tmp_path / "masks.mkv")
    assert not list(tmp_path.glob("*mkv"))
