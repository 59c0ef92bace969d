"""The papers' networks, as plain Flax linen modules.

Each is called as ``model.apply(variables, inputs, train=False)`` and returns float32 logits.
`dtype` is that of the products; parameters stay float32.
"""

from typing import Any

import flax.linen as nn

from pljax.errors import unknown_name
from pljax.models._dense import MLP, Linear
from pljax.models._image_models import ConvNet, DenseNet

__all__ = ["MLP", "ConvNet", "DenseNet", "Linear", "build"]

BY_NAME: dict[str, type[nn.Module]] = {
    "linear": Linear,
    "mlp": MLP,
    "densenet": DenseNet,
    "convnet": ConvNet,
}


def build(name: str, num_classes: int, **options: Any) -> nn.Module:
    """The model that ``--model`` calls `name`: "linear", "mlp", "densenet" or "convnet"."""
    if name not in BY_NAME:
        raise unknown_name("model", name, BY_NAME)
    return BY_NAME[name](num_classes=num_classes, **options)  # type: ignore[call-arg]
