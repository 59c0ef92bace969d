"""Decoded datasets on disk, as memory-mapped arrays under the checksum of their source."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pljax._files import atomic_file, cache_folder, write_text
from pljax.data._dataset import Dataset, Split
from pljax.errors import InputError

_FORMAT = 1


class Blocks(NamedTuple):
    """Images that arrive in pieces, so that they need never be in memory at once."""

    shape: tuple[int, ...]
    pieces: Iterable[np.ndarray]


class Decoded(NamedTuple):
    """`labels` is read after `images`, so it may be filled while they arrive."""

    images: tuple[np.ndarray | Blocks, np.ndarray | Blocks]  # uint8; training, then test
    labels: tuple[Any, Any]
    class_names: list[str]
    fingerprint: str
    superclasses: list[int] | None = None


def _write_images(path: Path, images: np.ndarray | Blocks) -> None:
    with atomic_file(path) as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": images.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for piece in images.pieces if isinstance(images, Blocks) else [images]:
            file.write(piece.tobytes())


def _write(folder: Path, decoded: Decoded) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for split, images, labels in zip(("train", "test"), *decoded[:2], strict=True):
        _write_images(folder / f"{split}-images.npy", images)
        with atomic_file(folder / f"{split}-labels.npy") as file:
            np.save(file, np.asarray(labels, np.int32))
    about = {name: getattr(decoded, name) for name in Decoded._fields[2:]}
    write_text(folder / "about.json", json.dumps(about))


def _read(name: str, folder: Path) -> Dataset:
    about = json.loads((folder / "about.json").read_text())
    train, test = (
        Split(np.load(folder / f"{split}-images.npy", "r"), np.load(folder / f"{split}-labels.npy"))
        for split in ("train", "test")
    )
    names, groups = tuple(about["class_names"]), about.get("superclasses")
    return Dataset(name, train, test, names, about["fingerprint"], False, groups and tuple(groups))


def cached(name: str, sources: Iterable[str], decode: Callable[[], Decoded]) -> Dataset:
    """The dataset whose source files have these checksums, decoded at most once."""
    key = hashlib.sha256(" ".join([name, *sources]).encode()).hexdigest()[:24]
    folder = cache_folder() / f"decoded-{_FORMAT}" / key
    try:
        return _read(name, folder)
    except (OSError, ValueError, EOFError, KeyError):
        decoded = decode()
    try:
        _write(folder, decoded)
    except OSError as error:
        raise InputError(
            f"Cannot write the cache in {cache_folder()}: {error.strerror}. "
            "Set PLJAX_CACHE_DIR to a writable folder with free space."
        ) from error
    return _read(name, folder)
