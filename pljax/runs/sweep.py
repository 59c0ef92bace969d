"""Running a sweep's stacks over the devices, from where it last stopped."""

import contextlib
import json
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from pljax._files import check_output_folder, locked
from pljax.errors import InputError
from pljax.runs import plan, store
from pljax.runs.config import RunConfig
from pljax.runs.recipe import Sweep
from pljax.runs.stack import Stack
from pljax.runs.workload import Workload
from pljax.training import Trainer
from pljax.training._devices import Devices

# Gets the epochs done and planned, summed over the runs, and the trainer that has just moved.
Progress = Callable[[int, int, Trainer], None]


def _from_first_process(value: Any) -> Any:
    if jax.process_count() == 1:
        return value
    text = np.frombuffer(json.dumps(value).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(text.size)))
    shared = multihost_utils.broadcast_one_to_all(np.resize(text, size))
    return json.loads(shared.astype(np.uint8).tobytes())


def _wanted_record(sweep: Sweep, workload: Workload, devices: Devices, lanes: int) -> store.Record:
    def shapes(config: RunConfig) -> tuple[tuple[int, ...], int]:
        dataset = workload.dataset(config)
        return dataset.train.inputs.shape, len(dataset.class_names)

    head = {
        "title": sweep.title,
        "marking": sweep.marking,
        "x_axis": sweep.x_axis,
        "fingerprints": workload.fingerprints(sweep.configs),
        "stacks": plan.stacks(
            sweep.configs, shapes, cpu=devices.is_cpu, devices=lanes, memory=devices.memory()
        ),
    }
    return json.loads(json.dumps(store.new_record(head, [c.to_json() for c in sweep.configs])))


def execute(
    sweep: Sweep,
    workload: Workload,
    *,
    out: Path | None = None,
    devices: Sequence[Any] | None = None,
    stream: bool | None = None,
    progress: Progress = lambda *_: None,
) -> store.Record:
    """Trains what is not done yet, and returns the record of all runs.

    One run shares each batch among the devices, and so do all runs on many machines. Otherwise
    each device takes whole stacks.
    """
    placement = Devices(devices)
    spread = len(sweep.configs) > 1 and not placement.spans_processes
    lanes = [(device,) for device in placement.all] if spread else [placement.all]
    folder = out if jax.process_index() == 0 else None
    if folder is not None:
        check_output_folder(folder, [store.RECORD_FILE])
    wanted = _wanted_record(sweep, workload, placement, len(lanes))
    work = [wanted["runs"], wanted["fingerprints"]]
    if _from_first_process(work) != work:
        raise InputError("The processes differ in their flags or data. Give them all the same.")
    with locked(folder) if folder else contextlib.nullcontext():
        kept = store.Store(folder, wanted)
        kept.record = _from_first_process(kept.record)
        try:
            _Scheduler(sweep, workload, kept, out, stream, progress).run(lanes)
        except InputError:
            kept.discard_if_unused()
            raise
    return kept.record


class _Scheduler:
    def __init__(
        self,
        sweep: Sweep,
        workload: Workload,
        kept: store.Store,
        out: Path | None,
        stream: bool | None,
        progress: Progress,
    ) -> None:
        self._workload, self._store, self._out = workload, kept, out
        self._stream, self._progress = stream, progress
        # The stored order holds, even if the flags now list the same runs in another.
        by_json = {store.canonical(config.to_json()): config for config in sweep.configs}
        configs = [by_json[store.canonical(run["config"])] for run in kept.record["runs"]]
        self._stacks = [[configs[index] for index in stack] for stack in kept.record["stacks"]]
        self._planned = [len(stack) * stack[0].epochs for stack in self._stacks]
        self._done = list(self._planned)
        self._waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in store.pending_stacks(kept.record):
            self._waiting.put(number)
            self._done[number] = 0
        self._lock, self._stop = threading.Lock(), threading.Event()

    def run(self, lanes: Sequence[Sequence[Any]]) -> None:
        with ThreadPoolExecutor(len(lanes)) as pool:
            try:
                for lane in as_completed([pool.submit(self._work, lane) for lane in lanes]):
                    lane.result()
            finally:
                self._stop.set()

    def _work(self, devices: Sequence[Any]) -> None:
        with contextlib.suppress(queue.Empty):
            while not self._stop.is_set():
                self._train(self._waiting.get_nowait(), devices)

    def _train(self, number: int, devices: Sequence[Any]) -> None:
        configs = self._stacks[number]

        def go_on(trainer: Trainer) -> bool:
            with self._lock:
                epochs = trainer.epochs if trainer.finished else trainer.epoch
                self._done[number] = len(configs) * epochs
                self._progress(sum(self._done), sum(self._planned), trainer)
            return not self._stop.is_set()

        stack = Stack(configs, self._workload, devices, self._stream)
        stack.train(self._out and store.checkpoint_folder(self._out, number), go_on)
        if stack.trainer.finished:
            results = stack.results()
            for result, _ in results:
                result |= {"device": devices[0].device_kind, "versions": store.versions()}
            with self._lock:
                self._store.finish(number, results)
