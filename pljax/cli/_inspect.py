"""``pljax inspect``."""

import argparse

from pljax import api
from pljax.cli._parser import keywords
from pljax.cli._terminal import print_json


def command(arguments: argparse.Namespace) -> None:
    table = api.read(arguments.file, **keywords(arguments))
    print_json(table.summary()) if arguments.json else print(table)
