import shutil
import signal

import chex
import numpy as np
import pytest

from pljax import InputError, methods, models
from pljax.training import Checkpoints, Run, Trainer, _checkpoints
from pljax.training._state import as_arrays
from tests.helpers import FIXTURES, digits, flipped, one_device

IMAGES, LABELS = digits(20)
RUNS = {
    "pop": {"purge": "running"},
    "noise-aware": {"edition": 1, "memory": 0.7},
    "lw-ce": {"start": "normalised"},
}


def trainer(epochs=4, rate=0.05):
    runs = [
        Run(methods.get(name, **options), flipped(LABELS), rate) for name, options in RUNS.items()
    ]
    return Trainer(
        models.MLP(10, (2,)),
        IMAGES,
        runs,
        epochs=epochs,
        batch_size=8,
        scale=16,
        devices=one_device(),
    )


def everything(trainer):
    return as_arrays(trainer.plan, trainer.state)


def save_after(epochs, folder):
    stopped = trainer()
    with Checkpoints(folder, stopped) as checkpoints:
        for _ in range(epochs):
            stopped.train_epoch()
            checkpoints.save()


def resumed(folder, epoch):
    again = trainer()
    with Checkpoints(folder, again):
        assert again.epoch == epoch
    return again.fit()


def test_resuming_gives_exactly_the_unbroken_numbers(tmp_path):
    (tmp_path / "epoch-plots").mkdir()
    save_after(2, tmp_path)
    assert {each.name for each in tmp_path.iterdir()} == {"epoch-2", "epoch-plots"}
    (tmp_path / "epoch-3.partial").mkdir()  # what a kill in mid-write leaves
    chex.assert_trees_all_equal(everything(resumed(tmp_path, 2)), everything(trainer().fit()))


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    resource = pytest.importorskip("resource")
    save_after(1, tmp_path)
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    going = trainer()
    try:
        with (
            pytest.raises(InputError, match="The last one is whole"),
            Checkpoints(tmp_path, going) as kept,
        ):
            going.train_epoch()
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
            kept.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    chex.assert_trees_all_equal(everything(resumed(tmp_path, 1)), everything(trainer().fit()))


def test_zeros_inside_a_checkpoint_are_damage(tmp_path):
    save_after(1, tmp_path)
    largest = max((p for p in tmp_path.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[-2000:-1000] = bytes(1000)
    largest.write_bytes(content)
    with pytest.raises(InputError, match="is damaged"), Checkpoints(tmp_path, trainer()):
        pass


@pytest.mark.parametrize("version", [1, 2])
def test_stored_formats_still_open(tmp_path, version):
    shutil.copytree(FIXTURES / f"checkpoint-{version}", tmp_path, dirs_exist_ok=True)
    losses = resumed(tmp_path, 2).history["loss"]
    np.testing.assert_allclose(losses, trainer().fit().history["loss"], rtol=1e-3)


def test_format_1_opens_under_a_method_that_has_gained_state(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "checkpoint-1", tmp_path, dirs_exist_ok=True)
    stored = resumed(tmp_path, 2).history["loss"]
    monkeypatch.setitem(RUNS, "noise-aware", {})
    losses = resumed(tmp_path, 2).history["loss"]
    np.testing.assert_array_equal(losses[:, :3], stored[:, :3])
    assert np.isfinite(losses).all()


def test_another_trainer_or_a_newer_format_is_refused(tmp_path, monkeypatch):
    save_after(1, tmp_path)
    with pytest.raises(InputError, match="other epochs"), Checkpoints(tmp_path, trainer(5)):
        pass
    with (
        pytest.raises(InputError, match="learning rate .0.05"),
        Checkpoints(tmp_path, trainer(rate=0.1)),
    ):
        pass
    monkeypatch.setitem(RUNS, "lw-ce", {"beta": 1.0})
    with pytest.raises(InputError, match="lw-ce beta=2.0"), Checkpoints(tmp_path, trainer()):
        pass
    monkeypatch.setattr(_checkpoints, "FORMAT", 0)
    with pytest.raises(InputError, match="Upgrade"), Checkpoints(tmp_path, trainer()):
        pass
