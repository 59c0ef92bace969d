"""The engine: one `train_step`, pmapped over devices, for one run or a stack of them."""

from pljax.training._checkpoints import Checkpoints
from pljax.training._run import Run
from pljax.training._trainer import Trainer

__all__ = ["Checkpoints", "Run", "Trainer"]
