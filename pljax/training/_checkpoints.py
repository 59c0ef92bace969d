"""Checkpoints, written by Orbax in the background.

Format 1: the folder ``epoch-N`` is an Orbax checkpoint of one flat dictionary. "index" is JSON in
bytes, with the format and each array's name, dtype and shape; "bytes" is their contents, one after
another. Orbax spends its time per array, so two arrays keep saving cheap.
"""

import json
import math
import os
import re
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from pljax.errors import InputError
from pljax.training._trainer import Trainer

FORMAT = 1
_HISTORY = "history/"
_OURS = re.compile(r"epoch-\d+(\.partial.*)?")


def _named(tree: Any) -> dict[str, np.ndarray]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _pack(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    described = [(name, array.dtype.name, array.shape) for name, array in arrays.items()]
    index = json.dumps({"format": FORMAT, "arrays": described}).encode()
    contents = b"".join(array.tobytes() for array in arrays.values())
    return {"index": np.frombuffer(index, np.uint8), "bytes": np.frombuffer(contents, np.uint8)}


def _unpack(packed: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    index = json.loads(packed["index"].tobytes())
    if index["format"] > FORMAT:
        raise InputError("The checkpoint comes from a newer pljax. Upgrade pljax to resume it.")
    arrays, start = {}, 0
    for name, dtype, shape in index["arrays"]:
        array = np.frombuffer(packed["bytes"], dtype, math.prod(shape), start)
        arrays[name], start = array.reshape(shape).copy(), start + array.nbytes
    return arrays


def _orbax() -> Any:
    import orbax.checkpoint as ocp

    # One process writes alone, so Orbax must not wait for the others.
    own = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})
    handler = ocp.PyTreeCheckpointHandler(use_compression=False, multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


class Checkpoints:
    """Keeps a trainer's latest state in a folder of its own. Use it as a context manager.

    Entering restores the latest checkpoint, if there is one. A checkpoint appears only when it
    is whole, and the one before it goes only then. With many processes, all must make the same
    calls, and only the first touches the folder.

    Args:
      folder: made if needed.
      trainer: built as the one that was saved, on any number of devices.
      seconds: `save_if_due` saves at most this often.
    """

    def __init__(self, folder: str | Path, trainer: Trainer, *, seconds: float = 5.0) -> None:
        self._folder, self._trainer, self._seconds = Path(folder).resolve(), trainer, seconds
        self._shared = trainer._devices.spans_processes
        self._writes = not self._shared or jax.process_index() == 0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._saved_at = time.monotonic()

    def __enter__(self) -> "Checkpoints":
        arrays = self._read()
        if arrays:
            fresh = self._trainer._snapshot()
            expected = _named(fresh)
            history = {
                name.removeprefix(_HISTORY): arrays.pop(name)
                for name in list(arrays)
                if name.startswith(_HISTORY)
            }
            if (
                jax.tree.map(np.shape, arrays) != jax.tree.map(np.shape, expected)
                or history["loss"].shape[1] != self._trainer.epochs
                or not np.array_equal(arrays["seeds"], expected["seeds"])
            ):
                raise InputError(
                    f"The checkpoint in {self._folder} has another model, other runs or other "
                    "epochs. Build the trainer as before, or use another folder."
                )
            leaves = [arrays[name] for name in expected]
            self._trainer._restore(jax.tree.unflatten(jax.tree.structure(fresh), leaves), history)
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.shutdown()
        self._wait()

    def save_if_due(self) -> None:
        """Call it after each epoch."""
        if self._agreed(np.array(time.monotonic() - self._saved_at >= self._seconds)):
            self.save()

    def save(self) -> None:
        """Starts to write the current state, and raises what went wrong with the last one."""
        self._wait()
        arrays = _named(self._trainer._snapshot())
        arrays |= {_HISTORY + name: each.copy() for name, each in self._trainer.history.items()}
        if self._writes and self._trainer.epoch:
            self._writing = self._writer.submit(self._write, arrays, self._trainer.epoch)
        self._saved_at = time.monotonic()

    def _agreed(self, value: Any) -> Any:
        return multihost_utils.broadcast_one_to_all(value) if self._shared else value

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing is not None:
            writing.result()

    def _write(self, arrays: dict[str, np.ndarray], epoch: int) -> None:
        target = self._folder / f"epoch-{epoch}"
        if target.exists():
            return
        partial = target.with_suffix(".partial")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            _orbax().save(partial, _pack(arrays), force=True)
            partial.rename(target)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as ValueError
            reason = next(
                (os.strerror(code) for code in range(1, 123) if os.strerror(code) in str(error)),
                type(error).__name__,
            )
            raise InputError(
                f"Could not write a checkpoint to {self._folder}: {reason}. The last one is "
                "whole. Free some space, and run the same command again."
            ) from error
        finally:
            for entry in self._folder.glob("epoch-*"):
                if _OURS.fullmatch(entry.name) and entry != self._latest():
                    shutil.rmtree(entry, ignore_errors=True)

    def _latest(self) -> Path | None:
        whole = [each for each in self._folder.glob("*") if re.fullmatch(r"epoch-\d+", each.name)]
        return max(whole, key=lambda each: int(each.name.removeprefix("epoch-")), default=None)

    def _read(self) -> dict[str, np.ndarray]:
        latest = self._latest() if self._writes else None
        packed = {"index": np.zeros(0, np.uint8), "bytes": np.zeros(0, np.uint8)}
        if latest is not None:
            try:
                packed = _orbax().restore(latest)
            except (OSError, ValueError, KeyError) as error:
                raise InputError(
                    f"The checkpoint {latest} is damaged. Delete it to train these runs afresh."
                ) from error
        sizes = self._agreed(jax.tree.map(np.size, packed))
        if not sizes["index"]:
            return {}
        if not self._writes:
            packed = {name: np.zeros(int(size), np.uint8) for name, size in sizes.items()}
        return _unpack(jax.tree.map(lambda each: each.astype(np.uint8), self._agreed(packed)))
