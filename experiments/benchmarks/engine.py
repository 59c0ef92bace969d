"""pljax beside PyTorch and the floor, as ratios within one run.

    python experiments/benchmarks/engine.py [CASE ...] [--gpu]

Each contender has a process of its own, so that its peak memory is its own. They take turns, and
each is judged by its fastest round. Run it on a quiet machine. It uses a GPU if there is one;
--gpu takes the cases that are meant for it.
"""

import argparse
import contextlib
import importlib
import importlib.util
import multiprocessing
import os
import resource
import sys
import time

from benchmarking.cases import CASES, GPU_CASES, Case

EVALUATE_EVERY = 10
# With these, glibc keeps freed memory. Page faults can otherwise double a step's time.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34), "MALLOC_ARENA_MAX": "1"}


def serve(pipe, module: str, case: Case, options: dict) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the GPU is shared
    contender = importlib.import_module(f"benchmarking.{module}").Contender(case, **options)
    pipe.send(None)
    while task := pipe.recv():
        started = time.perf_counter()
        value = getattr(contender, task)()
        pipe.send(time.perf_counter() - started if value is None else value)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    pipe.send((peak * (1 if sys.platform == "darwin" else 1024), contender.device_bytes()))


class Worker:
    def __init__(self, name: str, module: str, case: Case, **options) -> None:
        context = multiprocessing.get_context("spawn")
        self.name, self.case, (self.pipe, theirs) = name, case, context.Pipe()
        context.Process(target=serve, args=(theirs, module, case, options), daemon=True).start()
        theirs.close()
        self.pipe.recv()
        self.tasks = ["train", "evaluate"] if case.evaluates else ["train"]
        self.first = sum(map(self.ask, self.tasks))
        self.best = dict.fromkeys(self.tasks, float("inf"))

    def ask(self, task: str | None):
        time.sleep(0.1)  # the other contenders' threads spin for a moment before they sleep
        self.pipe.send(task)
        return self.pipe.recv()

    def round(self) -> None:
        for task in self.tasks:
            self.best[task] = min(self.best[task], self.ask(task))

    @property
    def seconds(self) -> float:
        return self.best["train"] + self.best.get("evaluate", 0) / EVALUATE_EVERY

    def describe(self) -> str:
        host, device = self.ask(None)
        memory = f"{host / 2**20:5.0f} MiB" + (
            f" + {device / 2**20:.0f} on the GPU" if device else ""
        )
        compiling = max(self.first - sum(self.best.values()), 0)
        return f"  {self.name:20}{self.seconds:7.3f} s  compile {compiling:5.1f} s  peak {memory}"


def race(workers: list[Worker], rounds: int, floor: bool) -> float:
    """Runs the rounds. For a `floor`, returns the best rate of a large product among them."""
    rate = 0.0
    for _ in range(rounds):
        for worker in workers:
            worker.round()
        if floor:  # its matrices would count toward pljax's peak, and split its heap
            rate = max(rate, workers[0].ask("product_rate"))
    return rate


def compare(case: Case, arguments: argparse.Namespace) -> None:
    workers = [Worker("pljax", "ours", case)]
    if case.variants:
        workers += [Worker(name, "ours", variant) for name, variant in case.variants]
    if case.against_torch and importlib.util.find_spec("torch"):
        workers.append(Worker("PyTorch", "peer", case))
        if workers[-1].ask("device_bytes") and case.losses != ("pico",):
            workers.append(Worker("CUDA graphs", "peer", case, mode="graphed"))
        if not arguments.eager:
            with contextlib.suppress(EOFError):  # it needs a C++ compiler
                workers.append(Worker("torch.compile", "peer", case, mode="compiled"))
    ours, flops = workers[0], workers[0].ask("flops")
    rate = race(workers, arguments.rounds, bool(flops))
    print(case.title)
    saving = ours.ask("checkpoint") if case.saves else None
    for worker in workers:
        print(f"{worker.describe()}  {worker.seconds / ours.seconds:5.2f}× pljax's time")
    if flops:
        floor = (flops["train"] + case.evaluates * flops["evaluate"] / EVALUATE_EVERY) / rate
        print(
            f"  {'floor':20}{floor:7.3f} s  at {rate / 1e9:.0f} GFLOP/s; "
            f"pljax takes {ours.seconds / floor:.2f}× it"
        )
    if saving:
        print(
            f"  {'a checkpoint':20}{saving:7.3f} s  of one core: "
            f"{saving / 5:.1%} of the time between two"
        )
    sys.stdout.flush()


def main() -> None:
    parser, every = argparse.ArgumentParser(description=__doc__), CASES | GPU_CASES
    parser.add_argument("cases", nargs="*", help=f"of: {' '.join(every)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--eager", action="store_true", help="leave torch.compile out")
    parser.add_argument("--plain-allocator", action="store_true", help="as a user has it")
    parser.add_argument("--gpu", action="store_true", help=f"run {', '.join(GPU_CASES)}")
    parser.add_argument("--rows", type=int, help="fewer, to try the script out")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(every):
        parser.error(f"unknown case {unknown.pop()}")
    if not importlib.util.find_spec("torch"):
        print('PyTorch is left out. For it, run: pip install ".[benchmark]"')
    os.environ |= {} if arguments.plain_allocator else ALLOCATOR
    for name in arguments.cases or (GPU_CASES if arguments.gpu else CASES):
        compare(every[name]._replace(rows=arguments.rows or every[name].rows), arguments)


if __name__ == "__main__":
    main()
