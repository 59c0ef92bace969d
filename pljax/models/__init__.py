"""The papers' networks, as plain Flax linen modules.

Each is called as ``model.apply(variables, inputs, train=False)`` and returns float32 logits.
`dtype` is that of the products; parameters stay float32.
"""

import functools
import inspect
from typing import Any

import flax.linen as nn

from pljax import _own
from pljax.errors import unknown_name
from pljax.models._batch import Training
from pljax.models._dense import MLP, Linear, Shallow
from pljax.models._image_models import ConvNet, DenseNet
from pljax.models._lenet import LeNet
from pljax.models._network import Network, Outputs, network_of
from pljax.models._residual import ResNet18, WideResNet

__all__ = ["MLP", "ConvNet", "DenseNet", "LeNet", "Linear", "ResNet18", "WideResNet", "build"]

BY_NAME: dict[str, type[nn.Module]] = {
    "linear": Linear,
    "mlp": MLP,
    "densenet": DenseNet,
    "convnet": ConvNet,
    "lenet": LeNet,
    "resnet18": ResNet18,
    "wrn-34-10": WideResNet,
    "shallow": Shallow,
}
_MAKERS = (type, functools.partial)  # a finished module is callable too


def build(name: str, num_classes: int, **options: Any) -> Any:
    """The model that ``--model`` calls `name`. Your own is called with `num_classes` alone."""
    if _own.is_own(name):
        found = _own.find(name)
        return (
            found(num_classes) if inspect.isroutine(found) or isinstance(found, _MAKERS) else found
        )
    if name not in BY_NAME:
        raise unknown_name("model", name, [*BY_NAME, "FILE.py:FUNCTION"])
    return BY_NAME[name](num_classes=num_classes, **options)  # type: ignore[call-arg]
