"""Real processes: killed, resumed, and in pairs."""

import json
import random
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest

from tests.helpers import assert_refused

pytestmark = pytest.mark.skipif(
    jax.default_backend() != "cpu",
    reason="needs JAX_PLATFORMS=cpu: on a GPU the trials stack, and each process needs its own",
)

# The command, saving after every epoch, and slowed so that a kill always finds it at work.
LAUNCHER = """
import sys, time
from pljax.cli import main
from pljax.training import Checkpoints

def save_if_due(self):
    self.save()
    time.sleep(0.03)

Checkpoints.save_if_due = save_if_due
sys.exit(main())
"""
RUN = "--widths 8 --epochs 30 --eval-every 30 --json"


@pytest.fixture
def start():
    started = []

    def launch(command, *more):
        words = [sys.executable, "-c", LAUNCHER, *command.split(), *map(str, more)]
        started.append(
            subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def wait_for(folder, pattern, process):
    deadline = time.monotonic() + 240
    while not any(folder.glob(pattern)):
        assert process.poll() is None and time.monotonic() < deadline, process.communicate(
            timeout=1
        )
        time.sleep(0.002)


def numbers(result):
    return {name: value for name, value in result.items() if name != "seconds"}


def test_a_killed_sweep_resumes_to_the_unbroken_numbers(cli, start, tmp_path):
    command = f"sweep --loss lw-ce --trials 2 --devices 1 {RUN}"
    unbroken = json.loads(cli(command).out)["runs"]

    process = start(command, "--out", tmp_path)
    wait_for(tmp_path, "checkpoints/stack-0/epoch-[2-9]", process)
    assert_refused(cli(command, "--out", tmp_path), "Another pljax process")
    wait_for(tmp_path, "checkpoints/*/*.partial*", process)  # in mid-write
    process.kill()
    process.wait()

    process = start(command, "--out", tmp_path)
    wait_for(tmp_path, "checkpoints/stack-1/epoch-[2-9]", process)
    time.sleep(random.Random(0).uniform(0, 0.2))
    process.kill()
    process.wait()

    assert (
        "1 of 2 runs finished"
        in (cli("report", tmp_path), (tmp_path / "report.html").read_text())[1]
    )
    resumed = json.loads(cli(command, "--out", tmp_path).out)["runs"]
    assert [numbers(run["result"]) for run in resumed] == [
        numbers(run["result"]) for run in unbroken
    ]
    assert not (tmp_path / "checkpoints").exists()


def test_sigterm_leaves_a_checkpoint(start, tmp_path):
    process = start("run --widths 8 --epochs 9000 --out", tmp_path)
    wait_for(tmp_path, "checkpoints/*/epoch-[2-9]", process)
    process.terminate()
    assert "resumes" in process.communicate(timeout=60)[1] and process.returncode == 143
    assert [each.name.count(".") for each in tmp_path.glob("checkpoints/*/*")] == [0]


def test_two_processes_give_the_result_of_one_and_survive_a_death(cli, start, tmp_path):
    command = f"run --loss lw-ce {RUN} --batch-size 1024"  # Gloo crawls on a busy machine

    def pair():
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            joined = f"{command} --coordinator 127.0.0.1:{free.getsockname()[1]} --processes 2"
        return [start(joined, "--process-id", number, "--out", tmp_path) for number in (0, 1)]

    first, second = pair()
    wait_for(tmp_path, "checkpoints/*/epoch-[2-9]", first)
    second.kill()
    first.communicate(timeout=120)
    assert first.returncode != 0 and any(tmp_path.glob("checkpoints/*/epoch-*"))

    first, second = pair()
    out, err = first.communicate(timeout=240)
    assert (first.returncode, second.wait(60)) == (0, 0), err
    together, alone = json.loads(out), json.loads(cli(command).out)
    curves = [each["history"]["loss"]["values"] for each in (together, alone)]
    np.testing.assert_allclose(curves[0][:2], curves[1][:2], rtol=2e-5)
    np.testing.assert_allclose(*curves, rtol=2e-2)
    assert together["test_accuracy"] == pytest.approx(alone["test_accuracy"], abs=0.01)
