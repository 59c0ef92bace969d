"""``pljax run``."""

import argparse

from pljax import api
from pljax.cli import _backend
from pljax.cli._parser import keywords
from pljax.cli._terminal import print_json


def command(arguments: argparse.Namespace) -> None:
    first = _backend.start(arguments)
    result = api.run(**keywords(arguments))
    if arguments.json:
        figure = result.published()
        print_json(
            result.metrics | {"config": result.config, "published": figure and figure.mean / 100}
        )
    elif first:
        print(result)
