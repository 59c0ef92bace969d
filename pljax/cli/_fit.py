"""``pljax fit``."""

import argparse

from pljax import api
from pljax.cli._backend import use_compilation_cache
from pljax.cli._parser import keywords
from pljax.cli._terminal import print_json


def command(arguments: argparse.Namespace) -> None:
    use_compilation_cache()
    shown = None if arguments.json else print
    fitted = api.fit(arguments.file, on_reading=shown, **keywords(arguments))
    if arguments.json:
        print_json(fitted.summary)
    else:
        print(fitted)
        print(f"Wrote labels.csv, report.html, check.html and the model to {arguments.out}")
