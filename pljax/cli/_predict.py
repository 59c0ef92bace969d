"""``pljax predict``."""

import argparse
import csv
import sys
from pathlib import Path
from typing import Any

from pljax._files import csv_text, write_text
from pljax.cli._backend import use_compilation_cache
from pljax.cli._parser import roles_of
from pljax.data._read import read_new
from pljax.errors import InputError
from pljax.estimator import saved

_HEADER = ("id", "label", "probability")


def _check_out(out: Path, source: Path) -> None:
    """Only earlier predictions may be replaced."""
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"Cannot write {out}. Name a file in a folder that exists.")
    if out.exists():
        with out.open("rb") as file:
            line = file.readline(2**17).decode("utf-8-sig", "replace")
        header = next(csv.reader(line.splitlines()), [])
        ours = tuple(header[:3]) == _HEADER and all(
            name == "set" or name.startswith("p_") for name in header[3:]
        )
        if out.samefile(source) or (line and not ours):
            raise InputError(f"--out {out} holds something else. Choose another name.")


def command(arguments: argparse.Namespace) -> None:
    use_compilation_cache()
    if arguments.tight and arguments.sets is None:
        raise InputError("--tight applies to prediction sets. Add --sets 0.9, for example.")
    if arguments.out:
        _check_out(arguments.out, arguments.file)
    classifier, reading = saved.load(arguments.folder)
    inputs, ids = read_new(arguments.file, reading, **roles_of(arguments))
    probabilities, classes = classifier.predict_proba(inputs), classifier.classes_
    best = classes[probabilities.argmax(1)].tolist(), probabilities.max(1).round(6)
    columns: dict[str, Any] = dict(zip(_HEADER, (ids, *best), strict=True))
    if arguments.sets is not None:
        sets = classifier.predict_sets(inputs, coverage=arguments.sets, tight=arguments.tight)
        columns["set"] = ["|".join(classes[row]) for row in sets]
    if arguments.probabilities:
        columns |= {f"p_{name}": probabilities[:, j].round(6) for j, name in enumerate(classes)}
    text = csv_text(columns, zip(*columns.values(), strict=True))
    if arguments.out:
        write_text(arguments.out, text)
    else:
        sys.stdout.buffer.write(text.encode())
