import functools
import itertools

import chex
import jax
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from pljax import InputError, augment
from pljax.augment._strong import OPERATIONS, operation

IMAGE = np.arange(1, 21, dtype=np.uint8).reshape(4, 5, 1)


def views(transform, **options):
    keys = jax.random.split(jax.random.key(0), 900)
    return np.asarray(jax.jit(jax.vmap(lambda key: transform(key, IMAGE, **options)))(keys))


def test_shifts_are_the_nine_windows_of_the_padded_image():
    padded, seen = np.pad(IMAGE, ((1, 1), (1, 1), (0, 0)), "edge"), views(augment.shift, rate=0.5)
    shares = [
        (seen == padded[top : top + 4, left : left + 5]).all((1, 2, 3)).mean()
        for top, left in itertools.product(range(3), repeat=2)
    ]
    assert sum(shares) == pytest.approx(1)
    np.testing.assert_allclose(shares, 0.5 / 9 + 0.5 * (np.arange(9) == 4), atol=0.04)


def test_half_of_the_images_are_mirrored():
    seen = views(augment.flip)
    mirrored, kept = ((seen == each).all((1, 2, 3)) for each in (IMAGE[:, ::-1], IMAGE))
    assert (mirrored ^ kept).all() and abs(mirrored.mean() - 0.5) < 0.05


def test_cutout_blanks_a_square_that_may_cross_the_border():
    seen = views(augment.cutout, size=3)
    assert ((seen == IMAGE) | (seen == 0)).all()
    assert set((seen == 0).sum((1, 2, 3))) == {4, 6, 9}


class TestMixup(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_weights_follow_the_beta_distribution(self):
        mix = functools.partial(
            augment.mixup, inputs=np.ones(2), partners=np.full(2, 3.0), alpha=0.5
        )
        mixed, weight = self.variant(jax.vmap(mix))(jax.random.split(jax.random.key(0), 900))
        np.testing.assert_allclose(mixed[:, 0], 3 - 2 * weight, atol=1e-6)
        assert np.var(weight) == pytest.approx(1 / 8, abs=0.012)


def test_a_rate_above_one_is_refused():
    with pytest.raises(InputError, match="shift_rate"):
        augment.Augmentation(shift_rate=2)


def in_pillow(image, name, strength):
    factor, amount = 0.05 + 0.9 * strength, 0.3 * (2 * strength - 1)

    def affine(*matrix):
        return image.transform(image.size, Image.Transform.AFFINE, matrix)

    return {
        "identity": image,
        "autocontrast": ImageOps.autocontrast(image),
        "equalise": ImageOps.equalize(image),
        "posterise": ImageOps.posterize(image, 4 + int(5 * strength)),
        "solarise": ImageOps.solarize(image, 256 * strength),
        "brightness": ImageEnhance.Brightness(image).enhance(factor),
        "colour": ImageEnhance.Color(image).enhance(factor),
        "contrast": ImageEnhance.Contrast(image).enhance(factor),
        "sharpness": ImageEnhance.Sharpness(image).enhance(factor),
        "rotate": image.rotate(100 * amount),
        "shear x": affine(1, amount, 0, 0, 1, 0),
        "shear y": affine(1, 0, 0, amount, 1, 0),
        "shift x": affine(1, 0, amount * image.width, 0, 1, 0),
        "shift y": affine(1, 0, 0, 0, 1, amount * image.height),
    }[name]


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("channels", [1, 3])
def test_the_strong_operations_are_pillows(name, channels):
    pixels = np.random.default_rng(0).integers(20, 200, (24, 30, channels), np.uint8)
    for strength in (0.13, 0.77):
        ours = np.asarray(jax.jit(operation)(pixels, OPERATIONS.index(name), strength), int)
        theirs = np.asarray(in_pillow(Image.fromarray(pixels.squeeze()), name, strength))
        # Rounding moves a level, or a source pixel that lies on a border.
        assert (abs(ours.squeeze() - theirs) <= 1).mean() > 0.99
