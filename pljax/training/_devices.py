"""Moving arrays between the host and the devices of one or many processes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils

from pljax.errors import InputError

AXIS = "devices"


class Devices:
    """The devices of a stack. Arrays on them have a leading axis over this process's own."""

    def __init__(self, devices: Sequence[Any] | None) -> None:
        self.all = tuple(jax.devices() if devices is None else devices)
        self.spans_processes = len({device.process_index for device in self.all}) > 1
        if not self.all or (self.spans_processes and self.all != tuple(jax.devices())):
            raise InputError("devices must be some of this process's devices, or all devices.")
        self.own = [
            index
            for index, device in enumerate(self.all)
            if device.process_index == jax.process_index()
        ]
        self.is_cpu = self.all[0].platform == "cpu"

    def pmap(self, function: Callable[..., Any], static: Any, donate: tuple[int, ...] = ()) -> Any:
        """``function(static, ...)`` on every device, compiled once per `static`."""
        return _pmapped(function, static, None if self.spans_processes else self.all, donate)

    def put(self, parts: Any) -> Any:
        """Places leaves whose first axis runs over this process's devices."""
        return self.pmap(_same, None)(parts) if jax.tree.leaves(parts) else parts

    def replicate(self, tree: Any) -> Any:
        count = len(self.own)
        return self.put(jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree))

    def collect(self, parts: Any) -> Any:
        """Every process's parts on the host, with a first axis over all devices."""
        parts = jax.tree.map(np.array, parts)
        if self.spans_processes:
            return multihost_utils.process_allgather(parts, tiled=True)
        return parts

    def memory(self) -> int:
        """The bytes that one device can use."""
        limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
        return int(limit or psutil.virtual_memory().total // len(self.own))


def first(tree: Any) -> Any:
    """One copy of replicated leaves, on the host."""
    return jax.tree.map(lambda leaf: np.array(np.asarray(leaf)[0]), tree)


def _same(_: None, tree: Any) -> Any:
    return tree


@functools.lru_cache(maxsize=64)
def _pmapped(
    function: Callable[..., Any], static: Any, devices: Any, donate: tuple[int, ...]
) -> Any:
    return jax.pmap(
        functools.partial(function, static), AXIS, devices=devices, donate_argnums=donate
    )
