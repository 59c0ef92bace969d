import os
from pathlib import Path

import jax
import numpy as np
import pytest
from sklearn.datasets import load_digits

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"


def real_data(relative):
    for folder in filter(None, os.environ.get("PLJAX_DATA_DIR", "").split(os.pathsep)):
        if (path := Path(folder) / relative).exists():
            return path.resolve()
    pytest.skip(f"needs {relative} under PLJAX_DATA_DIR")


def flipped(labels, rate=0.2, noise=0.0, classes=10, seed=0):
    """Sets drawn with NumPy, of which the share `noise` misses the truth."""
    random, rows = np.random.default_rng(seed), np.arange(len(labels))
    missed = random.random(len(labels)) < noise
    mask = random.random((len(labels), classes)) < rate
    mask[rows, labels] = ~missed
    other = (labels + random.integers(1, classes, len(labels))) % classes
    mask[rows[missed], other[missed]] = True
    mask[mask.all(1), other[mask.all(1)]] = False
    return mask


def digits(rows=None):
    data = load_digits()
    return data.images[:rows, ..., None].astype(np.uint8), data.target[:rows]


def one_device():
    return jax.devices()[:1]


def four_devices():
    return jax.devices("cpu")


def assert_refused(outcome, *words):
    assert outcome.status == 2, outcome
    message = outcome.err[outcome.err.index("error: ") :]
    assert len(message.splitlines()) <= 2 and "Traceback" not in outcome.err, outcome.err
    for word in words:
        assert word in message
