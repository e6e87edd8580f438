import contextlib
import functools
import http.server
import socket
import threading

import pytest

from bayesight import BayesightWarning, video
from bayesight.errors import InputError, OutputError
from bayesight.io.video import decoding
from bayesight.io.video.address import public_name
from bayesight.io.video.source import VideoSource
from tests.video import clips


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The host that serves `tmp_path`, and the requests that it has had."""
    monkeypatch.delenv("http_proxy", raising=False)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


@contextlib.contextmanager
def camera(data, hangs):
    """A stream that sends `data`, then closes or falls silent."""
    done = threading.Event()

    def send():
        with server.accept()[0] as connection:
            connection.sendall(data)
            done.wait(30 * hangs)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        done.set()


def test_a_stream_is_read_and_its_password_is_never_shown(base_file, tmp_path, served):
    (tmp_path / "base.mp4").write_bytes(base_file.read_bytes())
    address = f"http://me:secret@{served[0]}"
    counts = video.count(f"{address}/base.mp4?token={'secret' * 50}", [clips.LINE], survey=True)
    with pytest.raises(InputError, match=r"Cannot open http://127.*404") as error:
        video.count(f"{address}/password=secret.mp4", [clips.LINE])
    assert (counts.of_line()["right"], counts.coverage.stopped) == (1, None)
    assert counts.crossings[0].thumbnail is not None
    assert "secret" not in f"{counts.to_json()} {error.value}"


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://me:se@cret@cam.invalid:554/1", "rtsp://cam.invalid:554"),
        ("rtsp://cam.invalid/user=me&password=secret&channel=1", "rtsp://cam.invalid"),
        ("http://[::1]:80?token=secret", "http://[::1]:80"),
        ("http://cam.invalid/video?user=me@home&pwd=secret", "http://..."),
        ("rtsp://me:se/cret@cam.invalid", "rtsp://..."),
        ("camera:0", "camera:0"),
    ],
)
def test_an_address_is_named_by_its_host_alone(address, name):
    assert public_name(address) == name


@pytest.mark.parametrize(("hangs", "reason"), [(False, "the stream ended"), (True, "no answer")])
def test_a_camera_that_drops_out_is_told_and_keeps_its_frames(tmp_path, monkeypatch, hangs, reason):
    monkeypatch.setattr(decoding, "_SECONDS_TO_ANSWER", 1.0)
    data = clips.write(tmp_path / "a.flv", clips.base_clip(), codec="libx264").read_bytes()
    data = data.replace(b"duration", b"anything")  # a camera promises none
    with camera(data, hangs) as address, pytest.warns(BayesightWarning, match=reason):
        answer = video.count(address, [clips.LINE], threads=4).to_json()
    assert (answer["complete"], answer["frames"]) == (False, 220)
    assert answer["lines"][0]["counts"]["right"] == 1


def test_a_served_recording_is_not_timed_by_its_download(tmp_path, served):
    clips.write(tmp_path / "a.mjpeg", clips.ground(26), codec="mjpeg", layout="yuvj420p")
    source = VideoSource(f"http://{served[0]}/a.mjpeg")
    assert list(source.frames())[-1].seconds == pytest.approx(1)
    assert source.rate_assumed


def test_a_local_playlist_joins_files_and_reaches_no_further(tmp_path, served):
    host, requests = served
    clip = clips.base_clip()
    clips.write(tmp_path / "a.ts", clip[:134], codec="libx264")
    clips.write(tmp_path / "b.ts", clip[134:], codec="libx264")
    playlist = tmp_path / "day.ffconcat"
    playlist.write_text("ffconcat version 1.0\nfile a.ts\nfile b.ts\n")
    (crossing,) = video.count(playlist, [clips.LINE]).crossings
    assert crossing.seconds == pytest.approx(5.4, abs=0.05)
    for entry in f"http://{host}/a.ts", tmp_path / "a.ts":
        playlist.write_text(f"ffconcat version 1.0\nfile {entry}\n")
        with pytest.raises(InputError, match="only files in or below its folder"):
            video.count(playlist, [clips.LINE])
    (tmp_path / "a.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nhttp://{host}/a.ts\n#EXT-X-ENDLIST\n"
    )
    with pytest.raises(InputError, match="Cannot open"):
        video.count(tmp_path / "a.m3u8", [clips.LINE])
    assert not requests


def test_a_playlist_needs_no_heading_and_its_faults_are_named(tmp_path):
    clips.write(tmp_path / "a.mkv", clips.ground(10), codec="ffv1")
    playlist = tmp_path / "list.txt"
    playlist.write_text("file 'a.mkv'\r\nfile a.mkv\r\n")
    assert video.count(playlist, [clips.LINE]).coverage.frames == 20
    playlist.write_text("file a.mkv\nfile typo.mkv\n")
    with pytest.warns(UserWarning, match="rest of the playlist cannot be read"):
        assert video.count(playlist, [clips.LINE]).coverage.frames == 10
    playlist.write_text("file a.mkv\n", encoding="utf-8-sig")
    with pytest.raises(InputError, match="byte order mark"):
        video.count(playlist, [clips.LINE])
    with pytest.raises(InputError, match="or a playlist"):
        video.count(tmp_path, [clips.LINE])


def test_a_file_address_is_the_file(tmp_path):
    path = clips.write(tmp_path / "a b.mkv", clips.ground(3), codec="ffv1")
    with pytest.raises(OutputError, match="also an input"):
        video.foreground(path.as_uri(), path, overwrite=True)


def test_a_secure_stream_is_checked_against_the_certificates_that_python_trusts(
    tmp_path, monkeypatch
):
    def refuse(address, container_options, **_):
        given.update(container_options)
        raise ValueError("refused")

    given = {}
    (tmp_path / "trusted.pem").touch()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))
    monkeypatch.setattr(decoding.av, "open", refuse)
    with pytest.raises(InputError, match="trusts its certificate"):
        video.count("https://127.0.0.1/a.ts", [clips.LINE])
    assert given["ca_file"] == str(tmp_path / "trusted.pem")
