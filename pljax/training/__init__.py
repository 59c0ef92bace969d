"""The engine: one `train_step`, pmapped over devices, for one run or a stack of them."""

from pljax.training._checkpoints import Checkpoints
from pljax.training._defaults import EDITION, recommended, with_defaults
from pljax.training._devices import Devices
from pljax.training._predictor import Predictor
from pljax.training._run import Run, Stream, key_of
from pljax.training._schedules import optimiser_of
from pljax.training._trainer import Trainer

__all__ = ["Checkpoints", "Run", "Trainer"]
