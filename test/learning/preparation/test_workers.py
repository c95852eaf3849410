"""Preparing in real worker processes: local ones, and a Dask cluster's on loopback."""

import multiprocessing
import os
import signal
import socket
import subprocess
import threading
import time

import pytest
from commands import EMAG, emag_here

from emag_ros import EmagError
from emag_ros.learning.preparation import workers
from emag_ros.learning.preparation.footage import Footage


def test_a_killed_worker_is_an_error_and_the_next_run_resumes(shifts, prepared, tmp_path):
    def kill_one():
        while not list(tmp_path.glob("*/clip.json")):
            time.sleep(0.005)
        (set(multiprocessing.active_children()) - others).pop().kill()

    others = set(multiprocessing.active_children())
    command = "prepare", shifts, "--split", "train", "--every", 3, "--out", tmp_path
    threading.Thread(target=kill_one, daemon=True).start()
    with pytest.raises(EmagError, match=r"a worker was killed.* run this again"):
        emag_here(*command, "--cores", 2)
    assert set(multiprocessing.active_children()) == others
    emag_here(*command, "--cores", 1)
    assert Footage([tmp_path]).frame.tolist() == 2 * list(range(0, 90, 3))


def test_a_worker_dies_inside_a_clip_and_nothing_is_lost(shifts, prepared, tmp_path):
    distributed = pytest.importorskip("distributed")

    def use_short_parts():
        from emag_ros.learning.preparation import prepare_clip

        prepare_clip.PART_FRAMES = 10
        return os.getpid()

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        process_ids = client.run(use_short_parts)
        command = ["prepare", shifts, "--pictures", "--dask", cluster.scheduler_address]
        with subprocess.Popen([*EMAG, *command, "--out", "out"], cwd=tmp_path) as preparing:
            while not list(tmp_path.glob("out/*/part-000001.npz")):
                assert preparing.poll() is None
                time.sleep(0.01)
            assert all(client.processing().values())
            for process_id in process_ids.values():  # Dask starts others in their place
                os.kill(process_id, signal.SIGKILL)
            assert preparing.wait(100) == 0

    local, remote = Footage([prepared]), Footage([tmp_path / "out"])
    assert remote.frame.tolist() == local.frame.tolist()
    assert remote.totals == pytest.approx(local.totals)
    assert all((remote.pictures(n).picture == local.pictures(n).picture).all() for n in (5, 260))
    assert not list((tmp_path / "out").glob(".emag-*"))


def test_an_address_without_a_scheduler_is_named(shifts, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECTION_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(EmagError, match=f"--dask {address}: no Dask scheduler"):
            emag_here("prepare", shifts, "--out", tmp_path, "--dask", address)
