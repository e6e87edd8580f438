import contextlib
import functools
import http.server
import itertools
import shutil
import socket
import ssl
import subprocess
import threading

import av
import pytest

from bayesight import BayesightWarning, video
from bayesight.errors import InputError, OutputError
from bayesight.io.video import decoding, opening
from bayesight.io.video.address import public_name
from bayesight.io.video.source import VideoSource
from tests.video import clips


@contextlib.contextmanager
def serving(folder, certificate=None):
    """The host that serves a folder, and the requests that it has had."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)
    with serving(tmp_path) as host_and_requests:
        yield host_and_requests


@contextlib.contextmanager
def camera(*sessions, hangs=False, pause=0):
    """A stream that sends some data on each connection, then closes it or falls silent."""
    done = threading.Event()

    def send():
        for data in sessions:
            with server.accept()[0] as connection:
                connection.sendall(data)
                done.wait(30 * hangs)
            done.wait(pause)
        with contextlib.suppress(OSError):
            while True:
                server.accept()[0].close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        done.set()


def endless(folder, clip):
    data = clips.write(folder / "a.flv", clip, codec="libx264").read_bytes()
    return data.replace(b"duration", b"anything")  # a camera promises none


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
    monkeypatch.setattr(opening, "_SECONDS_TO_ANSWER", 1.0)
    data, settings = endless(tmp_path, clips.base_clip()), video.Settings(reconnect=0.5)
    with camera(data, hangs=hangs) as address, pytest.warns(BayesightWarning, match=reason):
        answer = video.count(address, [clips.LINE], settings=settings, threads=4).to_json()
    assert (answer["complete"], answer["frames"]) == (False, 220)
    assert answer["lines"][0]["counts"]["right"] == 1


def test_a_served_recording_is_not_timed_by_its_download(tmp_path, served):
    clips.write(tmp_path / "a.mjpeg", clips.ground(26), codec="mjpeg", layout="yuvj420p")
    source = VideoSource(f"http://{served[0]}/a.mjpeg")
    assert list(source.frames())[-1].seconds == pytest.approx(1)
    assert source.rate_assumed


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "file {}"), ("a.m3u8", '#EXTM3U\n#EXT-X-MAP:URI="{0}"\n#EXTINF:6,\n{0}')],
)
def test_a_local_playlist_opens_no_address(tmp_path, served, name, text):
    host, requests = served
    (tmp_path / name).write_text(text.format(f"http://{host}/a.ts"))
    with pytest.raises(InputError, match=r"only files|Cannot open"):
        video.count(tmp_path / name, [clips.LINE])
    assert not requests


def test_a_file_address_is_the_file(tmp_path):
    path = clips.write(tmp_path / "a b.mkv", clips.ground(3), codec="ffv1")
    with pytest.raises(OutputError, match="also an input"):
        video.foreground(path.as_uri(), path, overwrite=True)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), names, "-keyout", path, "-out", path], check=True, capture_output=True
    )
    return path


@pytest.mark.parametrize("route", ["file", "segments", "segments of an open list"])
def test_a_secure_stream_is_read_only_with_a_trusted_certificate(
    tmp_path, monkeypatch, served, certificate, route
):
    monkeypatch.delenv("https_proxy", raising=False)
    clips.write(tmp_path / "a.ts", clips.ground(10), codec="libx264")
    with serving(tmp_path, certificate) as (host, requests):
        segment = f"https://{host}/a.ts"
        (tmp_path / "a.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.4,\n{segment}\n#EXT-X-ENDLIST\n"
        )
        address = {"file": segment, "segments": f"https://{host}/a.m3u8"}.get(
            route, f"http://{served[0]}/a.m3u8"
        )
        with pytest.raises(InputError, match="Cannot open"):
            next(VideoSource(address).frames())
        assert not requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert len(list(VideoSource(address).frames())) == 10


def test_a_broken_stream_is_reopened_and_the_gap_is_listed(tmp_path):
    first, second = (endless(tmp_path, clips.base_clip(seed=seed)[80:180]) for seed in (0, 1))
    with camera(first, second, pause=0.5) as address, pytest.warns(BayesightWarning) as caught:
        counts = video.count(address, [clips.LINE], settings=video.Settings(reconnect=1))
    ((start, end),) = counts.coverage.outages
    assert (start, counts.coverage.gaps, counts.coverage.frames) == (3.96, [101], 200)
    assert end > start + 0.4
    assert [c.seconds for c in counts.crossings] == pytest.approx([2.2, end + 2.2], abs=0.05)
    assert any("was reopened" in str(each.message) for each in caught)


def test_a_recording_that_is_served_again_is_counted_once(tmp_path):
    data = endless(tmp_path, clips.base_clip())
    with camera(data, data, data) as address, pytest.warns(BayesightWarning, match="ended"):
        counts = video.count(address, [clips.LINE])
    assert (counts.coverage.frames, counts.of_line()["right"]) == (220, 1)


def test_a_mac_camera_is_asked_for_a_rate_and_waited_for(base_file, monkeypatch):
    class Camera:
        def __init__(self, container):
            self.packets = container.demux(video=0)

        def demux(self, _):
            yield from itertools.islice(self.packets, 100)
            if waits.pop():
                raise av.error.BlockingIOError(35, "Resource temporarily unavailable")

    waits, given = [False, True, True], {}
    with av.open(base_file) as container:
        reading = decoding.Decoding(container.streams.video[0], 1, True, False, print)
        reading._container = Camera(container)
        assert len(list(reading._decoded())) == 220
    monkeypatch.setattr(opening.sys, "platform", "darwin")
    monkeypatch.setattr(av, "open", lambda _, **options: given.update(options))
    opening.open_container("camera:0", None, "camera:0")
    assert (given["format"], given["container_options"]["framerate"]) == ("avfoundation", "30")
