"""Running a sweep's stacks over the devices, from where it last stopped."""

import contextlib
import json
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from pljax._files import check_output_folder, locked
from pljax._progress import Progress, silent
from pljax.errors import InputError
from pljax.runs import plan, store
from pljax.runs.config import RunConfig
from pljax.runs.recipe import Sweep
from pljax.runs.record import RECORD_FILE, identity, new_record, versions
from pljax.runs.stack import Stack
from pljax.runs.workload import Workload
from pljax.training import Devices, Trainer


def _from_first_process(value: Any) -> Any:
    if jax.process_count() == 1:
        return value
    text = np.frombuffer(json.dumps(value).encode(), np.uint8)
    size = int(multihost_utils.broadcast_one_to_all(np.int32(text.size)))
    shared = multihost_utils.broadcast_one_to_all(np.resize(text, size))
    return json.loads(shared.astype(np.uint8).tobytes())


def preview(sweep: Sweep, workload: Workload, out: Path | None) -> tuple[list[RunConfig], float]:
    """The runs that are not done yet, and roughly their seconds on one device."""
    kept = store.Store(out, new_record())
    if difference := store.conflict(kept.record, [each.to_json() for each in sweep.configs], {}):
        raise store.refusal(out, difference)
    done = {identity(run["config"]) for run in kept.record["runs"] if run["result"]}
    left = [config for config in sweep.configs if identity(config.to_json()) not in done]
    return left, plan.estimate_seconds(left, workload.shapes)


def execute(
    sweep: Sweep,
    workload: Workload,
    *,
    out: Path | None = None,
    devices: Sequence[Any] | None = None,
    stream: bool | None = None,
    progress: Progress = silent,
) -> tuple[list[dict[str, Any]], dict[str, np.ndarray] | None]:
    """Trains what is not done yet.

    One run shares each batch among the devices, and so do all runs on many machines. Otherwise
    each device takes whole stacks.

    Returns:
      The sweep's runs in their stored order, each with its number as "run"; and the weights, if
      it has only one run and that was trained now.
    """
    placement = Devices(devices)
    spread = len(sweep.configs) > 1 and not placement.spans_processes
    lanes = [(device,) for device in placement.all] if spread else [placement.all]
    folder = out if jax.process_index() == 0 else None
    if folder is not None:
        check_output_folder(folder, [RECORD_FILE])
    wanted = json.loads(json.dumps([config.to_json() for config in sweep.configs]))
    work = [wanted, workload.fingerprints(sweep.configs)]
    if _from_first_process(work) != work:
        raise InputError("The processes differ in their flags or data. Give them all the same.")

    def stacks_of(new: list[int]) -> list[list[int]]:
        room = {"cpu": placement.is_cpu, "devices": len(lanes), "memory": placement.memory()}
        return plan.stacks([sweep.configs[index] for index in new], workload.shapes, **room)  # type: ignore[arg-type]

    with locked(folder) if folder else contextlib.nullcontext():
        head = {name: getattr(sweep, name) for name in ("title", "marking", "x_axis", "edition")}
        kept = store.Store(folder, new_record(**head))
        kept.add(wanted, work[1], stacks_of)
        kept.record = _from_first_process(kept.record)
        numbers = sorted(map(kept.numbers().__getitem__, map(identity, wanted)))
        scheduler = _Scheduler(set(numbers), workload, kept, out, stream, progress)
        try:
            scheduler.run(lanes)
        except InputError:
            kept.withdraw()
            raise
    return [kept.record["runs"][n] | {"run": n} for n in numbers], scheduler.weights


class _Scheduler:
    def __init__(
        self,
        wanted: set[int],
        workload: Workload,
        kept: store.Store,
        out: Path | None,
        stream: bool | None,
        progress: Progress,
    ) -> None:
        self._workload, self._store, self._out = workload, kept, out
        self._stream, self._progress = stream, progress
        self._alone = min(wanted) if len(wanted) == 1 else None
        self.weights: dict[str, np.ndarray] | None = None
        stacks, pending = kept.record["stacks"], kept.pending_stacks()
        self._stacks = {n: stack for n, stack in enumerate(stacks) if wanted.intersection(stack)}
        self._done = {number: float(number not in pending) for number in self._stacks}
        self._waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in filter(pending.__contains__, self._stacks):
            self._waiting.put(number)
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
        members, runs = self._stacks[number], self._store.record["runs"]

        def go_on(trainer: Trainer) -> bool:
            with self._lock:
                self._done[number] = 1 if trainer.finished else trainer.epoch / trainer.epochs
                sizes = list(map(len, self._stacks.values()))
                self._progress(np.average([*self._done.values()], weights=sizes), _latest(trainer))
            stop = np.array(self._stop.is_set())
            # A signal reaches the processes at different times, and all must stop in one epoch.
            return not (
                multihost_utils.process_allgather(stop).any() if jax.process_count() > 1 else stop
            )

        configs = [RunConfig.from_json(runs[member]["config"]) for member in members]
        stack = Stack(configs, self._workload, devices, self._stream)
        stack.train(self._out and store.checkpoint_folder(self._out, number), go_on)
        if not stack.trainer.finished:
            return
        results, machine = (
            stack.results(),
            {"device": devices[0].device_kind, "versions": versions()},
        )
        with self._lock:
            for index, (result, arrays) in enumerate(results):
                if members[index] == self._alone:
                    arrays["weights"] = self.weights = stack.weights(index)
                self._store.finish(members[index], result | machine, arrays)
            self._store.commit()


def _latest(trainer: Trainer) -> str:
    words = [f"epoch {trainer.epoch}/{trainer.epochs}"]
    for name, form in (("loss", "loss {:.4f}"), ("test_accuracy", "test {:.2%}")):
        values = trainer.history.get(name, np.empty((1, 0)))
        if len(values) == 1 and (known := values[np.isfinite(values)]).size:
            words.append(form.format(known[-1]))
    return ", ".join(words)
