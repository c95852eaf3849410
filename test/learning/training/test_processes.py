"""Training under the real torchrun, on loopback."""

import os
import subprocess
import sys

import pytest
from commands import emag_here

from emag_ros.cli import main

torch = pytest.importorskip("torch")

from emag_ros.learning.training.checkpoints import Checkpoint  # noqa: E402


def test_two_processes_learn_what_one_does(prepared, tmp_path):
    # Without teacher forcing, nothing is random but the batches, which the processes share.
    settings = ("steps=8", "batch_size=16", "width=16", "teacher_forcing=0", "learning_rate=1e-3")
    command = ["train", "seq2seq", prepared, *(f"--set={setting}" for setting in settings)]
    emag_here(*command, "--out", tmp_path / "one")
    # Its processes are forked from one that has imported everything, which saves 15 s.
    imports = "import emag_ros.learning.published.train, torch.distributed.run as run"
    torchrun = [sys.executable, "-c", f"{imports}; run.main()", "--start-method=fork"]
    torchrun += ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    torchrun += ["--local-addr=127.0.0.1", "--run-path", main.__file__]
    done = subprocess.run(
        [*torchrun, *command, "--out", tmp_path / "two"],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("step 8 of 8") == 1
    assert len(list((tmp_path / "two").glob("events.*"))) == 1

    one, two = (Checkpoint.load(tmp_path / run).parts["average"] for run in ("one", "two"))
    for name, weights in one.items():
        assert torch.allclose(weights, two[name], rtol=1e-3, atol=1e-4), name
