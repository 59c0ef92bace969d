"""Inputs for the devices: resident, or streamed from the host."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from pljax.training._devices import Devices
from pljax.training._layout import Layout

STREAM_BYTES = 32 * 2**20
_RESIDENT_SHARE = 0.4


class Chunk(NamedTuple):
    """Some steps' inputs. `places` finds each of their rows in `inputs`."""

    steps: slice
    inputs: Any
    places: np.ndarray


class Feed:
    """Only this process's rows are ever read from `inputs`, which may be memory-mapped."""

    def __init__(self, inputs: Any, layout: Layout, devices: Devices, stream: bool | None) -> None:
        self.inputs, self.layout, self.devices, self.stream = inputs, layout, devices, stream
        # Bytes stay bytes: gathering them is four times less traffic.
        self._dtype = np.dtype(np.uint8 if inputs.dtype == np.uint8 else np.float32)
        self._row_bytes = max(1, int(np.prod(inputs.shape[1:])) * self._dtype.itemsize)
        if stream is None:
            stream = layout.held.shape[1] * self._row_bytes > _RESIDENT_SHARE * devices.memory()
        self._resident = None if stream else self._read(layout.held[devices.own])

    def of(self, inputs: Any) -> "Feed":
        """The same for other inputs."""
        layout = Layout(len(inputs), self.layout.order.shape[1], len(self.devices.all))
        return Feed(inputs, layout, self.devices, self.stream)

    def shard(self, tree: Any) -> Any:
        """Places leaves of ``[runs, rows, ...]`` beside their inputs."""
        held = self.layout.held[self.devices.own]
        return self.devices.put(
            jax.tree.map(lambda leaf: np.asarray(leaf).take(held, 1).swapaxes(0, 1), tree)
        )

    def in_row_order(self, parts: Any) -> Any:
        """Undoes `shard`."""
        return jax.tree.map(
            lambda leaf: leaf.swapaxes(0, 1)[:, self.layout.owner, self.layout.place],
            self.devices.collect(parts),
        )

    def _read(self, rows: np.ndarray) -> Any:
        # Padding repeats a row of the same device, so that no other share is touched.
        rows = np.where(rows < 0, rows.max(1, keepdims=True).clip(0), rows)
        block = np.asarray(self.inputs[rows.ravel()], self._dtype)
        return self.devices.put(block.reshape(*rows.shape, *self.inputs.shape[1:]))

    def chunks(self, rows: np.ndarray, most_steps: int | None) -> Iterator[Chunk]:
        """Cuts `rows`, ``[own devices, steps, ...]``, into the inputs of successive calls."""
        length = most_steps or rows.shape[1]
        if self._resident is None:
            length = min(length, max(1, STREAM_BYTES // (rows[0, 0].size * self._row_bytes)))
        cuts = [slice(start, start + length) for start in range(0, rows.shape[1], length)]
        if self._resident is not None:
            for cut in cuts:
                yield Chunk(cut, self._resident, self.layout.place[rows[:, cut]])
            return

        def load(cut: slice) -> Chunk:
            part = rows[:, cut]
            index = np.arange(part[0].size, dtype=np.int32).reshape(part.shape[1:])
            inputs = self._read(part.reshape(len(part), -1))
            return Chunk(cut, inputs, np.broadcast_to(index, part.shape))

        with ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(load, cuts[0])
            for cut in cuts[1:]:
                chunk, ahead = ahead.result(), reader.submit(load, cut)
                yield chunk
            yield ahead.result()
