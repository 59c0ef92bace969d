"""Which device holds which row, and in which order rows are visited.

Row i belongs to logical shard ``i % shards``, and rows are shuffled only within their shard. The
number of shards does not depend on the devices, so a batch holds the same rows on any number
of devices, and no row ever moves between them. -1 marks padding.
"""

import numpy as np

from pljax.training._run import Stream

_ROWS_PER_SHARD_AND_BATCH = 4


def _deal(groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's members in order, padded to one width, and each item's place in its group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups, minlength=count)
    places = np.empty(len(groups), np.int32)
    places[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    members = np.full((count, sizes.max()), -1, np.int32)
    members[groups, places] = np.arange(len(groups))
    return members, places


class Layout:
    """Attributes:
    held: ``[devices, capacity]``, the rows on each device.
    owner, place: ``[rows]``, where each row is in `held`.
    slots: ``[devices, steps, width]``, the positions in an epoch's order that each device takes.
    order: ``[steps, batch]``, where each row of a batch is among all devices' parts of it.
    """

    def __init__(self, rows: int, batch_size: int, devices: int) -> None:
        self.rows = rows
        self.shards = max(1, min(rows, batch_size // _ROWS_PER_SHARD_AND_BATCH))
        position = np.arange(rows)
        self.owner = position % self.shards % devices
        self.held, self.place = _deal(self.owner, devices)
        step, steps = position // batch_size, -(-rows // batch_size)
        slots, column = _deal(self.owner * steps + step, devices * steps)
        self.slots = slots.reshape(devices, steps, -1)
        self.order = np.full((steps, min(batch_size, rows)), devices * slots.shape[1], np.int32)
        self.order.flat[:rows] = self.owner * slots.shape[1] + column

    def shuffled(self, seed: int, epoch: int) -> np.ndarray:
        """The rows of an epoch, in the shape of `slots`."""
        depth = -(-self.rows // self.shards)
        ranks = np.random.default_rng([seed, Stream.SHUFFLE, epoch]).random(depth * self.shards)
        ranks[self.rows :] = np.inf
        order = ranks.reshape(depth, self.shards).argsort(0) * self.shards + np.arange(self.shards)
        return np.where(self.slots < 0, -1, order.ravel()[self.slots]).astype(np.int32)

    def in_blocks(self, width: int) -> np.ndarray:
        """`held`, cut to ``[devices, blocks, at most width]``."""
        devices, capacity = self.held.shape
        blocks = -(-capacity // width)
        padding = -capacity % blocks
        padded = np.pad(self.held, ((0, 0), (0, padding)), constant_values=-1)
        return padded.reshape(devices, blocks, -1)
