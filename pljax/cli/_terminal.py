"""Progress on standard error, and results on standard output."""

import contextlib
import datetime
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 30


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def _latest(trainer: Any) -> str:
    words = []
    for name, form in (("loss", "loss {:.4f}"), ("test_accuracy", "test {:.2%}")):
        values = trainer.history.get(name, np.empty((1, 0)))
        if len(values) == 1 and (known := values[np.isfinite(values)]).size:
            words.append(form.format(known[-1]))
    return ", ".join(words)


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int, Any], None]]:
    """A bar on a terminal. In a log it is a line every half minute."""
    console = Console(stderr=True)
    bar = progress.Progress(
        "epochs",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "left  {task.description}",
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=300,
        disable=not console.is_terminal,
    )
    last_line = time.monotonic()

    def advance(done: int, planned: int, trainer: Any) -> None:
        nonlocal last_line
        task = bar.task_ids[0] if bar.tasks else bar.add_task("", total=planned, completed=done)
        bar.update(task, completed=done, description=_latest(trainer))
        waited = time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES
        if bar.disable and (waited or done == planned):
            left = duration(bar.tasks[0].time_remaining or 0)
            line = f"epochs {done}/{planned}, {left} left  {_latest(trainer)}"
            print(line.rstrip(), file=sys.stderr, flush=True)
            last_line = time.monotonic()

    with contextlib.nullcontext() if bar.disable else bar:
        yield advance
