"""Preparing on a real Dask cluster, whose scheduler and workers are processes on loopback."""

import os
import signal
import socket
import subprocess
import time

import pytest
from commands import EMAG, emag_here

from emag_ros import EmagError
from emag_ros.learning.preparation import workers
from emag_ros.learning.preparation.footage import Footage

distributed = pytest.importorskip("distributed")


def test_a_worker_dies_inside_a_clip_and_nothing_is_lost(shifts, prepared, tmp_path):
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
    monkeypatch.setattr(workers, "_CONNECTION_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(EmagError, match=f"--dask {address}: no Dask scheduler"):
            emag_here("prepare", shifts, "--out", tmp_path, "--dask", address)
