"""The publishers' binary formats: IDX, and CIFAR's."""

import contextlib
import gzip
import hashlib
import math
import struct
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pljax.data._cache import Decoded
from pljax.errors import InputError

IDX_FILES = tuple(
    f"{split}-{kind}-ubyte"
    for split in ("train", "t10k")
    for kind in ("images-idx3", "labels-idx1")
)
_MAX_BYTES = 2**31
_CIFAR_PIXELS = 3 * 32 * 32


class Cifar(NamedTuple):
    """The last file is the test set. A record is its labels, the finest last, and its pixels."""

    archive: str
    folder: str
    files: tuple[str, ...]
    labels: int


CIFARS = {
    "cifar10": Cifar(
        "cifar-10-binary.tar.gz",
        "cifar-10-batches-bin",
        (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"),
        1,
    ),
    "cifar100": Cifar("cifar-100-binary.tar.gz", "cifar-100-binary", ("train.bin", "test.bin"), 2),
}


@contextlib.contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, ValueError, gzip.BadGzipFile, zlib.error, struct.error, tarfile.TarError):
        raise InputError(
            f"{path} is cut short or damaged. Replace it with a fresh copy from the publisher."
        ) from None


def _read_idx(path: Path, rank: int, checksum: "hashlib._Hash") -> np.ndarray:
    with path.open("rb") as raw, _whole(path):
        # Browsers unpack these files and leave the name as it was.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        header = file.read(4 + 4 * rank)
        magic, *shape = struct.unpack(f">{rank + 1}I", header)
        if magic != 0x800 + rank or not 0 < math.prod(shape) <= _MAX_BYTES:
            raise ValueError
        body = file.read(math.prod(shape) + 1)
        checksum.update(header)
        checksum.update(body)
        return np.frombuffer(body, np.uint8).reshape(shape)


def _checked(folder: Path, decoded: Decoded) -> Decoded:
    train, test = decoded.images
    if train.shape[1:] != test.shape[1:] or any(
        images.shape[0] != len(labels) or labels.max() >= len(decoded.class_names)
        for images, labels in zip(decoded.images, decoded.labels, strict=True)
    ):
        raise InputError(
            f"The images and labels in {folder} do not belong together. "
            "Replace them with fresh copies from the publisher."
        )
    return decoded


def decode_idx(paths: Sequence[Path], class_names: list[str]) -> Decoded:
    """`paths` are in the order of `IDX_FILES`. The fingerprint is of their unpacked content."""
    checksum = hashlib.sha256()
    arrays = [_read_idx(path, 1 if "labels" in path.name else 3, checksum) for path in paths]
    images = arrays[0][..., None], arrays[2][..., None]
    decoded = Decoded(images, (arrays[1], arrays[3]), class_names, checksum.hexdigest())
    return _checked(paths[0].parent, decoded)


def _unpack_cifar(path: Path, files: tuple[str, ...]) -> list[bytes]:
    found = {}
    with _whole(path), tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.size > _MAX_BYTES // len(files):
                raise ValueError
            if name in files and member.isfile():
                found[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
        if len(found) < len(files):
            raise ValueError
    return [found[name] for name in files]


def decode_cifar(kind: Cifar, paths: Sequence[Path], class_names: list[str]) -> Decoded:
    """`paths` is the archive alone, or its files."""
    packed = len(paths) == 1
    batches = _unpack_cifar(paths[0], kind.files) if packed else [p.read_bytes() for p in paths]
    checksum, records = hashlib.sha256(), []
    for index, batch in enumerate(batches):
        with _whole(paths[index % len(paths)]):
            if not batch:
                raise ValueError
            records.append(np.frombuffer(batch, np.uint8).reshape(-1, kind.labels + _CIFAR_PIXELS))
        checksum.update(batch)
    splits = np.concatenate(records[:-1]), records[-1]
    train, test = (s[:, kind.labels :].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for s in splits)
    labels = splits[0][:, kind.labels - 1], splits[1][:, kind.labels - 1]
    parents = dict(zip(labels[0].tolist(), splits[0][:, 0].tolist(), strict=True))
    groups = [parents.get(j, -1) for j in range(len(class_names))] if kind.labels > 1 else None
    decoded = Decoded((train, test), labels, class_names, checksum.hexdigest(), groups)
    return _checked(paths[0].parent, decoded)
