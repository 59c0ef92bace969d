"""What tensorflow-datasets does without TensorFlow: its catalogue, and prepared datasets."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pljax._files import digest
from pljax.data._cache import Blocks, Decoded, cached
from pljax.data._dataset import Dataset
from pljax.errors import InputError

# TFDS reads these from the archive, so its catalogue does not have them.
_CIFAR_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck"


class Remote(NamedTuple):
    url: str
    filename: str
    size: int
    sha256: str


def _library() -> Any:
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    return tfds


def _builder(name: str) -> Any:
    _library()
    from tensorflow_datasets.image_classification import cifar, mnist

    builders = (mnist.MNIST, mnist.FashionMNIST, mnist.KMNIST, cifar.Cifar10, cifar.Cifar100)
    return next(builder for builder in builders if builder.name == name)


def remotes(name: str) -> list[Remote]:
    return [
        Remote(url, url.rpartition("/")[2], int(info.size), info.checksum)
        for url, info in _builder(name).url_infos.items()
    ]


def class_names(name: str) -> list[str]:
    if name == "cifar10":
        return _CIFAR_CLASSES.split()
    if name == "cifar100":
        return list(map(str, range(100)))
    return list(_builder(name)().info.features["label"].names)


def _prepared(name: str, folders: Sequence[Path]) -> Any:
    tfds = _library()
    for folder in [*map(str, folders)] or [None]:  # type: ignore[list-item]
        try:
            return tfds.core.read_only_builder.builder_from_files(name, data_dir=folder)
        except (tfds.core.registered.DatasetNotFoundError, ValueError):
            continue
    raise InputError(
        f"Found no prepared TFDS dataset {name!r}. Where TensorFlow is installed, run "
        f"`tfds build {name} --file_format=array_record`.\nThen pass its data folder as "
        "--data-dir. Reading it needs only the extra pljax[tfds]."
    )


def _decode_prepared(name: str, builder: Any, fingerprint: str) -> Decoded:
    tfds, info = _library(), builder.info
    keys = info.supervised_keys or ("image", "label")
    features: list[Any] = [
        dict(info.features).get(key) if isinstance(key, str) else None for key in keys
    ]
    tests = [split for split in ("test", "validation") if split in info.splits]
    if not isinstance(features[0], tfds.features.Image) or not (
        isinstance(features[1], tfds.features.ClassLabel) and "train" in info.splits and tests
    ):
        raise InputError(
            f"tfds:{name} is not an image classification set. It needs an image, a class label, "
            "a train split, and a test or validation split."
        )

    def source_of(split: str) -> Any:
        try:
            return builder.as_data_source(split)
        except ImportError:
            raise InputError("TFDS datasets need array_record. Install pljax[tfds].") from None
        except (NotImplementedError, ValueError):
            raise InputError(
                f"tfds:{name} is stored in a format that needs TensorFlow. "
                "Prepare it again with --file_format=array_record."
            ) from None

    def read(split: str) -> tuple[Blocks, list[int]]:
        source = source_of(split)
        shape, labels = source[0][keys[0]].shape, []

        def images() -> Iterator[np.ndarray]:
            for index in range(len(source)):
                example = source[index]
                if example[keys[0]].shape != shape or example[keys[0]].dtype != np.uint8:
                    raise InputError(
                        f"The images of tfds:{name} must be 8-bit and of one size, but image "
                        f"{index} of {split} is not. Resize them when you prepare the dataset."
                    )
                labels.append(example[keys[1]])
                yield example[keys[0]]

        return Blocks((len(source), *shape), images()), labels

    # Some publishers hide the test labels, which are then -1.
    if not (tests := [split for split in tests if source_of(split)[0][keys[1]] >= 0]):
        raise InputError(f"tfds:{name} hides its test labels. Prepare it with a validation split.")
    (train, train_labels), (held, held_labels) = read("train"), read(tests[0])
    return Decoded((train, held), (train_labels, held_labels), list(features[1].names), fingerprint)


def load_prepared(name: str, folders: Sequence[Path]) -> Dataset:
    builder = _prepared(name, folders)
    sources = [digest(path) for path in sorted(Path(builder.data_dir).iterdir()) if path.is_file()]
    fingerprint = hashlib.sha256("".join(sources).encode()).hexdigest()
    return cached(f"tfds:{name}", sources, lambda: _decode_prepared(name, builder, fingerprint))
