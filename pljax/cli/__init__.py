"""The ``pljax`` command."""

from pljax.cli._main import main

__all__ = ["main"]
