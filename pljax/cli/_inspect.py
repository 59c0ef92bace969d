"""``pljax inspect``."""

import argparse

from pljax.cli._parser import roles_of
from pljax.cli._terminal import print_json, print_table
from pljax.data._read import read
from pljax.data._table import Table
from pljax.errors import listing


def print_reading(table: Table) -> None:
    summary, sources = table.summary(), table.sources
    rows = f"{summary['rows']:,} with candidates"
    for name, words in (("unlabelled_rows", "without"), ("test_rows", "for testing")):
        rows += f", {summary[name]:,} {words}" if summary[name] else ""
    mean = f"{summary['mean_candidates']:.2f} a row"
    known = f"{summary['rows_with_truth']:,} rows, from {listing(sources['truth'])}"
    print(table.path)
    print_table(
        [
            ("rows", rows),
            ("features", f"{summary['features']:,}: {listing(sources['features'])}"),
            ("classes", f"{summary['classes']:,}: {listing(table.classes)}"),
            ("candidates", f"{mean}, from {listing(sources['candidates'])}"),
            ("truth", f"{known}; never trained on" if sources["truth"] else "none"),
            ("id", listing(sources["id"]) or "none; rows are counted from 1"),
            *(("note", note) for note in table.notes),
        ],
        indent="  ",
    )


def command(arguments: argparse.Namespace) -> None:
    table = read(arguments.file, **roles_of(arguments))
    table.require_candidates()
    if arguments.json:
        print_json(table.summary())
    else:
        print_reading(table)
