"""``pljax fit``."""

import argparse
import hashlib
import itertools
import warnings
from pathlib import Path

import numpy as np

from pljax._checks import check_range
from pljax._files import atomic_file, check_output_folder, digest, locked, write_text
from pljax.cli._backend import use_compilation_cache
from pljax.cli._inspect import print_reading
from pljax.cli._parser import roles_of
from pljax.cli._terminal import print_json, print_table
from pljax.data._read import read
from pljax.errors import InputError, InputWarning
from pljax.estimator import PartialLabelClassifier, saved
from pljax.reports import findings, fit_page

_LABELS, _REPORT = "labels.csv", "report.html"


def _check_out(arguments: argparse.Namespace) -> None:
    check_output_folder(arguments.out, [saved.MODEL_FILE])
    if (arguments.out / saved.MODEL_FILE).exists():
        saved.load(arguments.out)  # refuses another program's file of that name
    if arguments.file.resolve() in [(arguments.out / n).resolve() for n in (_LABELS, _REPORT)]:
        raise InputError(f"fit would overwrite {arguments.file}. Choose another --out.")


def _keep_edited_labels(folder: Path) -> None:
    """The report invites checking by hand, and that work must outlive the next fit."""
    labels = folder / _LABELS
    if labels.exists() and digest(labels) != saved.load(folder)[1].get("labels_digest"):
        names = (folder / f"labels-edited-{number}.csv" for number in itertools.count(1))
        copy = next(name for name in names if not name.exists())
        with atomic_file(copy) as file:
            file.write(labels.read_bytes())
        warnings.warn(f"{labels} was edited. It is kept as {copy}.", InputWarning, stacklevel=1)


def command(arguments: argparse.Namespace) -> None:
    use_compilation_cache()
    check_range("--seed", arguments.seed, 0, 2**31, "[)")
    _check_out(arguments)
    table = read(arguments.file, **roles_of(arguments))
    table.require_candidates()
    if arguments.loss == "supervised" and table.candidates.sum(1).max() > 1:
        raise InputError("fit never trains on the truth. Drop --loss supervised.")
    if not arguments.json:
        print_reading(table)
    inputs, encoding = table.inputs(table.labelled)
    # A class that only the truth knows must not shape the model.
    offered = table.candidates.sum(0) > 0
    classifier = PartialLabelClassifier(
        method=arguments.loss,
        model=arguments.model,
        epochs=arguments.epochs,
        classes=np.array(table.classes)[offered],
        random_state=arguments.seed,
    )
    with locked(arguments.out):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the reading has counted those rows
            classifier.fit(inputs, table.candidates[:, offered])
        found = findings.Findings(table, classifier, offered)
        labels, page = found.labels_csv(), fit_page.render(found)
        identity = next(iter(table.sources["id"]), None)
        reading = {
            "encoding": encoding,
            "notation": table.notation,
            "shape": inputs.shape[1:],
            "id": identity,
            "labels_digest": hashlib.sha256(labels.encode()).hexdigest(),
        }
        _keep_edited_labels(arguments.out)
        saved.save(arguments.out, classifier, reading)
        write_text(arguments.out / _LABELS, labels)
        write_text(arguments.out / _REPORT, page)
    figures = found.figures()
    if arguments.json:
        return print_json(table.summary() | figures)
    print(f"Wrote {saved.MODEL_FILE}, {_LABELS} and {_REPORT} to {arguments.out}")
    print_table(
        [
            (label, f"{figures[name]:.1%}" if name != "doubtful_rows" else figures[name])
            for name, label in findings.FIGURE_NAMES.items()
            if name in figures
        ],
        indent="  ",
    )
