"""What is timed. The data is random, since speed depends only on its shape."""

from typing import NamedTuple

import numpy as np

BATCH = 256


class Case(NamedTuple):
    title: str
    model: str = "mlp"
    losses: tuple[str, ...] = ("mae",)
    processes: int = 1
    trials: int = 1
    rows: int = 60_000
    shape: tuple[int, ...] = (28, 28, 1)
    classes: int = 10
    batch: int = BATCH
    precision: str = "float32"
    evaluates: bool = True
    against_torch: bool = True
    saves: bool = False
    variants: tuple = ()

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Training images, test images, and one mask for each process."""
        random = np.random.default_rng(0)
        train, test = (
            random.integers(0, 256, (rows, *self.shape), np.uint8)
            for rows in (self.rows, self.rows // 6)
        )
        masks = random.integers(0, 2, (self.processes, self.rows, self.classes), bool)
        masks[..., 0], masks[..., 1], test.flags.writeable = True, False, False
        return train, test, masks


_IMAGES = {"shape": (32, 32, 3), "evaluates": False}
_SMALL = Case(
    "An MLP epoch of 6,000 rows, proden", losses=("proden",), rows=6000, against_torch=False
)
CASES = {
    "mae": Case("An MLP epoch of KMNIST's size, mae", saves=True),
    "lw-ce": Case("The same, lw-ce", losses=("lw-ce",), saves=True),
    "proden": Case("The same, proden", losses=("proden",)),
    "linear": Case(
        "An epoch of 48 linear runs",
        "linear",
        ("mae", "mse", "gce", "pce", "cce", "focal"),
        processes=4,
        trials=2,
    ),
    "densenet": Case("Four DenseNet steps", "densenet", rows=4 * BATCH, **_IMAGES),
    "convnet": Case("Four ConvNet steps, at batch 64", "convnet", rows=256, batch=64, **_IMAGES),
    "scaling": _SMALL._replace(
        variants=(
            ("10× the rows", _SMALL._replace(rows=60_000)),
            ("10× the classes", _SMALL._replace(classes=100)),
            ("bfloat16", _SMALL._replace(precision="bfloat16")),
        )
    ),
}
