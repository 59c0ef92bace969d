"""Checkpoints, written by Orbax in the background.

The folder ``epoch-N`` is an Orbax checkpoint of one flat dictionary. "index" is JSON in
bytes, with the format and each array's name, dtype and shape; "bytes" is their contents, one after
another. Orbax spends its time per array, so two arrays keep saving cheap. Format 2 adds to the
index a CRC-32 of the bytes, and the settings that the arrays do not show.
"""

import json
import math
import os
import re
import shutil
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from pljax.errors import InputError
from pljax.methods import describe
from pljax.training._plan import Plan
from pljax.training._state import as_arrays, from_arrays
from pljax.training._trainer import Trainer

FORMAT = 2
_OURS = re.compile(r"epoch-\d+(\.partial.*)?")


def _settings(plan: Plan) -> dict[str, str]:
    def each(name: str) -> list[Any]:
        return [getattr(run, name) for run in plan.runs]

    return {
        "method": ", ".join(map(describe, each("method"))),
        "learning rate": str([*map(float, each("learning_rate"))]),
        "weight decay": str([*map(float, each("weight_decay"))]),
        "schedule": ", ".join(each("schedule")),
        "batch size": str(plan.feed.layout.order.shape[1]),
        "checksum of the candidates": str(zlib.crc32(plan.candidates.tobytes())),
    }


def _same(was: str, now: str) -> bool:
    """An option that a method has gained since is no change."""
    stored, present = (text.replace(",", "").split() for text in (was, now))
    known = {word.split("=")[0] for word in stored}
    return stored == [word for word in present if "=" not in word or word.split("=")[0] in known]


def _pack(arrays: dict[str, np.ndarray], settings: dict[str, str]) -> dict[str, np.ndarray]:
    contents = b"".join(array.tobytes() for array in arrays.values())
    index = {
        "format": FORMAT,
        "arrays": [(name, array.dtype.name, array.shape) for name, array in arrays.items()],
        "checksum": zlib.crc32(contents),
        "settings": settings,
    }
    parts = {"index": json.dumps(index).encode(), "bytes": contents}
    return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}


def _unpack(packed: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    index = json.loads(packed["index"].tobytes())
    if index["format"] > FORMAT:
        raise InputError("The checkpoint comes from a newer pljax. Upgrade pljax to resume it.")
    if index["format"] > 1 and index["checksum"] != zlib.crc32(packed["bytes"].tobytes()):
        raise ValueError("another checksum")
    arrays, start = {}, 0
    for name, dtype, shape in index["arrays"]:
        array = np.frombuffer(packed["bytes"], dtype, math.prod(shape), start)
        arrays[name], start = array.reshape(shape).copy(), start + array.nbytes
    return arrays, index.get("settings", {})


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
        self._shared = trainer.plan.devices.spans_processes
        self._writes = not self._shared or jax.process_index() == 0
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._saved_at, self._settings = time.monotonic(), _settings(trainer.plan)

    def __enter__(self) -> "Checkpoints":
        try:
            arrays, settings = self._read()
        except InputError:
            raise
        except (OSError, ValueError, KeyError) as error:
            raise InputError(
                f"The checkpoint {self._latest()} is damaged. Delete it to train these runs afresh."
            ) from error
        trainer = self._trainer
        state = (
            from_arrays(trainer.plan, trainer.state, arrays, not settings)
            if arrays
            else trainer.state
        )
        changes = [
            f"the {name} {was}, and not {self._settings[name]}"
            for name, was in settings.items()
            if not _same(was, self._settings[name])
        ]
        if changes or state is None:
            raise InputError(
                f"The checkpoint in {self._folder} has "
                f"{next(iter(changes), 'another model, other runs or other epochs')}. "
                "Build the trainer as before, or use another folder."
            )
        trainer.state = state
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
        arrays = as_arrays(self._trainer.plan, self._trainer.state)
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
            _orbax().save(partial, _pack(arrays, self._settings), force=True)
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

    def _read(self) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        latest = self._latest() if self._writes else None
        packed = {"index": np.zeros(0, np.uint8), "bytes": np.zeros(0, np.uint8)}
        if latest is not None:
            packed = _orbax().restore(latest)
        sizes = self._agreed(jax.tree.map(np.size, packed))
        if not sizes["index"]:
            return {}, {}
        if not self._writes:
            packed = {name: np.zeros(int(size), np.uint8) for name, size in sizes.items()}
        return _unpack(jax.tree.map(lambda each: each.astype(np.uint8), self._agreed(packed)))
