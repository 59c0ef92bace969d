"""Input transforms as pure functions.

All but `mixup` take one image ``[height, width, channels]``. Map them over a batch with `jax.vmap`
and one key per example.
"""

from pljax.augment._plan import Augmentation
from pljax.augment._simple import cutout, flip, mixup, shift
from pljax.augment._strong import rand_augment

__all__ = ["Augmentation", "cutout", "flip", "mixup", "rand_augment", "shift"]
