"""A real scheduler and worker processes, on the loopback interface."""

import contextlib
import json
import os
import signal
import socket
import threading
import time

import numpy as np
import pytest

from bayesight import pixels
from bayesight.errors import ClusterError
from bayesight.run import current
from tests.pixels.fields import SPATIAL, SPATIAL_OPTIONS, fields, hidden, write_fields
from tests.scenes import read_raster, write_raster

Cluster = pytest.importorskip("benchmarks.loopback").Cluster
xr = pytest.importorskip("xarray")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Relative paths, which mean nothing in the workers' own folder."""
    monkeypatch.chdir(tmp_path)
    return [path.name for path in write_fields(tmp_path)]


def zarr_layer(path):
    (layer,) = xr.open_zarr(path, mask_and_scale=False).data_vars.values()
    return layer.transpose("y", "x", ...).values


@pytest.mark.parametrize("options", [[], SPATIAL_OPTIONS], ids=["default", "spatial"])
def test_training_and_every_layer_equal_one_machines(cluster, files, run, tmp_path, options):
    taught = [files[0], "--labels", files[1], "--tile-size", 32, *options]
    remote, before = ["--scheduler", cluster.address], cluster.tasks_done()
    run("pixels", "train", *taught, "-o", "here.model")
    run("pixels", "train", *taught, "-o", "there.model", *remote)
    assert (tmp_path / "here.model").read_bytes() == (tmp_path / "there.model").read_bytes()
    assert pixels.PixelModel.load("there.model").ensemble.halo > 0

    saved = ["pixels", "classify", files[0], "--model", "there.model", "--json"]
    here = run(*saved, "-o", "a.tif", "--probabilities", "p.tif", "--confidence", "c.tif")
    layers = ["-o", "b.vrt", "--probabilities", "q.zarr", "--confidence", "d.tif"]
    there = run(*saved, *layers, "--tile-size", 32, *remote)
    np.testing.assert_array_equal(read_raster("b.vrt"), read_raster("a.tif"))
    np.testing.assert_array_equal(zarr_layer("q.zarr"), read_raster("p.tif"))
    np.testing.assert_array_equal(read_raster("d.tif"), read_raster("c.tif"))
    assert json.loads(there.stdout) | {"map": "a.tif"} == json.loads(here.stdout)
    assert all(count > before[worker] for worker, count in cluster.tasks_done().items())
    assert not hidden(tmp_path)


@pytest.mark.parametrize("masked", [False, True])
def test_clusters_equal_one_machines(cluster, files, run, tmp_path, masked):
    mask = write_raster(tmp_path / "mask.tif", np.tri(150, 170, -90, dtype=np.uint8))
    command = ["pixels", "cluster", files[0], "-k", 3, "--sample", 500, "--tile-size", 32]
    command += ["--mask", mask] * masked
    run(*command, "-o", "here.tif")
    run(*command, "-o", "there.zarr", "--scheduler", cluster.address)
    np.testing.assert_array_equal(zarr_layer("there.zarr"), read_raster("here.tif"))


def test_the_preview_is_the_same(cluster, files):
    model = pixels.train(*files, method="lda")
    here = pixels.classify(files[0], model, None, preview=True).preview.layers
    with pixels.on_scheduler(cluster.client):
        there = pixels.classify(files[0], model, None, preview=True, tile_size=32).preview.layers
    np.testing.assert_equal(there, here)


def test_a_folder_is_trained_on_and_mapped_past_a_bad_file(cluster, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("images", "labels"):
        (tmp_path / name).mkdir()
    for seed in range(4):
        image, _, labels = fields((60, 70), seed)
        write_raster(tmp_path / "images" / f"{seed}.tif", image)
        write_raster(tmp_path / "labels" / f"{seed}.tif", labels)
    (tmp_path / "images" / "bad.tif").write_text("not an image")
    command = ["pixels", "classify", "images", "--labels", "labels", *SPATIAL_OPTIONS, "-o"]
    run(*command, "here", fails=True)
    assert "bad.tif" in run(*command, "there", "--scheduler", cluster.address, fails=True).stderr
    for seed in range(4):
        np.testing.assert_array_equal(*(read_raster(f"{f}/{seed}.tif") for f in ("here", "there")))


def test_a_lazy_cube_runs_on_the_workers(cluster, files, tmp_path):
    model = pixels.train(*files, **SPATIAL)
    cube = xr.open_dataarray(tmp_path / files[0], engine="rasterio", chunks={"x": 64, "y": 64})
    classes = cluster.client.compute(pixels.classify_cube(cube, model).classes).result()
    np.testing.assert_array_equal(classes, pixels.predict(files[0], model).classes)


def test_a_workers_error_is_a_plain_message_and_spares_the_old_map(cluster, files, run, tmp_path):
    run("pixels", "train", files[0], "--labels", files[1], "--method", "lda", "-o", "m")
    run("pixels", "classify", files[0], "--model", "m", "-o", "map.vrt")
    old, before = read_raster("map.vrt"), sorted(tmp_path.rglob("*"))

    def truncate(task, done, total):
        os.truncate(files[0], 60_000)

    with (
        pixels.on_scheduler(cluster.address),
        pytest.raises(ValueError, match=r"(?s)scene.*on the worker"),
    ):
        pixels.classify(files[0], "m", "map.vrt", overwrite=True, tile_size=32, progress=truncate)
    np.testing.assert_array_equal(read_raster("map.vrt"), old)
    assert sorted(tmp_path.rglob("*")) == before
    plugins = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "bayesight" not in str(plugins)


def jobs(cluster):
    names = cluster.client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.worker_plugins])
    return [name for name in names if "bayesight" in name]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never came about")


def test_a_scheduler_file_stands_for_its_address(cluster, tmp_path):
    with pixels.on_scheduler(cluster.client.scheduler_file):
        assert current().workers.threads == 2
    (tmp_path / "other.json").write_text("[]")
    with pytest.raises(ClusterError, match="scheduler-file"):
        pixels.on_scheduler(tmp_path / "other.json").__enter__()


def test_only_bytecode_is_kept_from_another_python(cluster, monkeypatch):
    monkeypatch.setattr("bayesight.pixels.distributed.workers._PYTHON", "3.99")
    with pixels.on_scheduler(cluster.client):
        assert list(current().workers.map(abs, [-1])) == [1]
        with pytest.raises(ClusterError, match=r"this is 3\.99"):
            list(current().workers.map(lambda x: x, [1]))


def test_the_job_of_a_client_that_is_gone_is_withdrawn(cluster):
    with pixels.on_scheduler(cluster.address):
        unfinished = current().workers.map(abs, [1, 2])
        next(unfinished)
        assert jobs(cluster)
    wait_until(lambda: not jobs(cluster))


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path):
    """It leaves the cluster a worker short, and the next test takes the other."""
    image, labels = write_fields(tmp_path, (256, 256))
    model, struck = pixels.train(image, labels, **SPATIAL), []

    def kill_one(task, done, total):
        if done == 2:
            doomed = cluster.workers.pop()
            pids = cluster.client.run(os.getpid)
            (address,) = [worker for worker, pid in pids.items() if pid == doomed.pid]
            struck.extend(cluster.client.processing()[address])
            doomed.kill()

    outputs = {"output": tmp_path / "map.vrt", "probabilities": tmp_path / "p.zarr"}
    with pixels.on_scheduler(cluster.address):
        summary = pixels.classify(image, model, **outputs, tile_size=32, progress=kill_one)
    assert struck, "the worker had no work to lose"
    expected = pixels.predict(image, model)
    np.testing.assert_array_equal(read_raster(outputs["output"]), expected.classes)
    np.testing.assert_array_equal(zarr_layer(outputs["probabilities"]), expected.probabilities)
    assert summary.tally.sum() == 256 * 256
    assert not hidden(tmp_path)


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs SIGSTOP")
def test_every_worker_may_be_lost_as_the_job_is_sent_and_another_join_late(cluster):
    def replace_them():
        wait_until(lambda: jobs(cluster))
        while cluster.workers:
            cluster.workers.pop().kill()
        cluster.workers.append(cluster.start_worker())

    for worker in cluster.workers:
        worker.send_signal(signal.SIGSTOP)
    threading.Thread(target=replace_them).start()
    with pixels.on_scheduler(cluster.address):
        answered_by = set(current().workers.map(lambda _: os.getpid(), range(200)))
    assert answered_by == {cluster.workers[0].pid}


def test_an_address_where_no_scheduler_listens(monkeypatch):
    monkeypatch.setattr("bayesight.pixels.distributed.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ClusterError, match="Cannot reach"), pixels.on_scheduler(address):
            pass


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1:1", "127.0.0.1", "127.0.0.1:port"])
def test_what_is_no_address(address):
    with pytest.raises(ClusterError, match="tcp://HOST:8786"), pixels.on_scheduler(address):
        pass
