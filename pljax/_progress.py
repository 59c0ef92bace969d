"""Progress on standard error."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

Progress = Callable[[float, str], None]  # the share that is done, and what is under way

_SECONDS_BETWEEN_LINES = 30


def silent(share: float, doing: str) -> None:
    """Shows nothing."""


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def shown() -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere it is a line every half minute."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, force_jupyter=False)
    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left  {task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=300,
        disable=not console.is_terminal,
    )
    last_line = time.monotonic()

    def advance(share: float, doing: str) -> None:
        nonlocal last_line
        task = bar.task_ids[0] if bar.tasks else bar.add_task("", total=1, completed=share)  # type: ignore[arg-type]
        bar.update(task, completed=share, description=doing)
        if bar.disable and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            seconds = bar.tasks[0].time_remaining
            left = "" if seconds is None else f", {duration(seconds)} left"
            print(f"{share:.0%}{left}  {doing}", file=sys.stderr, flush=True)
            last_line = time.monotonic()

    with contextlib.nullcontext() if bar.disable else bar:
        yield advance
